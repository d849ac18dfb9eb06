//! Resolves records and decisions into groups, each of which is one place.

mod decision_builder;
mod entry;
mod group_builder;
mod identity;
mod legacy;
mod review_pairs;
mod union_find;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::curation::{Decision, DecisionKind};
use crate::place_matcher::features::MatchFeatures;
use crate::place_matcher::model::Scorer;
use crate::place_matcher::pair_features::RecordPair;
use crate::place_matcher::{Model, blocking};
use crate::{Evidence, Link, LinkReason, PlaceId, Record, RecordKey, Verdict};
pub use decision_builder::{DecisionBuilder, LinkDecision};
pub use entry::Entry;
use group_builder::GroupBuilder;
pub use identity::{anchor_adopted_ids, apply_id_moves, revert_id_moves};
use union_find::UnionFind;

/// The result of [`resolve`].
#[derive(Debug)]
pub struct Resolution<'a> {
    /// The groups, sorted by the key of their first record.
    pub groups: Vec<Group<'a>>,
    /// The review pairs, at most one for any two places, the most likely match first.
    pub review_pairs: Vec<ReviewPair<'a>>,
    /// The [`DecisionKind::LicenceSplit`] and [`DecisionKind::ProvisionalCannotLink`] decisions that modified records
    /// require. Add them to the decisions and resolve again.
    pub system_decisions: Vec<DecisionKind>,
}

/// The records of one place.
#[derive(Debug)]
pub struct Group<'a> {
    /// The records with their links, sorted by key.
    pub members: SmallVec<Member<'a>, 1>,
    /// Its ids with their anchors, the oldest (and live) one first. Empty if the group has no place.
    pub ids: SmallVec<(PlaceId, &'a RecordKey), 1>,
    /// The decisions that reference one of its ids or records, oldest first.
    pub decisions: Vec<&'a Decision>,
    /// Identifies the group's connected component. Resolving a component in isolation gives the same result.
    pub component_index: usize,
}

impl<'a> Group<'a> {
    /// Returns the live id, or `None` if the group has no place.
    pub fn get_live_id(&self) -> Option<PlaceId> {
        self.ids.first().map(|(id, _)| *id)
    }

    /// Returns whether the group has no place only because it lacks a position: one of its records is listed and open.
    pub fn is_unlocated(&self) -> bool {
        let mut records = self.iter_entries().map(Entry::get_record);
        self.ids.is_empty() && records.any(|record| record.is_listed_and_open() && !record.retracted)
    }

    /// Returns the entries, sorted by key.
    pub fn iter_entries(&self) -> impl Iterator<Item = &'a Entry> + Clone + '_ {
        self.members.iter().map(|member| member.entry)
    }

    /// Returns the keys of its records, in order.
    pub fn iter_keys(&self) -> impl Iterator<Item = &'a RecordKey> + Clone + '_ {
        self.iter_entries().map(Entry::get_key)
    }

    /// Returns the entries that count as evidence: those that are not retracted, or else all.
    pub(crate) fn iter_evidence_entries(&self) -> impl Iterator<Item = &'a Entry> + Clone + '_ {
        let has_unretracted = self.iter_entries().any(|entry| !entry.get_record().retracted);
        self.iter_entries().filter(move |entry| !(has_unretracted && entry.get_record().retracted))
    }
}

/// A record in a [`Group`].
#[derive(Debug)]
pub struct Member<'a> {
    /// The record's entry.
    pub entry: &'a Entry,
    /// The link to another member. The first member has none, and all links lead to it.
    pub link: Option<Box<Link>>,
}

/// Two records for a curator to review. They are in different groups, unless their link is a legacy link.
#[derive(Debug)]
pub struct ReviewPair<'a> {
    /// The two records.
    pub records: [&'a Record; 2],
    /// Indexes into [`Resolution::groups`]. One group has a place, and the other has a place or
    /// [is unlocated](Group::is_unlocated).
    pub group_indexes: [usize; 2],
    /// Why the two records are linked, or in review.
    pub reason: LinkReason,
}

/// A scored pair, as indexes into the sorted entries.
#[derive(Clone)]
struct Edge {
    a: u32,
    b: u32,
    reason: LinkReason,
}

/// Groups entries, whose keys must differ, into places. The order of entries and decisions does not matter.
///
/// `issue_id` is called for each group that has no id, but has a position and a record that is not closed.
/// Without stored ids and decisions, [`crate::resolve_places`] is simpler.
///
/// ```
/// use place_domain::{Entry, PlaceId, Position, PositionOrigin, Record, Source, resolve};
/// let entries = [(Source::PET_TOUR, "솔숲 공원"), (Source::CULTURE_CSV, "솔숲공원")].map(|(source, name)| {
///     let position = Position::new(37.5931, 127.0181, PositionOrigin::Original);
///     Entry::new(Record { position, ..Record::new(source, "1", name) })
/// });
/// let resolution = resolve(&entries, &[], PlaceId::derived_from);
/// assert_eq!(resolution.groups.len(), 1);
/// ```
pub fn resolve<'a>(
    entries: impl IntoIterator<Item = &'a Entry>,
    decisions: &'a [Decision],
    issue_id: impl FnMut(&RecordKey) -> PlaceId,
) -> Resolution<'a> {
    resolve_with_model(Model::get_built_in(), entries, decisions, issue_id)
}

/// Resolves like [`resolve`], but scores the pairs with `model`.
pub fn resolve_with_model<'a>(
    model: &Model,
    entries: impl IntoIterator<Item = &'a Entry>,
    decisions: &'a [Decision],
    issue_id: impl FnMut(&RecordKey) -> PlaceId,
) -> Resolution<'a> {
    let mut entries: Vec<&Entry> = entries.into_iter().collect();
    entries.par_sort_unstable_by(|a, b| a.get_key().cmp(b.get_key()));
    let decisions = sort_decisions(decisions);

    let features: Vec<&MatchFeatures> = entries.iter().map(|entry| &entry.features).collect();
    let mut scored_pairs: Vec<(u32, u32, Evidence)> = blocking::find_candidate_pairs(&features)
        .into_par_iter()
        .map_init(|| Scorer::new(model), |scorer, (a, b)| (a, b, build_pair(&entries, a, b).build_evidence(scorer)))
        .filter(|(_, _, evidence)| evidence.verdict() != Verdict::Different)
        .collect();
    scored_pairs.par_sort_unstable_by_key(|&(a, b, evidence)| (evidence.compute_priority(), a, b));

    let mut components = UnionFind::new(entries.len());
    for &(a, b, _) in &scored_pairs {
        components.merge_sets(a, b);
    }
    for decision in &decisions {
        for pair in find_indexes(&entries, decision.kind.get_constrained_records()).windows(2) {
            components.merge_sets(pair[0], pair[1]);
        }
    }

    let mut builder = GroupBuilder::new(&entries, model);
    builder.join_all(&decisions, &scored_pairs);
    let (mut groups, group_indexes) = collect_groups(&entries, &mut builder, &mut components);
    let mut system_decisions: Vec<DecisionKind> =
        groups.iter().filter_map(legacy::find_merge_through_legacy_link).collect();
    let licence_splits = identity::assign_ids(&mut groups, issue_id);
    if system_decisions.is_empty() {
        system_decisions = licence_splits;
    }
    attach_decisions(&mut groups, &decisions, |key| {
        Some(group_indexes[*find_indexes(&entries, [key]).first()? as usize])
    });
    let review_pairs = review_pairs::collect_review_pairs(&entries, &groups, &group_indexes, &mut builder);
    Resolution { groups, review_pairs, system_decisions }
}

/// Returns the groups of an earlier [`resolve`] from the stored state of `entries`, without comparing any records.
/// `get_link` returns the stored link of a record. The links identify the groups that have no place.
pub fn restore_groups<'a>(
    entries: &'a [Entry],
    decisions: &'a [Decision],
    get_link: impl Fn(&RecordKey) -> Option<Link>,
) -> Vec<Group<'a>> {
    let mut entries: Vec<&Entry> = entries.iter().collect();
    entries.sort_unstable_by(|a, b| a.get_key().cmp(b.get_key()));
    let mut linked_sets = UnionFind::new(entries.len());
    for (index, entry) in (0_u32..).zip(&entries).filter(|(_, entry)| entry.previous_place_id.is_none()) {
        if let Some(link) = get_link(entry.get_key())
            && let [other_index] = find_indexes(&entries, [&link.to])[..]
        {
            linked_sets.merge_sets(index, other_index);
        }
    }
    let mut entries_by_group: FxHashMap<(Option<PlaceId>, Option<u32>), Vec<&Entry>> = FxHashMap::default();
    for (index, entry) in (0_u32..).zip(entries) {
        let root_index = entry.previous_place_id.is_none().then(|| linked_sets.find_root(index));
        entries_by_group.entry((entry.previous_place_id, root_index)).or_default().push(entry);
    }
    let restore_group = |entries: &[&'a Entry]| {
        let iter_ids = |&entry: &&'a Entry| entry.anchored_place_ids.iter().map(move |id| (*id, entry.get_key()));
        let mut ids: SmallVec<_, 1> = entries.iter().flat_map(iter_ids).collect();
        ids.sort_unstable();
        let members = entries.iter().map(|entry| Member { entry, link: get_link(entry.get_key()).map(Box::new) });
        Group { members: members.collect(), ids, decisions: Vec::new(), component_index: 0 }
    };
    let mut groups: Vec<Group> = entries_by_group.values().map(Vec::as_slice).map(restore_group).collect();
    groups.sort_unstable_by_key(|group| group.iter_keys().next());
    let group_indexes = index_groups_by_key(&groups);
    attach_decisions(&mut groups, &sort_decisions(decisions), |key| group_indexes.get(key).copied());
    groups
}

fn index_groups_by_key<'a>(groups: &[Group<'a>]) -> FxHashMap<&'a RecordKey, usize> {
    groups.iter().enumerate().flat_map(|(index, group)| group.iter_keys().map(move |key| (key, index))).collect()
}

fn build_pair<'a>(entries: &[&'a Entry], a: u32, b: u32) -> RecordPair<'a> {
    RecordPair::new([a, b].map(|index| entries[index as usize].as_subject()))
}

/// Returns `decisions`, oldest first.
fn sort_decisions(decisions: &[Decision]) -> Vec<&Decision> {
    let mut decisions: Vec<&Decision> = decisions.iter().collect();
    decisions.sort_unstable_by_key(|decision| (decision.created_at, decision.id));
    decisions
}

/// Returns the indexes of `keys` in the sorted `entries`, skipping keys that are absent.
fn find_indexes<'k>(entries: &[&Entry], keys: impl IntoIterator<Item = &'k RecordKey>) -> Vec<u32> {
    let find_index = |key| entries.binary_search_by(|entry| entry.get_key().cmp(key)).ok();
    keys.into_iter().filter_map(find_index).map(|index| index as u32).collect()
}

fn collect_groups<'a>(
    entries: &[&'a Entry],
    builder: &mut GroupBuilder<'a, '_>,
    components: &mut UnionFind,
) -> (Vec<Group<'a>>, Vec<usize>) {
    let mut links = builder.build_links();
    let mut groups: Vec<Group> = Vec::with_capacity(entries.len());
    let mut group_indexes = Vec::with_capacity(entries.len());
    for (index, entry) in (0..).zip(entries) {
        let root = builder.find_root(index);
        if root == index {
            let component_index = components.find_root(index) as usize;
            group_indexes.push(groups.len());
            groups.push(Group {
                members: SmallVec::new(),
                ids: SmallVec::new(),
                decisions: Vec::new(),
                component_index,
            });
        } else {
            group_indexes.push(group_indexes[root as usize]);
        }
        let link = if root == index { None } else { links.remove(&index) };
        groups[group_indexes[index as usize]].members.push(Member { entry, link });
    }
    (groups, group_indexes)
}

fn attach_decisions<'a>(
    groups: &mut [Group<'a>],
    decisions: &[&'a Decision],
    find_group_index: impl Fn(&RecordKey) -> Option<usize>,
) {
    if decisions.is_empty() {
        return;
    }
    let group_indexes_by_id: FxHashMap<PlaceId, usize> = groups
        .iter()
        .enumerate()
        .flat_map(|(index, group)| group.ids.iter().map(move |(id, _)| (*id, index)))
        .collect();
    for decision in decisions {
        let by_id = decision.kind.get_place_id().and_then(|id| group_indexes_by_id.get(&id).copied());
        for index in decision.kind.get_constrained_records().into_iter().filter_map(&find_group_index).chain(by_id) {
            if groups[index].decisions.last().is_none_or(|last| last.id != decision.id) {
                groups[index].decisions.push(decision);
            }
        }
    }
}
