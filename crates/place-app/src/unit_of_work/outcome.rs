//! The statistics of a commit, computed from its change sets.

use place_domain::{PlaceId, RecordKey};
use place_ports::{ChangeKind, ChangeSet, DerivedState, RecordWrite};
use rustc_hash::FxHashSet;

use super::component_cache::WriteSet;

/// The effects of a commit.
#[derive(Debug, Default)]
pub struct CommitOutcome {
    /// The place of each record that was written.
    pub assignments: Vec<(RecordKey, Option<PlaceId>)>,
    pub created_ids: Vec<PlaceId>,
    /// Each id that was retired, with its successor.
    pub retired_ids: Vec<(PlaceId, PlaceId)>,
    /// Number of live ids that were retired.
    pub newly_retired_count: usize,
    /// Net change in the number of live places.
    pub place_count_delta: i64,
    /// Number of new records that are listed and open, but have no place.
    pub new_unlocated_count: u64,
    /// Net change in the number of records with a place, minus `place_count_delta`.
    pub merged_count_delta: i64,
    pub new_pending_count: usize,
    /// `None` if nothing was written.
    pub write_set: Option<WriteSet>,
    /// Rows written or deleted, by kind.
    pub row_counts: Vec<(&'static str, usize)>,
}

impl CommitOutcome {
    /// Returns the outcome of applying both change sets to `previous_state`, without a `write_set`.
    pub(super) fn from_changes(
        record_changes: &ChangeSet<'_>,
        place_changes: &ChangeSet<'_>,
        previous_state: &DerivedState,
        new_pending_count: usize,
    ) -> Self {
        let iter_written_records = || record_changes.new_records.iter().chain(&record_changes.changed_records);
        let assignment_deltas = iter_written_records().map(|write| {
            i64::from(write.assignment.place.is_some()) - i64::from(write.entry.previous_place_id.is_some())
        });
        let previous_live_ids: FxHashSet<PlaceId> = previous_state.places.iter().map(|place| place.id).collect();
        let newly_retired = place_changes.retired_ids.iter().filter(|retired| previous_live_ids.contains(&retired.id));
        let newly_retired_count = newly_retired.count();
        let place_count_delta = place_changes.new_places.len() as i64 - newly_retired_count as i64;
        let is_unlocated =
            |write: &&RecordWrite| write.assignment.place.is_none() && write.entry.get_record().is_listed_and_open();
        let creations = place_changes.log_entries.iter().filter(|change| change.kind == ChangeKind::Created);
        Self {
            assignments: iter_written_records()
                .map(|write| (write.entry.get_key().clone(), write.assignment.place))
                .collect(),
            created_ids: creations.map(|change| change.place).collect(),
            retired_ids: place_changes.retired_ids.iter().map(|retired| (retired.id, retired.successor)).collect(),
            newly_retired_count,
            place_count_delta,
            new_unlocated_count: record_changes.new_records.iter().filter(is_unlocated).count() as u64,
            merged_count_delta: assignment_deltas.sum::<i64>() - place_count_delta,
            new_pending_count,
            write_set: None,
            row_counts: [record_changes.count_rows_by_kind(), place_changes.count_rows_by_kind()].concat(),
        }
    }
}
