//! The plan stage: resolves a working set, and computes the rows that differ from the stored ones. It has no I/O and no
//! clock.

mod components;
#[cfg(test)]
mod in_memory_registry;
mod places;
mod queues;
#[cfg(test)]
mod tests;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use place_domain::curation::{Decision, DecisionKind};
use place_domain::{Entry, PlaceId, Resolution, resolve};
use place_ports::{ChangeSet, ComponentId, DerivedState, StoredDecision};
use uuid::Uuid;

use super::SYSTEM_AUTHOR;
use super::working_set::WorkingSet;
use crate::ids::IdGenerator;
use components::AffectedComponents;
use places::PlaceDiffBuilder;

/// A resolved working set. It yields two change sets, so that the database can store the records while the places are
/// merged.
pub struct Plan<'r, 'a> {
    /// The highest component id in use after the change.
    pub last_component_id: ComponentId,
    now: DateTime<Utc>,
    id_generator: IdGenerator,
    working_set: &'a WorkingSet,
    pub resolution: &'r Resolution<'a>,
    affected: AffectedComponents<'r, 'a>,
}

/// Resolves `working_set`, and returns the result of `consume_plan`. The plan is passed to a callback because it
/// borrows the resolution, which borrows the working set. New components get ids above `last_component_id`.
pub fn plan_changes<T>(
    mut working_set: WorkingSet,
    now: DateTime<Utc>,
    mut last_component_id: ComponentId,
    mut id_generator: IdGenerator,
    consume_plan: impl FnOnce(Plan<'_, '_>) -> T,
) -> T {
    let mut link_decision = working_set.link_decision.take();
    // One pass is enough, unless the link decision lacks a constraint or the resolver requires a decision of its own.
    loop {
        let mut resolution =
            resolve(&working_set.records, &working_set.decisions, |_| PlaceId(id_generator.generate_id()));
        if let Some((id, decision)) = &mut link_decision
            && decision.add_missing_constraints(&resolution)
        {
            drop(resolution);
            working_set.set_decision_kind(*id, decision.kind.clone());
            continue;
        }
        let mut required_kinds = std::mem::take(&mut resolution.system_decisions);
        required_kinds.retain(|kind| {
            !working_set.decisions.iter().any(|decision| decision.created_at == now && decision.kind == *kind)
        });
        if required_kinds.is_empty() {
            let affected = components::find_affected_components(
                &resolution.groups,
                &working_set.stored_metadata,
                &working_set.dirty_components,
                &mut last_component_id,
            );
            let (working_set, resolution) = (&working_set, &resolution);
            return consume_plan(Plan { last_component_id, now, id_generator, working_set, resolution, affected });
        }
        drop(resolution);
        for kind in required_kinds {
            let places = find_referenced_places(&working_set.records, &kind);
            let id = id_generator.generate_id();
            working_set.add_decision(Decision { id, author: SYSTEM_AUTHOR.to_owned(), created_at: now, kind }, places);
        }
    }
}

/// Returns the previous places of those `records` that `kind` references.
fn find_referenced_places(records: &[Entry], kind: &DecisionKind) -> Vec<PlaceId> {
    let keys = kind.get_record_keys();
    let referenced_records = records.iter().filter(|record| keys.contains(&record.get_key()));
    referenced_records.filter_map(|record| record.previous_place_id).unique().collect()
}

impl<'a> Plan<'_, 'a> {
    /// Returns the stored components that the plan replaces.
    pub fn get_previous_component_ids(&self) -> &[ComponentId] {
        &self.affected.previous_component_ids
    }

    /// Returns the live and retired ids that are anchored to the affected records.
    pub fn list_previous_place_ids(&self) -> Vec<PlaceId> {
        let records = self.affected.groups.iter().flat_map(|(group, _)| group.iter_entries());
        records.flat_map(|record| record.anchored_place_ids.iter().copied()).collect()
    }

    /// Returns the changes to records and blocking keys, and all blocking keys of the affected records.
    pub fn build_record_changes(&self) -> (ChangeSet<'a>, Vec<u64>) {
        let mut changes = ChangeSet::default();
        let blocking_keys = components::add_record_changes(
            &self.affected,
            &self.working_set.stored_metadata,
            &self.working_set.adoption,
            &mut changes,
        );
        (changes, blocking_keys)
    }

    /// Returns the changes to all other rows, and the number of new pending values. `previous_state` must hold the
    /// stored rows of [`Self::list_previous_place_ids`] and [`Self::get_previous_component_ids`].
    pub fn build_place_changes(&mut self, previous_state: &DerivedState) -> (ChangeSet<'static>, usize) {
        let working_set = self.working_set;
        let mut changes = ChangeSet {
            decisions: self.list_changed_decisions(),
            adopted_events: working_set.adoption.events.clone(),
            ..ChangeSet::default()
        };
        let pending_values =
            PlaceDiffBuilder::new(self.now, previous_state, &working_set.adoption, &working_set.restored_positions)
                .add_place_changes(&self.affected, &mut self.id_generator, &mut changes);
        let new_pending_count = queues::add_pending_changes(
            pending_values,
            &previous_state.pending_values,
            &working_set.resolved_pending_values,
            &mut changes,
        );
        queues::add_review_pair_changes(self.resolution, &self.affected, &previous_state.review_pairs, &mut changes);
        (changes, new_pending_count)
    }

    /// Returns the decisions that are new or undone, or whose records are now in another component.
    fn list_changed_decisions(&self) -> Vec<StoredDecision> {
        let attached =
            self.affected.groups.iter().flat_map(|(group, component_id)| {
                group.decisions.iter().map(move |decision| (decision.id, *component_id))
            });
        let build_row_if_moved = |(id, component_id): (Uuid, ComponentId)| {
            let stored = self.working_set.stored_decisions.get(&id)?;
            (stored.component_id != Some(component_id))
                .then(|| StoredDecision { component_id: Some(component_id), ..stored.clone() })
        };
        let moved_decisions = attached.unique_by(|(id, _)| *id).filter_map(build_row_if_moved);
        moved_decisions.chain(self.working_set.undone_decisions.iter().cloned()).collect()
    }
}
