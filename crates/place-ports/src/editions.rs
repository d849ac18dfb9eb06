//! The rows that each dated file of a source listed, so that importing an older file later changes nothing.

use chrono::NaiveDateTime;
use place_domain::Source;
use place_domain::versioning::RecordFields;
use serde::{Deserialize, Serialize};

/// The rows of one source in one file, or in all files of a complete load.
#[derive(Clone, Debug, PartialEq)]
pub struct Edition {
    pub source: Source,
    /// The newest source timestamp among the rows.
    pub timestamp: NaiveDateTime,
    /// Together with `source` and `timestamp`, identifies the edition as it was loaded.
    pub content_hash: i64,
    /// For a complete load, the areas in which records missing from the edition are withdrawn.
    pub extent: Option<Extent>,
    /// In order of `id_hash`. Rows that a later edition also has may be left out.
    pub rows: Vec<EditionRow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct EditionRow {
    pub id_hash: u64,
    pub timestamp: Option<NaiveDateTime>,
    /// Empty for a row that was not stored.
    pub fields: RecordFields,
}

/// The areas that a complete load covers. Districts are identified by [`crate::RecordSummary::district_code`].
#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Extent {
    /// Whole provinces, by their two-digit codes.
    pub provinces: Vec<u32>,
    pub excluded_districts: Vec<u32>,
    /// Districts outside `provinces`.
    pub districts: Vec<u32>,
    /// Whether the load also covers records whose address names no known district.
    pub includes_unknown_area: bool,
}
