//! Builds link decisions, so that each changes exactly the places that the curator saw.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::union_find::UnionFind;
use super::{Entry, Group, LinkReason, Resolution, index_groups_by_key, resolve};
use crate::curation::{Constraints, Decision, DecisionKind, IdMove};
use crate::place_matcher::compare;
use crate::{PlaceId, RecordKey, Rule};

/// Builds a link decision from the current groups of the connected components that it can affect.
///
/// ```
/// use place_domain::curation::{Decision, DecisionBuilder};
/// use place_domain::{Entry, PlaceId, Position, PositionOrigin, Record, Source, resolve};
/// let position = Position::new(37.5931, 127.0181, PositionOrigin::Original);
/// let entries = [("1", "소담식당"), ("2", "산들국수")]
///     .map(|(id, name)| Entry::new(Record { position, ..Record::new(Source::PET_TOUR, id, name) }));
/// let resolution = resolve(&entries, &[], PlaceId::derived_from);
/// assert_eq!(resolution.groups.len(), 2);
///
/// let merge = DecisionBuilder::new(&resolution.groups).build_merge([entries[0].get_key(), entries[1].get_key()]);
/// let decisions = [Decision {
///     id: uuid::Uuid::from_u128(1),
///     author: "curator".into(),
///     created_at: chrono::DateTime::from_timestamp(0, 0).unwrap(),
///     kind: merge.unwrap().complete_constraints(&entries, &[]),
/// }];
/// assert_eq!(resolve(&entries, &decisions, PlaceId::derived_from).groups.len(), 1);
/// ```
pub struct DecisionBuilder<'r, 'a> {
    groups: &'r [Group<'a>],
}

/// A link decision, with the places that it must yield.
///
/// A rule can reject a link because of a competing candidate, or link two records through a third, so `kind` alone
/// could split or merge places that the curator never saw. Complete its constraints before you store it.
#[derive(Clone, Debug)]
pub struct LinkDecision {
    /// The decision, with the constraints found so far.
    pub kind: DecisionKind,
    /// The live ids that the decision concerns: both places of a merge or separation, or both sides of a detachment.
    /// A group without a place adds none.
    pub place_ids: Vec<PlaceId>,
    expected_places: Vec<Vec<RecordKey>>,
}

impl<'r, 'a> DecisionBuilder<'r, 'a> {
    /// Returns a builder for `groups`, which must be those of whole connected components.
    pub fn new(groups: &'r [Group<'a>]) -> Self {
        Self { groups }
    }

    /// Returns the decision that merges the groups of the two `keys`.
    pub fn build_merge(&self, keys: [&RecordKey; 2]) -> Option<LinkDecision> {
        let groups = [self.find_group(keys[0])?, self.find_group(keys[1])?];
        let mut distinct_groups = groups.to_vec();
        distinct_groups.dedup_by(|a, b| std::ptr::eq(*a, *b));
        let fallback_keys =
            [0, 1].map(|side| groups[side].iter_keys().filter(|key| !keys.contains(key)).cloned().collect::<Vec<_>>());
        let must_link_sets =
            distinct_groups.iter().flat_map(|group| split_at_merges(group)).filter(|part| part.len() > 1);
        let constraints = Constraints { must_link_sets: must_link_sets.collect(), ..Constraints::default() };
        let merged_keys = distinct_groups.iter().flat_map(|group| group.iter_keys().cloned()).collect();
        let kind = DecisionKind::MustLink { a: keys[0].clone(), b: keys[1].clone(), fallback_keys, constraints };
        Some(self.build_decision(kind, list_live_ids(groups), vec![merged_keys]))
    }

    /// Returns the decision that keeps the groups of the two `keys` apart, or that splits their legacy link. If one
    /// group has no place, the decision does not make it join a third.
    pub fn build_separation(&self, keys: [&RecordKey; 2]) -> Option<LinkDecision> {
        let [first, second] = [self.find_group(keys[0])?, self.find_group(keys[1])?];
        let constraints = Constraints::default();
        let place_ids = list_live_ids([first, second]);
        if std::ptr::eq(first, second) {
            let [left_keys, right_keys] = keys.map(|key| vec![key.clone()]);
            let kind = DecisionKind::CannotLink { left_keys, right_keys, constraints };
            return Some(LinkDecision { kind, place_ids, expected_places: Vec::new() });
        }
        let [left_keys, right_keys] = [first, second].map(|group| group.iter_keys().cloned().collect());
        let unlocated_groups = [first, second].into_iter().filter(|group| group.is_unlocated());
        Some(self.build_decision(
            DecisionKind::CannotLink { left_keys, right_keys, constraints },
            place_ids,
            unlocated_groups.map(|group| group.iter_keys().cloned().collect()).collect(),
        ))
    }

    /// Returns the decision that moves `detached` and its reissues to a separate place, or `None` if it is the only
    /// record of its place. Apply the decision's [`Constraints::id_moves`] with [`super::apply_id_moves`].
    ///
    /// `abandoned_ids` were issued by detachments that have been undone. They still resolve, but do not count as a
    /// side's own id. `new_id` is used if one side is left without an id.
    pub fn build_detachment(
        &self,
        detached: &RecordKey,
        abandoned_ids: &[PlaceId],
        new_id: PlaceId,
    ) -> Option<LinkDecision> {
        let group = self.find_group(detached)?;
        let detached_record = group.iter_entries().find(|entry| entry.get_key() == detached)?.get_record();
        let is_reissue = |entry: &&Entry| compare(entry.get_record(), detached_record).rule == Rule::Reissued;
        let (mut reissues, mut remaining): (Vec<_>, Vec<_>) =
            group.iter_entries().filter(|entry| entry.get_key() != detached).partition(is_reissue);
        if remaining.is_empty() {
            std::mem::swap(&mut reissues, &mut remaining);
        }
        // An id that stays is anchored to a record that is still listed, if there is one.
        remaining.sort_by_key(|entry| !entry.get_record().is_listed_and_open());
        let left_keys: Vec<_> =
            [detached].into_iter().chain(reissues.into_iter().map(Entry::get_key)).cloned().collect();
        let right_keys: Vec<_> = remaining.into_iter().map(Entry::get_key).cloned().collect();

        let (id_moves, place_ids) = plan_id_moves(group, &left_keys, &right_keys, abandoned_ids, new_id)?;
        let expected_places = vec![left_keys.clone(), right_keys.clone()];
        let constraints = Constraints { id_moves, ..Constraints::default() };
        Some(self.build_decision(
            DecisionKind::CannotLink { left_keys, right_keys, constraints },
            place_ids,
            expected_places,
        ))
    }

    fn find_group(&self, key: &RecordKey) -> Option<&Group<'_>> {
        self.groups.iter().find(|group| group.iter_keys().any(|member| member == key))
    }

    /// Returns a decision that must yield `expected_places`, and leave every other place unchanged.
    fn build_decision(
        &self,
        kind: DecisionKind,
        place_ids: Vec<PlaceId>,
        mut expected_places: Vec<Vec<RecordKey>>,
    ) -> LinkDecision {
        let is_target = |key: &RecordKey| expected_places.iter().any(|place| place.contains(key));
        let other_places = self
            .groups
            .iter()
            .filter(|group| group.get_live_id().is_some() && !group.iter_keys().take(1).any(is_target));
        let other_places: Vec<Vec<_>> = other_places.map(|group| group.iter_keys().cloned().collect()).collect();
        expected_places.extend(other_places);
        LinkDecision { kind, place_ids, expected_places }
    }
}

impl LinkDecision {
    /// Adds a constraint for each expected place that `resolution` splits or merges with another. `resolution` must
    /// include `self.kind` as its latest decision. Returns whether a constraint was added; if so, resolve again.
    pub fn add_missing_constraints(&mut self, resolution: &Resolution) -> bool {
        let (split_places, merged_places) = find_deviations(resolution, &self.expected_places);
        let Some(constraints) = self.kind.get_constraints_mut() else { return false };
        let mut has_new_constraint = false;
        for (list, places) in
            [(&mut constraints.must_link_sets, split_places), (&mut constraints.cannot_link_sets, merged_places)]
        {
            for place in places {
                if !list.contains(place) {
                    list.push(place.clone());
                    has_new_constraint = true;
                }
            }
        }
        has_new_constraint
    }

    /// Resolves `entries` with `decisions` and this decision until no constraint is missing, and returns the result.
    pub fn complete_constraints(mut self, entries: &[Entry], decisions: &[Decision]) -> DecisionKind {
        loop {
            let (created_at, kind) = (DateTime::<Utc>::MAX_UTC, self.kind.clone());
            let decisions =
                [decisions, &[Decision { id: Uuid::max(), author: String::new(), created_at, kind }]].concat();
            if !self.add_missing_constraints(&resolve(entries, &decisions, PlaceId::derived_from)) {
                return self.kind;
            }
        }
    }
}

fn list_live_ids(groups: [&Group; 2]) -> Vec<PlaceId> {
    groups.into_iter().filter_map(Group::get_live_id).collect()
}

/// Returns those of `expected_places` that `resolution` splits, and those that it merges with another.
fn find_deviations<'p>(
    resolution: &Resolution,
    expected_places: &'p [Vec<RecordKey>],
) -> (Vec<&'p Vec<RecordKey>>, Vec<&'p Vec<RecordKey>>) {
    let group_indexes = index_groups_by_key(&resolution.groups);
    let mut overlaps: Vec<(usize, usize)> = Vec::new();
    let mut split_places = Vec::new();
    for (place_index, place) in expected_places.iter().enumerate() {
        let mut indexes: Vec<usize> = place.iter().filter_map(|key| group_indexes.get(key).copied()).collect();
        indexes.sort_unstable();
        indexes.dedup();
        split_places.extend((indexes.len() > 1).then_some(place));
        overlaps.extend(indexes.into_iter().map(|group_index| (group_index, place_index)));
    }
    overlaps.sort_unstable();
    let shared_groups = overlaps.chunk_by(|a, b| a.0 == b.0).filter(|places| places.len() > 1);
    (split_places, shared_groups.flatten().map(|(_, place_index)| &expected_places[*place_index]).collect())
}

/// Returns the places that `group` would split into if the curators' merges were undone.
fn split_at_merges(group: &Group) -> Vec<Vec<RecordKey>> {
    let mut union_find = UnionFind::new(group.members.len());
    for (index, member) in (0..).zip(&group.members) {
        let Some(link) = member.link.as_ref().filter(|link| !matches!(link.reason, LinkReason::Decided { .. })) else {
            continue;
        };
        if let Ok(other_index) = group.members.binary_search_by(|other| other.entry.get_key().cmp(&link.to)) {
            union_find.merge_sets(index, other_index as u32);
        }
    }
    let mut members: Vec<_> =
        (0..).zip(group.iter_keys()).map(|(index, key)| (union_find.find_root(index), key)).collect();
    members.sort_unstable();
    members.chunk_by(|a, b| a.0 == b.0).map(|part| part.iter().map(|(_, key)| (*key).clone()).collect()).collect()
}

/// Assigns a place id to each side of a detachment. Returns the moves and the sorted live ids of the two sides, or
/// `None` if `remaining` is empty.
///
/// Clients have stored the place id, so it stays with the records in `remaining` that it identified. A record that was
/// a separate place before a merge keeps its own id.
fn plan_id_moves(
    group: &Group,
    detached: &[RecordKey],
    remaining: &[RecordKey],
    abandoned_ids: &[PlaceId],
    new_id: PlaceId,
) -> Option<(Vec<IdMove>, Vec<PlaceId>)> {
    let first_remaining = remaining.first()?;
    let mut anchors: Vec<(PlaceId, &RecordKey)> = group.ids.to_vec();
    let mut id_moves = Vec::new();
    let parts = split_at_merges(group);
    for scope in parts.iter().map(Vec::as_slice).chain([[detached, remaining].concat().as_slice()]) {
        let Some(successor_key) = remaining.iter().find(|key| scope.contains(key)) else { continue };
        let own_ids = anchors.iter_mut().filter(|(id, anchor)| scope.contains(anchor) && !abandoned_ids.contains(id));
        let own_ids: Vec<_> = own_ids.collect();
        if own_ids.iter().all(|(_, anchor)| detached.contains(anchor))
            && let Some((id, anchor)) = own_ids.into_iter().next()
        {
            id_moves.push(IdMove { id: *id, from: Some((*anchor).clone()), to: successor_key.clone() });
            *anchor = successor_key;
        }
    }
    let mut live_ids = Vec::new();
    for (side, first) in [(detached, detached.first()?), (remaining, first_remaining)] {
        let oldest_id = anchors.iter().filter(|(_, anchor)| side.contains(anchor)).map(|(id, _)| *id).min();
        id_moves.extend(oldest_id.is_none().then(|| IdMove { id: new_id, from: None, to: first.clone() }));
        live_ids.push(oldest_id.unwrap_or(new_id));
    }
    live_ids.sort_unstable();
    Some((id_moves, live_ids))
}
