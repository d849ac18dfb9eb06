//! Finds the components that a unit of work affects, and assigns their ids.

use place_domain::{Entry, Group, RecordKey};
use place_ports::{ChangeSet, ComponentId, RecordAssignment, RecordWrite};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::unit_of_work::working_set::{AdoptionData, StoredMetadata};

pub struct AffectedComponents<'r, 'a> {
    /// Each group with its component id. Groups that were only loaded as match candidates are excluded.
    pub groups: Vec<(&'r Group<'a>, ComponentId)>,
    /// Maps the resolver's component index to the stored component id.
    pub component_ids: FxHashMap<usize, ComponentId>,
    pub previous_component_ids: Vec<ComponentId>,
}

pub fn find_affected_components<'r, 'a>(
    groups: &'r [Group<'a>],
    stored_metadata: &FxHashMap<RecordKey, StoredMetadata>,
    dirty_components: &FxHashSet<ComponentId>,
    last_component_id: &mut ComponentId,
) -> AffectedComponents<'r, 'a> {
    let get_previous_component_id =
        |record: &Entry| Some(stored_metadata.get(record.get_key())?.assignment.component_id);
    let mut component_mapping: Vec<(ComponentId, usize)> = groups
        .iter()
        .flat_map(|group| {
            group.iter_entries().filter_map(get_previous_component_id).map(|id| (id, group.component_index))
        })
        .collect();
    component_mapping.sort_unstable();
    component_mapping.dedup();

    let is_modified = |group: &&Group| group.iter_entries().any(|record| record.is_modified);
    let mut affected_indexes: FxHashSet<usize> =
        groups.iter().filter(is_modified).map(|group| group.component_index).collect();
    let mut previous_ids = dirty_components.clone();
    // A stored component is rewritten entirely or not at all, so extend both sets to a fixed point.
    loop {
        let previous_count = affected_indexes.len() + previous_ids.len();
        for (id, index) in &component_mapping {
            if previous_ids.contains(id) || affected_indexes.contains(index) {
                previous_ids.insert(*id);
                affected_indexes.insert(*index);
            }
        }
        if affected_indexes.len() + previous_ids.len() == previous_count {
            break;
        }
    }

    let mut component_ids: FxHashMap<usize, ComponentId> = FxHashMap::default();
    for successor_components in component_mapping.chunk_by(|a, b| a.0 == b.0) {
        if let Some((id, index)) = successor_components
            .iter()
            .find(|(_, index)| affected_indexes.contains(index) && !component_ids.contains_key(index))
        {
            component_ids.insert(*index, *id);
        }
    }
    let mut generate_component_id = || {
        last_component_id.0 += 1;
        *last_component_id
    };
    let groups = groups.iter().filter(|group| affected_indexes.contains(&group.component_index));
    let groups = groups
        .map(|group| (group, *component_ids.entry(group.component_index).or_insert_with(&mut generate_component_id)))
        .collect();
    AffectedComponents { groups, component_ids, previous_component_ids: previous_ids.into_iter().collect() }
}

/// Adds to `changes` the records whose content or assignment changed, and the resulting blocking key changes. Returns
/// all blocking keys of the affected records.
pub fn add_record_changes<'a>(
    affected: &AffectedComponents<'_, 'a>,
    stored_metadata: &FxHashMap<RecordKey, StoredMetadata>,
    adoption: &AdoptionData,
    changes: &mut ChangeSet<'a>,
) -> Vec<u64> {
    let (mut keys_before, mut keys_after) = (Vec::new(), Vec::new());
    for &(group, component_id) in &affected.groups {
        for member in &group.members {
            let (record, before) = (member.entry, stored_metadata.get(member.entry.get_key()));
            let assignment = RecordAssignment {
                component_id,
                place: group.get_live_id(),
                anchored_place_ids: group
                    .ids
                    .iter()
                    .filter(|(_, anchor)| *anchor == record.get_key())
                    .map(|(id, _)| *id)
                    .collect(),
                link: member.link.as_deref().cloned(),
                adopted_link_id: (adoption.link_ids.get(record.get_key()).copied())
                    .or_else(|| before.and_then(|before| before.assignment.adopted_link_id)),
            };
            keys_after.extend(record.compute_blocking_keys().map(|key| (key, component_id)));
            let Some(before) = before else {
                changes.new_records.push(RecordWrite { entry: record, assignment, received_at: None });
                continue;
            };
            let keys =
                before.previous_blocking_keys.clone().unwrap_or_else(|| record.compute_blocking_keys().collect());
            keys_before.extend(keys.into_iter().map(|key| (key, before.assignment.component_id)));
            if record.is_modified || assignment != before.assignment {
                let received_at = (!record.is_modified).then_some(before.received_at);
                changes.changed_records.push(RecordWrite { entry: record, assignment, received_at });
            }
        }
    }
    for keys in [&mut keys_before, &mut keys_after] {
        keys.sort_unstable();
        keys.dedup();
    }
    for pair in itertools::merge_join_by(keys_before, keys_after.iter().copied(), Ord::cmp) {
        match pair {
            itertools::EitherOrBoth::Left(removed) => changes.removed_blocking_keys.push(removed),
            itertools::EitherOrBoth::Right(added) => changes.added_blocking_keys.push(added),
            itertools::EitherOrBoth::Both(..) => {}
        }
    }
    keys_after.into_iter().map(|(key, _)| key).collect()
}
