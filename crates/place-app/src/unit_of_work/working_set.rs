//! The in-memory state that the load stage produces, a use case modifies, and the plan stage consumes.

use chrono::{DateTime, Utc};
use place_domain::curation::{Decision, DecisionKind, LinkDecision, revert_id_moves};
use place_domain::{Entry, PlaceId, Position, RecordKey};
use place_ports::{AuditInfo, ComponentId, PendingValue, RecordAssignment, RetryEvent, StoredDecision};
use rustc_hash::{FxHashMap, FxHashSet};
use uuid::Uuid;

/// The records and decisions of complete components, with the modifications of one transaction.
#[derive(Default)]
pub struct WorkingSet {
    pub records: Vec<Entry>,
    pub stored_metadata: FxHashMap<RecordKey, StoredMetadata>,
    /// The active decisions.
    pub decisions: Vec<Decision>,
    /// The row of each of `decisions`. That of a new or replaced decision has no `component_id` yet.
    pub stored_decisions: FxHashMap<Uuid, StoredDecision>,
    /// The new link decision among `decisions`, with its id. The plan stage completes its constraints.
    pub link_decision: Option<(Uuid, LinkDecision)>,
    pub undone_decisions: Vec<StoredDecision>,
    /// Components to resolve again even if none of their records changed.
    pub dirty_components: FxHashSet<ComponentId>,
    pub adoption: AdoptionData,
    /// Pending values that were approved or rejected in this transaction.
    pub resolved_pending_values: Vec<PendingValue>,
    /// The positions that undone merges restore to places whose records have none.
    pub restored_positions: Vec<(PlaceId, Position)>,
}

pub struct StoredMetadata {
    pub assignment: RecordAssignment,
    pub received_at: DateTime<Utc>,
    /// The blocking keys of the stored version, if a new version replaces it.
    pub previous_blocking_keys: Option<Vec<u64>>,
}

/// The data of an adopted database other than records and decisions.
#[derive(Default)]
pub struct AdoptionData {
    pub updated_at: FxHashMap<PlaceId, DateTime<Utc>>,
    pub link_ids: FxHashMap<RecordKey, Uuid>,
    pub events: Vec<RetryEvent>,
}

impl WorkingSet {
    /// Combines `modified_records` with the stored rows. A modified record replaces the stored one with the same key,
    /// whose component must be in `dirty_component_ids`, and inherits its place ids.
    pub fn from_components(
        modified_records: Vec<Entry>,
        dirty_component_ids: Vec<ComponentId>,
        stored_records: Vec<(Entry, RecordAssignment, DateTime<Utc>)>,
        stored_decisions: Vec<StoredDecision>,
    ) -> Self {
        let mut records = modified_records;
        let indexes_by_key: FxHashMap<RecordKey, usize> = if dirty_component_ids.is_empty() {
            FxHashMap::default()
        } else {
            records.iter().enumerate().map(|(index, record)| (record.get_key().clone(), index)).collect()
        };
        records.iter_mut().for_each(|record| record.is_modified = true);
        let mut stored_metadata = FxHashMap::default();
        for (record, assignment, received_at) in stored_records {
            let key = record.get_key().clone();
            let previous_blocking_keys =
                indexes_by_key.contains_key(&key).then(|| record.compute_blocking_keys().collect());
            let index = indexes_by_key.get(&key).copied().unwrap_or_else(|| {
                records.push(record);
                records.len() - 1
            });
            records[index].anchored_place_ids.clone_from(&assignment.anchored_place_ids);
            records[index].previous_place_id = assignment.place;
            stored_metadata.insert(key, StoredMetadata { assignment, received_at, previous_blocking_keys });
        }
        let decisions = stored_decisions.iter().map(|stored| stored.decision.clone()).collect();
        Self {
            records,
            stored_metadata,
            decisions,
            stored_decisions: stored_decisions.into_iter().map(|stored| (stored.decision.id, stored)).collect(),
            dirty_components: dirty_component_ids.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn add_decision(&mut self, decision: Decision, places: Vec<PlaceId>) {
        self.decisions.push(decision.clone());
        self.stored_decisions
            .insert(decision.id, StoredDecision { decision, component_id: None, places, undone: None });
    }

    /// Replaces the decision that has the same id as `stored`.
    pub fn replace_decision(&mut self, stored: StoredDecision) {
        if stored.undone.is_some() {
            self.undone_decisions.push(stored);
        } else {
            self.decisions.retain(|decision| decision.id != stored.decision.id);
            self.add_decision(stored.decision, stored.places);
        }
    }

    /// Replaces the content of the active decision `id`.
    pub fn set_decision_kind(&mut self, id: Uuid, kind: DecisionKind) {
        if let Some(mut stored) = self.stored_decisions.remove(&id) {
            stored.decision.kind = kind;
            self.replace_decision(stored);
        }
    }

    /// Deactivates the decision `id`, and restores the anchors and positions that it changed.
    pub fn undo_decision(&mut self, id: Uuid, audit_info: AuditInfo) {
        self.decisions.retain(|decision| decision.id != id);
        let Some(stored) = self.stored_decisions.remove(&id) else { return };
        if let Some(constraints) = stored.decision.kind.get_constraints() {
            revert_id_moves(&mut self.records, &constraints.id_moves);
            self.restored_positions.clone_from(&constraints.positions);
        }
        self.undone_decisions.push(StoredDecision { component_id: None, undone: Some(audit_info), ..stored });
    }
}
