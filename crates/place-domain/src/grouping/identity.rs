//! Assigns place ids to groups.

use rustc_hash::FxHashMap;

use super::{Entry, Group};
use crate::curation::{DecisionKind, IdMove};
use crate::{PlaceId, RecordKey};

/// Fills the `ids` of `groups`. Returns a `LicenceSplit` for each listing that lost its id to a moved licence.
pub fn assign_ids(groups: &mut [Group<'_>], mut issue_id: impl FnMut(&RecordKey) -> PlaceId) -> Vec<DecisionKind> {
    let mut licence_splits = Vec::new();
    let moved_ids = find_ids_moved_with_licence(groups);
    let modified_licences =
        groups.iter().flat_map(Group::iter_entries).filter(|entry| entry.is_modified && is_licence(entry));
    let licence_anchors: FxHashMap<PlaceId, &RecordKey> =
        modified_licences.flat_map(|entry| entry.anchored_place_ids.iter().map(|id| (*id, entry.get_key()))).collect();
    for group in groups {
        for entry in group.members.iter().map(|member| member.entry) {
            let kept_ids = entry.anchored_place_ids.iter().copied().filter(|id| !moved_ids.contains_key(id));
            let gained_id = entry.previous_place_id.filter(|id| moved_ids.get(id) == Some(&entry.get_key()));
            group.ids.extend(kept_ids.chain(gained_id).map(|id| (id, entry.get_key())));
        }
        let listing =
            group.iter_entries().find(|entry| !entry.features.is_licence && entry.previous_place_id.is_some());
        if let Some(listing) = listing.filter(|_| group.ids.is_empty())
            && let Some(licence) =
                listing.previous_place_id.and_then(|id| moved_ids.get(&id).or(licence_anchors.get(&id)).copied())
        {
            licence_splits
                .push(DecisionKind::LicenceSplit { licence: licence.clone(), listing: listing.get_key().clone() });
        }
        group.ids.sort_unstable();
        let unretracted = group.iter_entries().filter(|entry| !entry.get_record().retracted);
        let has_position = unretracted.clone().any(|entry| entry.get_record().get_effective_position().is_some());
        let anchor = { unretracted }.find(|entry| !entry.get_record().is_closed());
        if let Some(anchor) = anchor.filter(|_| has_position && group.ids.is_empty()) {
            group.ids.push((issue_id(anchor.get_key()), anchor.get_key()));
        }
    }
    licence_splits
}

/// Anchors each id of `id_moves` to its new record.
pub fn apply_id_moves(entries: &mut [Entry], id_moves: &[IdMove]) {
    for IdMove { id, to, .. } in id_moves {
        set_anchor(entries, *id, to);
    }
}

/// Anchors each id of `id_moves` to its previous record, unless a later change has moved it again. A newly issued id
/// stays with its record, so it resolves to the place that the record rejoins.
pub fn revert_id_moves(entries: &mut [Entry], id_moves: &[IdMove]) {
    for IdMove { id, from, to } in id_moves.iter().rev() {
        let is_unmoved = entries.iter().any(|entry| entry.get_key() == to && entry.anchored_place_ids.contains(id));
        if let Some(from) = from.as_ref().filter(|_| is_unmoved) {
            set_anchor(entries, *id, from);
        }
    }
}

/// Anchors the ids that an adopted registry issued. `anchors` maps a record's key to its id.
pub fn anchor_adopted_ids(entries: &mut [Entry], anchors: &FxHashMap<&RecordKey, PlaceId>) {
    for entry in entries {
        entry.anchored_place_ids.extend(anchors.get(entry.get_key()));
    }
}

fn set_anchor(entries: &mut [Entry], id: PlaceId, anchor: &RecordKey) {
    for entry in entries {
        entry.anchored_place_ids.retain(|other_id| *other_id != id);
        if entry.get_key() == anchor {
            entry.anchored_place_ids.push(id);
        }
    }
}

fn is_licence(entry: &Entry) -> bool {
    entry.features.is_licence && !entry.get_record().retracted
}

/// Returns the new anchor of each id that moves with a licence. If a modified licence leaves the group of the record
/// that anchors the place's only id, the id moves too, because clients stored it for the business, not for the address.
fn find_ids_moved_with_licence<'a>(groups: &[Group<'a>]) -> FxHashMap<PlaceId, &'a RecordKey> {
    let mut members_by_previous_place: FxHashMap<PlaceId, Vec<(usize, &Entry)>> = FxHashMap::default();
    for (index, group) in groups.iter().enumerate() {
        for entry in group.iter_entries() {
            if let Some(id) = entry.previous_place_id {
                members_by_previous_place.entry(id).or_default().push((index, entry));
            }
        }
    }
    let find_new_anchor = |(id, members): (PlaceId, Vec<(usize, &'a Entry)>)| {
        let &(anchor_group, _) = members.iter().find(|(_, entry)| entry.anchored_place_ids.contains(&id))?;
        let is_only_id = members.iter().map(|(_, entry)| entry.anchored_place_ids.len()).sum::<usize>() == 1;
        // On a tie, prefers a licence in `anchor_group`, so that the id does not move.
        let &(group, licence) =
            members.iter().filter(|(_, entry)| is_licence(entry)).max_by_key(|(group, entry)| {
                let record = entry.get_record();
                (
                    record.is_listed_and_open(),
                    record.permitted_on,
                    *group == anchor_group,
                    std::cmp::Reverse(entry.get_key()),
                )
            })?;
        (is_only_id && licence.is_modified && group != anchor_group).then(|| (id, licence.get_key()))
    };
    members_by_previous_place.into_iter().filter_map(find_new_anchor).collect()
}
