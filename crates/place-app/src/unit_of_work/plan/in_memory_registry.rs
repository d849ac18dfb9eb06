//! A test double for the load and apply stages, which keeps the registry's tables in maps.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, TimeDelta, Utc};
use place_domain::{Entry, PlaceId, Record, RecordKey};
use place_ports::{
    Change, ChangeSet, ComponentId, DerivedState, PendingValue, RecordAssignment, RetiredId, StoredDecision,
    StoredPlace, StoredReviewPair,
};
use uuid::Uuid;

use super::plan_changes;
use crate::ids::IdGenerator;
use crate::unit_of_work::outcome::CommitOutcome;
use crate::unit_of_work::working_set::WorkingSet;

#[derive(Default)]
pub struct InMemoryRegistry {
    /// The time of the last commit.
    pub now: DateTime<Utc>,
    last_component_id: i64,
    pub records: BTreeMap<RecordKey, (Record, RecordAssignment)>,
    pub blocking_keys: BTreeSet<(u64, ComponentId)>,
    pub places: BTreeMap<PlaceId, StoredPlace>,
    pub retired_ids: BTreeMap<PlaceId, RetiredId>,
    pub decisions: BTreeMap<Uuid, StoredDecision>,
    pub review_pairs: BTreeMap<Uuid, StoredReviewPair>,
    pub pending_values: BTreeMap<Uuid, PendingValue>,
    /// The change log entries of the last commit.
    pub last_log_entries: Vec<Change>,
}

impl InMemoryRegistry {
    /// Loads the components that `records` can affect, and commits `records`.
    pub fn upsert_records(&mut self, records: impl IntoIterator<Item = Record>) -> CommitOutcome {
        let entries: Vec<Entry> = records.into_iter().map(Entry::new).collect();
        let replaced_records = entries.iter().filter_map(|entry| self.records.get(entry.get_key()));
        let dirty_ids = replaced_records.map(|(_, assignment)| assignment.component_id).collect();
        let working_set = self.load_components(entries, dirty_ids);
        self.commit_changes(working_set)
    }

    /// Returns a working set with no modification, in which every component is dirty.
    pub fn load_all_components(&self) -> WorkingSet {
        self.load_components(Vec::new(), self.records.values().map(|(_, assignment)| assignment.component_id).collect())
    }

    fn load_components(&self, modified_records: Vec<Entry>, dirty_ids: Vec<ComponentId>) -> WorkingSet {
        let keys: BTreeSet<u64> = modified_records.iter().flat_map(Entry::compute_blocking_keys).collect();
        let candidate_ids = self.blocking_keys.iter().filter(|(key, _)| keys.contains(key)).map(|(_, id)| *id);
        let loaded_ids: BTreeSet<ComponentId> = candidate_ids.chain(dirty_ids.iter().copied()).collect();
        let records = self
            .records
            .values()
            .filter(|(_, assignment)| loaded_ids.contains(&assignment.component_id))
            .map(|(record, assignment)| (Entry::new(record.clone()), assignment.clone(), self.now));
        let decisions =
            self.decisions.values().filter(|stored| stored.component_id.is_some_and(|id| loaded_ids.contains(&id)));
        WorkingSet::from_components(modified_records, dirty_ids, records.collect(), decisions.cloned().collect())
    }

    /// Plans `working_set` one second after the last commit, and stores the result.
    pub fn commit_changes(&mut self, working_set: WorkingSet) -> CommitOutcome {
        self.now += TimeDelta::seconds(1);
        let (now, last_component_id) = (self.now, ComponentId(self.last_component_id));
        plan_changes(working_set, now, last_component_id, IdGenerator::from_timestamp(now), |mut plan| {
            let previous_state =
                self.load_derived_state(&plan.list_previous_place_ids(), plan.get_previous_component_ids());
            let (record_changes, _) = plan.build_record_changes();
            let (place_changes, new_pending_count) = plan.build_place_changes(&previous_state);
            let outcome =
                CommitOutcome::from_changes(&record_changes, &place_changes, &previous_state, new_pending_count);
            self.last_component_id = plan.last_component_id.0;
            self.last_log_entries.clear();
            self.write_changes(record_changes);
            self.write_changes(place_changes);
            outcome
        })
    }

    fn load_derived_state(&self, place_ids: &[PlaceId], component_ids: &[ComponentId]) -> DerivedState {
        let review_pairs = self.review_pairs.values().filter(|pair| component_ids.contains(&pair.component_id));
        let pending_values = self
            .pending_values
            .values()
            .filter(|pending| pending.component_id.is_some_and(|id| component_ids.contains(&id)));
        DerivedState {
            places: place_ids.iter().filter_map(|id| self.places.get(id)).cloned().collect(),
            retired_ids: place_ids.iter().filter_map(|id| self.retired_ids.get(id)).cloned().collect(),
            review_pairs: review_pairs.cloned().collect(),
            pending_values: pending_values.cloned().collect(),
        }
    }

    /// Panics if `changes` inserts a row that exists, or updates one that does not.
    fn write_changes(&mut self, changes: ChangeSet<'_>) {
        for (writes, is_new) in [(changes.new_records, true), (changes.changed_records, false)] {
            for write in writes {
                let key = write.entry.get_key();
                let previous = self.records.insert(key.clone(), (write.entry.get_record().clone(), write.assignment));
                assert_eq!(previous.is_none(), is_new, "record {key}");
            }
        }
        for (places, is_new) in [(changes.new_places, true), (changes.changed_places, false)] {
            for place in places {
                let id = place.id;
                assert_eq!(self.places.insert(id, place).is_none(), is_new, "place {id}");
            }
        }
        for retired in changes.retired_ids {
            self.places.remove(&retired.id);
            self.retired_ids.insert(retired.id, retired);
        }
        self.retired_ids.retain(|id, _| !changes.restored_ids.contains(id));
        self.blocking_keys.extend(changes.added_blocking_keys);
        self.blocking_keys.retain(|key| !changes.removed_blocking_keys.contains(key));
        self.decisions.extend(changes.decisions.into_iter().map(|stored| (stored.decision.id, stored)));
        self.review_pairs.extend(changes.review_pairs.into_iter().map(|pair| (pair.id, pair)));
        self.review_pairs.retain(|id, _| !changes.removed_review_pair_ids.contains(id));
        self.pending_values.extend(changes.pending_values.into_iter().map(|pending| (pending.id, pending)));
        self.pending_values.retain(|id, _| !changes.superseded_pending_value_ids.contains(id));
        self.last_log_entries.extend(changes.log_entries);
    }
}
