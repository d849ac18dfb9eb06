use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::UnknownCode;

/// The result of comparing two records.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case", parse_err_ty = UnknownCode, parse_err_fn = UnknownCode::new::<Self>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum Verdict {
    /// The records describe one place.
    Same,
    /// The records may describe one place, and need a curator's review.
    Review,
    /// The records describe two places.
    Different,
}

/// The kind of evidence that explains the verdict of a pair. Its [code](crate::Code), such as `EQUAL_NAME_AT_ADDRESS`, is stable.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", parse_err_ty = UnknownCode, parse_err_fn = UnknownCode::new::<Self>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "SCREAMING_SNAKE_CASE"))]
#[non_exhaustive]
pub enum Rule {
    /// *Same*: one source has the record under two ids, as after a change of the licensing authority's code.
    Reissued,
    /// *Same*: one source has two records with equal names and addresses.
    RepeatedInSource,
    /// *Same*: two sources have equal names and addresses.
    EqualNameAtAddress,
    /// *Same*: equal names at nearby positions. A park or campsite may be further away than a shop.
    EqualNameNearby,
    /// *Same*: names such as `노을동물병원` and `노을동물의료센터`, at one address.
    VariantAtAddress,
    /// *Same*: names as for [`Rule::VariantAtAddress`], at nearby positions.
    VariantNearby,
    /// *Same*: names such as `노을동물병원` and `새노을동물병원`, at one site.
    ContainedName,
    /// *Same*: different names with one site and phone number.
    Renamed,
    /// *Same*: names that differ by a typo, a transcription or a few words, at one site.
    Respelled,
    /// *Review*: the names match, but the addresses and positions do not establish one site.
    PossiblyMoved,
    /// *Review*: the names match, but one record may be a branch, tenant or part of the other.
    UnclearBranch,
    /// *Review*: the names are similar, and the records are at or near one site.
    SimilarName,
    /// *Review*: different names with one phone number, at or near one site.
    SharedPhone,
    /// *Review*: a clinic's listing and a licence have matching names, at two sites in one district.
    LicenceElsewhere,
    /// *Review*: a listing and a licence have different names, at one address.
    LicenceAtAddress,
    /// *Review*: the names differ, but the records are at one site.
    SamePoint,
    /// *Different*: the kinds of business are incompatible, such as a park and its campsite.
    OtherKind,
    /// *Different*: the names specify two branches, such as `1호점` and `2호점`.
    OtherBranch,
    /// *Different*: the names are equal or similar, but the records are too far apart or lack a location.
    TooFar,
    /// *Different*: the names are unrelated, and no other rule applies.
    OtherName,
    /// *Different*: the names are similar, but the other evidence indicates two neighbours.
    Neighbours,
}

impl Rule {
    /// Returns the verdict that the rule gives.
    pub fn get_verdict(self) -> Verdict {
        match self {
            Self::Reissued
            | Self::RepeatedInSource
            | Self::EqualNameAtAddress
            | Self::EqualNameNearby
            | Self::VariantAtAddress
            | Self::VariantNearby
            | Self::ContainedName
            | Self::Renamed
            | Self::Respelled => Verdict::Same,
            Self::PossiblyMoved
            | Self::UnclearBranch
            | Self::SimilarName
            | Self::SharedPhone
            | Self::LicenceElsewhere
            | Self::LicenceAtAddress
            | Self::SamePoint => Verdict::Review,
            Self::OtherKind | Self::OtherBranch | Self::TooFar | Self::OtherName | Self::Neighbours => {
                Verdict::Different
            }
        }
    }

    /// Returns the English sentence that curators read.
    pub fn get_description(self) -> &'static str {
        match self {
            Self::Reissued => "the source reissued the record under another id",
            Self::RepeatedInSource => "the source lists the same name twice at one address",
            Self::EqualNameAtAddress => "equal name at one address",
            Self::EqualNameNearby => "equal name close by",
            Self::VariantAtAddress => "same name but for generic words or notes, at one address",
            Self::VariantNearby => "same name but for generic words or notes, close by",
            Self::ContainedName => "one name contains the other, at one site",
            Self::Renamed => "renamed: kind, address and phone all stay",
            Self::Respelled => "one name spelled or worded in two ways, at one site",
            Self::Neighbours => "similar names, but probably two neighbours",
            Self::PossiblyMoved => "same name at another address: moved, or a namesake",
            Self::UnclearBranch => "same name, but the branch or part is unclear",
            Self::SimilarName => "similar name at or near one site",
            Self::SharedPhone => "different names share a phone",
            Self::LicenceElsewhere => "a licence of this name is elsewhere in the district",
            Self::LicenceAtAddress => "a licence with another name is at this address",
            Self::SamePoint => "different names at one site",
            Self::OtherKind => "different kinds of business",
            Self::OtherBranch => "different branches",
            Self::TooFar => "similar names, but nothing puts them at one site",
            Self::OtherName => "different names",
        }
    }
}

/// Why two records are, may be, or are not one place. Displays as a sentence for curators.
///
/// ```
/// use place_domain::{Record, Rule, Source, place_matcher};
/// let build_record = |source, name: &str| Record {
///     address_road: Some("서울 성북구 느티로 5".into()),
///     ..Record::new(source, "1", name)
/// };
/// let listing = build_record(Source::CULTURE_CSV, "노을동물병원");
/// let licence = build_record(Source::MOIS_VET, "노을동물의료센터");
/// let evidence = place_matcher::compare(&listing, &licence);
/// assert_eq!(evidence.rule, Rule::VariantAtAddress);
/// assert_eq!((evidence.same_building, evidence.distance_metres), (Some(true), None));
/// ```
#[cfg_attr(feature = "serde", serde_with::skip_serializing_none)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "camelCase"))]
pub struct Evidence {
    /// The rule that explains the verdict.
    pub rule: Rule,
    /// [`Self::get_score`] in thousandths. It is 0 in evidence that was stored before pairs had scores.
    #[cfg_attr(feature = "serde", serde(default))]
    pub score_permille: u16,
    /// The distance between the records, or `None` if either has no position.
    pub distance_metres: Option<u32>,
    /// Whether an exact address is equal, or `None` unless both have an exact road address or both an exact lot
    /// address.
    pub same_building: Option<bool>,
    /// Whether the records share a phone number, or `None` if either has none.
    pub same_phone: Option<bool>,
}

impl Evidence {
    /// Returns the verdict of `rule`.
    pub fn verdict(&self) -> Verdict {
        self.rule.get_verdict()
    }

    /// Returns the estimated probability that the records describe one place, from 0 to 1.
    pub fn get_score(&self) -> f64 {
        f64::from(self.score_permille) / 1000.0
    }

    /// Returns whether the records match even if another record of either place seems to contradict it.
    pub(crate) fn is_conclusive(&self) -> bool {
        const MIN_SCORE_PERMILLE: u16 = 950;
        matches!(self.rule, Rule::Reissued | Rule::RepeatedInSource | Rule::EqualNameAtAddress)
            && self.score_permille >= MIN_SCORE_PERMILLE
    }

    /// Returns the sort key of the pair. A lower value is a more likely match.
    pub fn compute_priority(&self) -> u32 {
        let class = u32::from(self.rule != Rule::Reissued) + u32::from(!self.is_conclusive());
        let rank = class * 1001 + 1000_u32.saturating_sub(self.score_permille.into());
        rank * 10_000 + self.distance_metres.unwrap_or(u32::MAX).min(9_999)
    }
}

impl std::fmt::Display for Evidence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let building = self.same_building.map(|same| if same { "same building" } else { "different addresses" });
        let phone = self.same_phone.map(|same| if same { "same phone" } else { "different phones" });
        let distance = self.distance_metres.map(|metres| compact_str::format_compact!("{metres} m apart"));
        f.write_str(self.rule.get_description())?;
        let mut separator = " (";
        for fact in [building, distance.as_deref(), phone].into_iter().flatten() {
            write!(f, "{separator}{fact}")?;
            separator = ", ";
        }
        if separator == ", " { f.write_str(")") } else { Ok(()) }
    }
}
