//! The version of the rules that derived the stored places.

use chrono::{DateTime, Utc};
use place_domain::PlaceId;

#[derive(Clone, Copy, Debug)]
pub struct RulesVersion {
    pub version: i32,
    /// Decisions before this time were made under version 1.
    pub version_1_ended_at: DateTime<Utc>,
}

/// A problem in old data that the upgrade left to a curator.
#[derive(Clone, Debug, PartialEq)]
pub struct UpgradeFinding {
    pub description: String,
    /// A later decision on one of these places closes the finding.
    pub places: Vec<PlaceId>,
}
