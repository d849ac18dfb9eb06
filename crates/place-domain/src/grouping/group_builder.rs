//! Joins pairs in one total order: curators' decisions, then the matches from the strongest down.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::union_find::UnionFind;
use super::{Edge, Entry, Link, LinkReason, build_pair, find_indexes};
use crate::curation::{Decision, DecisionKind};
use crate::place_matcher::model::{Model, Scorer};
use crate::{Evidence, RecordKey, Rule, Verdict};

/// Maximum number of representative records per group in a conflict check. Limits one check to 16 × 16 comparisons.
const MAX_REPRESENTATIVES: usize = 16;

/// A match is ambiguous if its record also matches a distinct place, with at most this multiple of its chance of error.
const AMBIGUITY_FACTOR: u16 = 3;

/// The other record and the score of each match of a record.
type MatchesByRecord = FxHashMap<u32, SmallVec<(u32, u16), 2>>;
type Indexes = SmallVec<u32, 4>;

/// One side of a cannot-link constraint. Groups on different sides of one constraint are never joined.
#[derive(Clone, Copy)]
struct CannotLinkSide {
    decision_index: usize,
    /// No curator has compared the sides, so a match between them goes to review.
    is_provisional: bool,
    side_index: usize,
}

/// Builds groups from decisions and scored pairs. Records are identified by their index in `entries`.
pub struct GroupBuilder<'a, 's> {
    entries: &'s [&'a Entry],
    scorer: Scorer<'s>,
    groups: UnionFind,
    /// The records that conflict checks compare, by root index. Only groups of two or more have an entry.
    representatives: FxHashMap<u32, Indexes>,
    /// The cannot-link constraints on each group, by root index.
    cannot_link_constraints: FxHashMap<u32, Vec<CannotLinkSide>>,
    /// Records that a reissue has replaced. Their addresses may be the business's former ones.
    superseded_indexes: FxHashSet<u32>,
    accepted_edges: Vec<Edge>,
    pub review_edges: Vec<Edge>,
}

fn index_inconclusive_matches(pairs: &[(u32, u32, Evidence)]) -> MatchesByRecord {
    let mut matches = MatchesByRecord::default();
    for &(a, b, evidence) in pairs.iter().filter(|pair| pair.2.verdict() == Verdict::Same && !pair.2.is_conclusive()) {
        matches.entry(a).or_default().push((b, evidence.score_permille));
        matches.entry(b).or_default().push((a, evidence.score_permille));
    }
    matches
}

impl<'a, 's> GroupBuilder<'a, 's> {
    pub fn new(entries: &'s [&'a Entry], model: &'s Model) -> Self {
        Self {
            entries,
            scorer: Scorer::new(model),
            groups: UnionFind::new(entries.len()),
            representatives: FxHashMap::default(),
            cannot_link_constraints: FxHashMap::default(),
            superseded_indexes: FxHashSet::default(),
            accepted_edges: Vec::new(),
            review_edges: Vec::new(),
        }
    }

    /// Builds the groups. `decisions` must be sorted oldest first, and `scored_pairs` strongest first.
    pub fn join_all(&mut self, decisions: &[&'a Decision], scored_pairs: &[(u32, u32, Evidence)]) {
        let is_retracted = |index: &u32| self.entries[*index as usize].get_record().retracted;
        let (retracted_pairs, pairs): (Vec<_>, Vec<_>) =
            scored_pairs.iter().partition(|(a, b, _)| is_retracted(a) || is_retracted(b));
        let matches = self.index_matches(decisions, &pairs);
        for (decision_index, decision) in decisions.iter().enumerate().rev() {
            self.apply_decision(decision_index, decision, &matches);
        }
        self.join_matches(&pairs);
        for decision in decisions {
            if let DecisionKind::LegacyLink { a, b } = &decision.kind
                && let [a, b] = find_indexes(self.entries, [a, b])[..]
            {
                let edge = Edge { a, b, reason: LinkReason::Legacy(self.build_evidence(a, b)) };
                if self.can_join(a, b) {
                    self.join_groups(edge.clone());
                    self.review_edges.push(edge);
                }
            }
        }
        for decision in decisions {
            if let DecisionKind::LicenceSplit { licence, listing } = &decision.kind
                && let [a, b] = find_indexes(self.entries, [listing, licence])[..]
            {
                self.review_edges.push(Edge { a, b, reason: LinkReason::LicenceSplit(self.build_evidence(a, b)) });
            }
        }
        self.attach_retracted(&retracted_pairs);
        let entries = self.entries;
        self.review_edges
            .retain(|edge| [edge.a, edge.b].iter().all(|index| !entries[*index as usize].get_record().retracted));
    }

    /// Returns the *same* pairs by their first record, if a decision may need them.
    fn index_matches(&self, decisions: &[&Decision], pairs: &[(u32, u32, Evidence)]) -> Vec<(u32, u32, Evidence)> {
        let pairs = if decisions.is_empty() { &[] } else { pairs };
        let mut matches: Vec<_> = pairs.iter().copied().filter(|pair| pair.2.verdict() == Verdict::Same).collect();
        matches.sort_by_key(|(a, ..)| *a);
        matches
    }

    /// Adds each retracted record to a matching group so that its ids resolve there, without linking two groups of
    /// other records.
    fn attach_retracted(&mut self, pairs: &[(u32, u32, Evidence)]) {
        if pairs.is_empty() {
            return;
        }
        let entries = (0..).zip(self.entries).filter(|(_, entry)| !entry.get_record().retracted);
        let mut unretracted_groups: FxHashSet<u32> = entries.map(|(index, _)| self.groups.find_root(index)).collect();
        for &(a, b, evidence) in pairs.iter().filter(|pair| pair.2.verdict() == Verdict::Same) {
            let has_unretracted = [a, b].map(|index| unretracted_groups.contains(&self.groups.find_root(index)));
            let is_strong = evidence.is_conclusive();
            if has_unretracted != [true; 2] && self.can_join(a, b) && (is_strong || !self.are_distinct(a, b)) {
                self.join_groups(Edge { a, b, reason: LinkReason::Matched(evidence) });
                unretracted_groups.extend(has_unretracted.contains(&true).then(|| self.groups.find_root(a)));
            }
        }
    }

    fn apply_decision(&mut self, decision_index: usize, decision: &'a Decision, matches: &[(u32, u32, Evidence)]) {
        match &decision.kind {
            DecisionKind::MustLink { a, b, fallback_keys, .. } => {
                let [left, right] = [(a, &fallback_keys[0]), (b, &fallback_keys[1])]
                    .map(|(named, others)| find_indexes(self.entries, [named].into_iter().chain(others)));
                for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (*a, *b))) {
                    if self.can_join(a, b) {
                        self.join_groups(Edge {
                            a,
                            b,
                            reason: LinkReason::Decided { author: decision.author.clone() },
                        });
                    }
                    if self.groups.find_root(a) == self.groups.find_root(b) {
                        break;
                    }
                }
            }
            DecisionKind::CannotLink { left_keys: left, right_keys: right, .. } => {
                let [left_roots, right_roots] = [left, right].map(|keys| self.find_roots(keys));
                // If the sides share a group, a later decision has joined them and overrides this one.
                if left_roots.is_disjoint(&right_roots) {
                    self.add_cannot_link(decision_index, false, [left, right]);
                }
            }
            DecisionKind::ProvisionalCannotLink { places } => self.add_cannot_link(decision_index, true, places),
            _ => {}
        }
        if let Some(constraints) = decision.kind.get_constraints() {
            constraints.must_link_sets.iter().for_each(|keys| self.apply_must_link(decision, keys, matches));
            self.add_cannot_link(decision_index, true, &constraints.cannot_link_sets);
        }
    }

    fn find_roots(&mut self, keys: &[RecordKey]) -> FxHashSet<u32> {
        find_indexes(self.entries, keys).into_iter().map(|index| self.groups.find_root(index)).collect()
    }

    fn add_cannot_link<'k>(
        &mut self,
        decision_index: usize,
        is_provisional: bool,
        sides: impl IntoIterator<Item = &'k Vec<RecordKey>>,
    ) {
        for (side_index, keys) in sides.into_iter().enumerate() {
            for root in self.find_roots(keys) {
                self.cannot_link_constraints.entry(root).or_default().push(CannotLinkSide {
                    decision_index,
                    is_provisional,
                    side_index,
                });
            }
        }
    }

    /// Joins the records of `keys`, as far as later decisions allow. Applies `matches` first, to keep their link
    /// reasons.
    fn apply_must_link(&mut self, decision: &'a Decision, keys: &[RecordKey], matches: &[(u32, u32, Evidence)]) {
        let mut indexes = find_indexes(self.entries, keys);
        indexes.sort_unstable();
        let get_matches = |index: &u32| {
            &matches[matches.partition_point(|pair| pair.0 < *index)..matches.partition_point(|pair| pair.0 <= *index)]
        };
        let mut inner_matches: Vec<_> =
            indexes.iter().flat_map(get_matches).filter(|pair| indexes.binary_search(&pair.1).is_ok()).collect();
        inner_matches.sort_by_key(|pair| pair.2.compute_priority());
        for &(a, b, evidence) in inner_matches {
            if self.can_join(a, b) {
                self.join_groups(Edge { a, b, reason: LinkReason::Matched(evidence) });
            }
        }
        let mut representatives: Vec<u32> = Vec::new();
        for b in indexes {
            let is_compatible = |a: &u32| self.groups.find_root(*a) == self.groups.find_root(b) || self.can_join(*a, b);
            match representatives.iter().copied().find(is_compatible) {
                Some(a) if self.can_join(a, b) => {
                    self.join_groups(Edge { a, b, reason: LinkReason::Retained { author: decision.author.clone() } })
                }
                Some(_) => {}
                None => representatives.push(b),
            }
        }
    }

    fn join_matches(&mut self, pairs: &[(u32, u32, Evidence)]) {
        let matches_by_record = index_inconclusive_matches(pairs);
        for &(a, b, evidence) in pairs {
            let is_weak = !evidence.is_conclusive()
                || (evidence.rule != Rule::Reissued && [a, b].iter().any(|end| self.superseded_indexes.contains(end)));
            if evidence.rule == Rule::Reissued {
                self.mark_superseded_record(a, b);
            }
            if !self.can_review(a, b) {
                continue;
            }
            if evidence.verdict() == Verdict::Review {
                self.review_edges.push(Edge { a, b, reason: LinkReason::Matched(evidence) });
            } else if !self.can_join(a, b) {
                self.review_edges.push(Edge { a, b, reason: LinkReason::BlockedByDecision(evidence) });
            } else if is_weak
                && (self.are_distinct(a, b)
                    || self.is_ambiguous_match(a, b, evidence, &matches_by_record)
                    || self.is_ambiguous_match(b, a, evidence, &matches_by_record))
            {
                self.review_edges.push(Edge { a, b, reason: LinkReason::TransitiveConflict(evidence) });
            } else {
                self.join_groups(Edge { a, b, reason: LinkReason::Matched(evidence) });
            }
        }
    }

    fn mark_superseded_record(&mut self, a: u32, b: u32) {
        let get_recency = |index: u32| {
            let record = self.entries[index as usize].get_record();
            (!record.withdrawn, record.get_source_timestamp())
        };
        if get_recency(a) != get_recency(b) {
            self.superseded_indexes.insert(if get_recency(a) < get_recency(b) { a } else { b });
        }
    }

    /// Returns whether `index` also matches a group that is distinct from `chosen`, so that pair order would decide the
    /// join.
    fn is_ambiguous_match(&mut self, index: u32, chosen: u32, evidence: Evidence, matches: &MatchesByRecord) -> bool {
        let others = matches.get(&index).into_iter().flatten().take(MAX_REPRESENTATIVES);
        let max_error = AMBIGUITY_FACTOR * (1001 - evidence.score_permille);
        let mut rivals = others.filter(|(_, score)| 1001 - score <= max_error);
        rivals.any(|&(other_candidate, _)| {
            self.can_join(index, other_candidate)
                && self.groups.find_root(other_candidate) != self.groups.find_root(chosen)
                && self.are_distinct(chosen, other_candidate)
                && !self.are_distinct(index, other_candidate)
        })
    }

    /// Returns whether `a` and `b` are in two groups that no constraint separates.
    fn can_join(&mut self, a: u32, b: u32) -> bool {
        self.are_unconstrained(a, b, |_| true)
    }

    /// Returns whether `a` and `b` are in two groups that no curator has separated.
    pub fn can_review(&mut self, a: u32, b: u32) -> bool {
        self.are_unconstrained(a, b, |side| !side.is_provisional)
    }

    fn are_unconstrained(&mut self, a: u32, b: u32, is_relevant: impl Fn(&CannotLinkSide) -> bool) -> bool {
        let (a, b) = (self.groups.find_root(a), self.groups.find_root(b));
        let is_opposite = |left: &CannotLinkSide, right: &CannotLinkSide| {
            (left.decision_index, left.is_provisional) == (right.decision_index, right.is_provisional)
                && left.side_index != right.side_index
        };
        let are_opposed = |(left, right): (&Vec<CannotLinkSide>, &Vec<CannotLinkSide>)| {
            left.iter().any(|side| is_relevant(side) && right.iter().any(|other| is_opposite(side, other)))
        };
        a != b
            && !self.cannot_link_constraints.get(&a).zip(self.cannot_link_constraints.get(&b)).is_some_and(are_opposed)
    }

    fn are_distinct(&mut self, a: u32, b: u32) -> bool {
        let [left, right] = [a, b].map(|index| {
            let root = self.groups.find_root(index);
            let mut representatives =
                self.representatives.get(&root).cloned().unwrap_or_else(|| SmallVec::from([root]));
            representatives
                .retain(|representative| *representative == index || !self.superseded_indexes.contains(representative));
            representatives
        });
        left.iter().any(|a| right.iter().any(|b| build_pair(self.entries, *a, *b).is_distinct(&self.scorer)))
    }

    fn join_groups(&mut self, edge: Edge) {
        let roots = [self.groups.find_root(edge.a), self.groups.find_root(edge.b)];
        let root = roots[0].min(roots[1]);
        self.groups.merge_sets(edge.a, edge.b);
        let mut representatives: Indexes = roots
            .iter()
            .flat_map(|root| self.representatives.remove(root).unwrap_or_else(|| SmallVec::from([*root])))
            .collect();
        if representatives.len() > MAX_REPRESENTATIVES {
            let is_open_licence = |entry: &Entry| entry.features.is_licence && entry.features.is_listed_and_open;
            representatives.sort_unstable_by_key(|index| (!is_open_licence(self.entries[*index as usize]), *index));
            representatives.truncate(MAX_REPRESENTATIVES);
        }
        self.representatives.insert(root, representatives);
        if let Some(sides) = self.cannot_link_constraints.remove(&roots[0].max(roots[1])) {
            self.cannot_link_constraints.entry(root).or_default().extend(sides);
        }
        self.accepted_edges.push(edge);
    }

    fn build_evidence(&self, a: u32, b: u32) -> Evidence {
        build_pair(self.entries, a, b).build_evidence(&self.scorer)
    }

    pub fn find_root(&mut self, index: u32) -> u32 {
        self.groups.find_root(index)
    }

    /// Returns each member's link towards its group's root. `accepted_edges` form one spanning tree per group.
    pub fn build_links(&mut self) -> FxHashMap<u32, Box<Link>> {
        let mut directed_edges: Vec<(u32, u32, usize)> = self
            .accepted_edges
            .iter()
            .enumerate()
            .flat_map(|(edge_index, edge)| [(edge.a, edge.b, edge_index), (edge.b, edge.a, edge_index)])
            .collect();
        directed_edges.sort_unstable();
        let mut links = FxHashMap::with_capacity_and_hasher(self.accepted_edges.len(), Default::default());
        let mut stack: Vec<(u32, u32)> = self.representatives.keys().map(|root| (*root, *root)).collect();
        while let Some((from, parent)) = stack.pop() {
            let outgoing_edges = directed_edges[directed_edges.partition_point(|end| end.0 < from)..]
                .iter()
                .take_while(|end| end.0 == from);
            for &(_, to, edge_index) in outgoing_edges.filter(|end| end.1 != parent) {
                links.insert(
                    to,
                    Box::new(Link {
                        to: self.entries[from as usize].get_key().clone(),
                        reason: self.accepted_edges[edge_index].reason.clone(),
                    }),
                );
                stack.push((to, from));
            }
        }
        links
    }
}
