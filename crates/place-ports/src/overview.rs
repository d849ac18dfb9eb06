//! Statistics on loads and places.

use chrono::{DateTime, Utc};
use place_domain::rows::{ParsedRow, SourceRow};
use place_domain::{BusinessStatus, PlaceType, Source};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadSummary {
    /// The sum of `out_of_scope`, `rejected`, `repeated`, `new`, `changed` and `unchanged`.
    pub read: u64,
    pub out_of_scope: u64,
    pub rejected: u64,
    /// Exact copies of another row.
    pub repeated: u64,
    pub new: u64,
    pub changed: u64,
    /// Equal to the stored record, or older.
    pub unchanged: u64,
    /// Records that joined the place of another record.
    pub merged: u64,
    /// Records of the load's sources that have no position yet.
    pub unlocated: u64,
    pub withdrawn: u64,
    /// The increase in the number of places.
    pub places_created: u64,
    /// Rows counted in `unchanged` that differ from the stored record but are older.
    pub outdated: u64,
    /// Values that could not be read, in rows that were stored without them.
    pub warnings: u64,
}

impl LoadSummary {
    /// Counts `row` as read. For an accepted row, the caller counts the outcome.
    pub fn count_row<T>(&mut self, row: &SourceRow<T>) {
        self.read += 1;
        self.warnings += row.warnings.len() as u64;
        match row.content {
            ParsedRow::Accepted(_) => {}
            ParsedRow::OutOfScope(_) => self.out_of_scope += 1,
            ParsedRow::Rejected(_) => self.rejected += 1,
        }
    }

    pub fn count_written_records(&self) -> u64 {
        self.new + self.changed + self.withdrawn
    }
}

#[derive(Debug, Default)]
pub struct ImportReport {
    pub summary: LoadSummary,
    /// The first messages about rejected rows and unreadable values, each as `origin:line: cause`.
    pub rejections: Vec<String>,
}

#[derive(Debug)]
pub struct LastLoad {
    pub source: Source,
    pub loaded_at: DateTime<Utc>,
    pub report: ImportReport,
}

/// The number of live places with this combination of `place_type`, `status` and `sources`.
#[derive(Debug)]
pub struct PlaceCount {
    pub place_type: PlaceType,
    pub status: BusinessStatus,
    pub sources: Vec<Source>,
    pub count: u64,
}
