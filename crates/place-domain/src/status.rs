use chrono::NaiveDate;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::{RecordKey, Source, UnknownCode};

/// Whether a business is operating.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", parse_err_ty = UnknownCode, parse_err_fn = UnknownCode::new::<Self>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "SCREAMING_SNAKE_CASE"))]
pub enum BusinessStatus {
    /// Licensed or listed as operating.
    Active,
    /// A source or a curator states that the business has closed.
    Closed,
    /// Suspended, or no longer listed anywhere.
    Unknown,
}

/// The evidence for a place's [`BusinessStatus`]. Displays as an English sentence.
///
/// ```
/// use place_domain::{Source, StatusReason};
/// assert_eq!(StatusReason::OpenLicence { source: Source::MOIS_VET }.to_string(), "open licence in MOIS_VET");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(
    feature = "serde",
    serde(tag = "kind", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")
)]
pub enum StatusReason {
    /// The place has an open licence.
    OpenLicence {
        /// The licence register.
        source: Source,
    },
    /// A catalogue lists the place.
    Listed {
        /// The catalogue.
        source: Source,
    },
    /// A record states that the business has closed.
    Closed {
        /// The record that states it.
        record: RecordKey,
        /// The date of the closure, if the record has one.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        closed_on: Option<NaiveDate>,
    },
    /// The source no longer lists the record.
    Delisted {
        /// The withdrawn record.
        record: RecordKey,
    },
    /// A record states that the business is suspended.
    Suspended {
        /// The record that states it.
        record: RecordKey,
    },
    /// A curator set the status.
    Curator,
}

impl std::fmt::Display for StatusReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let get_noun = |record: &RecordKey| if record.source.is_licence_register() { "licence" } else { "record" };
        match self {
            Self::OpenLicence { source } => write!(f, "open licence in {source}"),
            Self::Listed { source } => write!(f, "listed by {source}"),
            Self::Closed { record, closed_on: Some(date) } => {
                write!(f, "{} {record} closed on {date}", get_noun(record))
            }
            Self::Closed { record, closed_on: None } => write!(f, "{} {record} is closed", get_noun(record)),
            Self::Delisted { record } => write!(f, "{} {record} is no longer listed", get_noun(record)),
            Self::Suspended { record } => write!(f, "{} {record} is suspended", get_noun(record)),
            Self::Curator => f.write_str("set by a curator"),
        }
    }
}
