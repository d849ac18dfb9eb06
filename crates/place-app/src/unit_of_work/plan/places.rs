//! Computes the changed places and ids, and their change log entries.

use chrono::{DateTime, TimeDelta, Utc};
use place_domain::curation::DecisionKind;
use place_domain::place_merger::{self, MergeResult, PendingSourceValue};
use place_domain::{Code, Group, Place, PlaceField, PlaceId, Position};
use place_ports::{Change, ChangeKind, ChangeSet, ComponentId, DerivedState, PendingValue, RetiredId, StoredPlace};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::components::AffectedComponents;
use crate::ids::IdGenerator;
use crate::unit_of_work::working_set::AdoptionData;

pub struct PlaceDiffBuilder<'p> {
    now: DateTime<Utc>,
    places: FxHashMap<PlaceId, &'p StoredPlace>,
    retired: FxHashMap<PlaceId, &'p RetiredId>,
    adoption: &'p AdoptionData,
    /// Positions that replace the last known ones.
    restored_positions: &'p [(PlaceId, Position)],
}

impl<'p> PlaceDiffBuilder<'p> {
    pub fn new(
        now: DateTime<Utc>,
        derived_state: &'p DerivedState,
        adoption: &'p AdoptionData,
        restored_positions: &'p [(PlaceId, Position)],
    ) -> Self {
        let places = derived_state.places.iter().map(|place| (place.id, place)).collect();
        let retired = derived_state.retired_ids.iter().map(|retired| (retired.id, retired)).collect();
        Self { now, places, retired, adoption, restored_positions }
    }

    /// Adds the changed places, ids and log entries to `changes`, and returns the pending values of `affected`.
    pub fn add_place_changes(
        &self,
        affected: &AffectedComponents,
        id_generator: &mut IdGenerator,
        changes: &mut ChangeSet,
    ) -> Vec<PendingValue> {
        let merged: Vec<_> =
            affected.groups.par_iter().with_min_len(256).map(|(group, _)| self.merge_group(group)).collect();
        let regrouped_ids = self.find_places_with_changed_ids(affected);
        let mut pending = Vec::new();
        for (&(group, component_id), merged) in affected.groups.iter().zip(merged) {
            let (Some(id), Some((place, pending_values))) = (group.get_live_id(), merged) else { continue };
            pending.extend(pending_values.into_iter().map(|pending_value| {
                self.build_pending_value(pending_value, (id, &place), component_id, id_generator)
            }));
            let updated_at = self.compute_next_updated_at(group);
            let mut log_change = |place, kind, fields| {
                let successor = (kind == ChangeKind::Retired).then_some(id);
                changes.log_entries.push(Change {
                    event_id: id_generator.generate_id(),
                    place,
                    at: self.now,
                    kind,
                    fields,
                    successor,
                });
            };
            for (other, _) in group.ids.iter().skip(1).filter(|(other, _)| self.find_successor(*other) != Some(id)) {
                log_change(*other, ChangeKind::Retired, Vec::new());
                changes.retired_ids.push(RetiredId { id: *other, successor: id, updated_at });
            }
            let mut after = StoredPlace { id, component_id, updated_at, place };
            match self.places.get(&id) {
                Some(before) if before.place != after.place || regrouped_ids.contains(&id) => {
                    let is_changed =
                        |field: &PlaceField| before.place.get_field(*field) != after.place.get_field(*field);
                    log_change(id, ChangeKind::Updated, PlaceField::ALL.iter().copied().filter(is_changed).collect());
                    changes.changed_places.push(after);
                }
                Some(before) if before.component_id != component_id => {
                    changes.changed_places.push(StoredPlace { updated_at: before.updated_at, ..after });
                }
                Some(_) => {}
                None => {
                    let kind = match self.adoption.updated_at.get(&id) {
                        _ if self.retired.contains_key(&id) => ChangeKind::Restored,
                        Some(_) if regrouped_ids.contains(&id) => ChangeKind::Updated,
                        Some(updated_at) => {
                            after.updated_at = *updated_at;
                            ChangeKind::Adopted
                        }
                        None => ChangeKind::Created,
                    };
                    log_change(id, kind, Vec::new());
                    changes.restored_ids.extend((kind == ChangeKind::Restored).then_some(id));
                    changes.new_places.push(after);
                }
            }
        }
        pending
    }

    /// Returns the merged place of `group` and its pending values, or `None` if it has no id.
    fn merge_group<'a>(&self, group: &Group<'a>) -> Option<(Place, Vec<PendingSourceValue<'a>>)> {
        let live_id = group.get_live_id()?;
        let restored = self.restored_positions.iter().find(|(id, _)| *id == live_id).map(|(_, position)| *position);
        let last_known = restored.or(self.find_previous_places(group).next().map(|before| before.place.position));
        let MergeResult { place, pending_values, .. } = place_merger::merge(group, last_known)?;
        Some((place, pending_values))
    }

    fn build_pending_value(
        &self,
        pending_value: PendingSourceValue,
        (place_id, place): (PlaceId, &Place),
        component_id: ComponentId,
        id_generator: &mut IdGenerator,
    ) -> PendingValue {
        let PendingSourceValue { field, value, source, legacy_decision } = pending_value;
        PendingValue {
            id: legacy_decision.map_or_else(|| id_generator.generate_id(), |decision| decision.id),
            component_id: Some(component_id),
            place: place_id,
            field,
            current_text: match legacy_decision.map(|decision| &decision.kind) {
                Some(DecisionKind::LegacyPendingValue { current_text, .. }) => current_text.clone(),
                _ => place.get_field(field).to_text(),
            },
            value,
            source: source.clone(),
            detected_at: legacy_decision.map_or(self.now, |decision| decision.created_at),
        }
    }

    /// Returns the stored place with the id of `group`, then the previous places of its records.
    fn find_previous_places<'g>(&'g self, group: &'g Group<'_>) -> impl Iterator<Item = &'p StoredPlace> + 'g {
        let ids =
            group.get_live_id().into_iter().chain(group.iter_entries().filter_map(|record| record.previous_place_id));
        ids.filter_map(|id| self.places.get(&id).copied())
    }

    /// Returns a timestamp later than that of every id of `group`, because consumers drop an update that is not
    /// strictly later than the last one they received.
    fn compute_next_updated_at(&self, group: &Group<'_>) -> DateTime<Utc> {
        let get_updated_at = |(id, _): &(PlaceId, _)| {
            self.retired.get(id).map(|retired| retired.updated_at).max(self.adoption.updated_at.get(id).copied())
        };
        let previous_timestamps = self
            .find_previous_places(group)
            .map(|before| before.updated_at)
            .chain(group.ids.iter().filter_map(get_updated_at));
        previous_timestamps.map(|time| time + TimeDelta::microseconds(1)).fold(self.now, Ord::max)
    }

    fn find_successor(&self, id: PlaceId) -> Option<PlaceId> {
        self.retired.get(&id).map(|retired| retired.successor)
    }

    fn find_places_with_changed_ids(&self, affected: &AffectedComponents) -> FxHashSet<PlaceId> {
        let mut places = FxHashSet::default();
        for (group, _) in &affected.groups {
            for (id, _) in &group.ids {
                let (before, after) = (self.find_successor(*id), group.get_live_id().filter(|live| live != id));
                if before != after {
                    places.extend(before.into_iter().chain(after));
                }
            }
        }
        places
    }
}
