//! The reason for each link and review pair, as data. `Display` renders it as an English sentence.

use crate::{Evidence, RecordKey};

/// An edge from a member of a group to another member.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Link {
    /// The key of the other member.
    pub to: RecordKey,
    /// Why the two records are linked, or in review.
    pub reason: LinkReason,
}

impl std::fmt::Display for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "with {}: {}", self.to, self.reason)
    }
}

/// Why two records are linked, or in review.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(tag = "kind", rename_all = "SCREAMING_SNAKE_CASE"))]
pub enum LinkReason {
    /// A rule gave the verdict *same* or *review*.
    Matched(Evidence),
    /// A *same* pair that is not joined, because that could chain two distinct places.
    TransitiveConflict(Evidence),
    /// A curator merged the two records' places.
    Decided {
        /// The author of the decision.
        author: String,
    },
    /// The records were in one place when this decision was made, and its must-link constraint keeps them so.
    Retained {
        /// The author of the decision.
        author: String,
    },
    /// A *same* pair that a provisional cannot-link constraint separates until a curator reviews it.
    BlockedByDecision(Evidence),
    /// Linked in the adopted registry. The evidence is the result of this crate's rules.
    Legacy(Evidence),
    /// The records were in one place until its licence moved.
    LicenceSplit(Evidence),
}

impl LinkReason {
    /// Returns the comparison of the two records, or `None` if a decision links them.
    pub fn get_evidence(&self) -> Option<&Evidence> {
        match self {
            Self::Matched(evidence)
            | Self::TransitiveConflict(evidence)
            | Self::BlockedByDecision(evidence)
            | Self::Legacy(evidence)
            | Self::LicenceSplit(evidence) => Some(evidence),
            Self::Decided { .. } | Self::Retained { .. } => None,
        }
    }

    /// Returns the sort key of a review pair. A lower value is a more likely match.
    pub fn compute_priority(&self) -> u32 {
        self.get_evidence().map_or(0, Evidence::compute_priority)
    }
}

impl std::fmt::Display for LinkReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Matched(evidence) => evidence.fmt(f),
            Self::TransitiveConflict(evidence) => {
                write!(f, "{evidence}, but joining them could chain two distinct places")
            }
            Self::LicenceSplit(evidence) => {
                write!(f, "one place until its licence moved or was renamed; the rules say: {evidence}")
            }
            Self::Decided { author } => write!(f, "decided by {author}"),
            Self::Retained { author } => write!(f, "kept together by a decision of {author}"),
            Self::BlockedByDecision(evidence) => write!(f, "{evidence}, but a decision holds the two places apart"),
            Self::Legacy(evidence) => write!(f, "joined in the adopted database; the rules say: {evidence}"),
        }
    }
}
