//! Synchronizes the stored pending values and review pairs with the resolution.

use place_domain::{Resolution, ReviewPair};
use place_ports::{ChangeSet, PendingValue, StoredReviewPair};
use rustc_hash::{FxHashMap, FxHashSet};
use uuid::Uuid;

use super::components::AffectedComponents;
use crate::ids;

/// Adds the difference between `derived_values` and `stored` to `changes`. Returns the number of new pending values.
pub fn add_pending_changes(
    derived_values: Vec<PendingValue>,
    stored: &[PendingValue],
    resolved_values: &[PendingValue],
    changes: &mut ChangeSet,
) -> usize {
    let get_identity_key = |pending: &PendingValue| (pending.place, pending.field, pending.value.to_text());
    let resolved_ids: FxHashSet<Uuid> = resolved_values.iter().map(|pending| pending.id).collect();
    let mut unresolved_values: FxHashMap<_, &PendingValue> = stored
        .iter()
        .filter(|pending| !resolved_ids.contains(&pending.id))
        .map(|pending| (get_identity_key(pending), pending))
        .collect();
    let mut new_count = 0;
    for derived_value in derived_values.into_iter().filter(|derived_value| !resolved_ids.contains(&derived_value.id)) {
        match unresolved_values.remove(&get_identity_key(&derived_value)) {
            Some(before) if before.component_id == derived_value.component_id => {}
            Some(before) => {
                changes.pending_values.push(PendingValue { component_id: derived_value.component_id, ..before.clone() })
            }
            None => {
                new_count += 1;
                changes.pending_values.push(derived_value);
            }
        }
    }
    let retained_ids: FxHashSet<Uuid> = changes.pending_values.iter().map(|pending| pending.id).collect();
    changes.superseded_pending_value_ids =
        unresolved_values.into_values().map(|pending| pending.id).filter(|id| !retained_ids.contains(id)).collect();
    changes.pending_values.extend_from_slice(resolved_values);
    new_count
}

pub fn add_review_pair_changes(
    resolution: &Resolution,
    affected: &AffectedComponents,
    stored: &[StoredReviewPair],
    changes: &mut ChangeSet,
) {
    let mut stored: FxHashMap<Uuid, &StoredReviewPair> =
        stored.iter().map(|review_pair| (review_pair.id, review_pair)).collect();
    let build_row = |review_pair: &ReviewPair| {
        let [a, b] = review_pair.group_indexes.map(|index| &resolution.groups[index]);
        Some(StoredReviewPair {
            component_id: *affected.component_ids.get(&a.component_index)?,
            id: ids::build_review_id(review_pair.records.map(|record| &record.key), [a, b]),
            records: review_pair.records.map(|record| record.key.clone()),
            names: review_pair.records.map(|record| record.name.clone()),
            places: [a.get_live_id(), b.get_live_id()],
            reason: review_pair.reason.clone(),
            priority: review_pair.reason.compute_priority().cast_signed(),
        })
    };
    let is_changed = |review_pair: &StoredReviewPair| stored.remove(&review_pair.id) != Some(review_pair);
    changes.review_pairs = resolution.review_pairs.iter().filter_map(build_row).filter(is_changed).collect();
    changes.removed_review_pair_ids = stored.into_keys().collect();
}
