//! Selects the review pairs that curators see.

use rustc_hash::FxHashSet;

use super::group_builder::GroupBuilder;
use super::{Edge, Entry, Group, LinkReason, ReviewPair};
use crate::{Evidence, Rule};

/// Returns at most one review pair per two groups, plus the legacy links that the rules reject.
pub fn collect_review_pairs<'a>(
    entries: &[&'a Entry],
    groups: &[Group<'a>],
    group_indexes: &[usize],
    builder: &mut GroupBuilder<'a, '_>,
) -> Vec<ReviewPair<'a>> {
    let groups_with_open_licence: FxHashSet<usize> = if builder.review_edges.is_empty() {
        FxHashSet::default()
    } else {
        let is_open_licence = |entry: &Entry| entry.features.is_licence && entry.features.is_listed_and_open;
        entries.iter().zip(group_indexes).filter(|(entry, _)| is_open_licence(entry)).map(|(_, group)| *group).collect()
    };
    let mut seen_group_pairs = FxHashSet::default();
    let mut review_pairs = Vec::new();
    for Edge { a, b, reason } in std::mem::take(&mut builder.review_edges) {
        let pair = [a, b].map(|index| group_indexes[index as usize]);
        let needs_review = match reason {
            // Two placeholder records are copies of one row, so the rules have no evidence to compare.
            LinkReason::Legacy(_) => {
                [a, b].iter().any(|index| entries[*index as usize].get_record().get_details().is_legacy.is_none())
            }
            // This weak rule is relevant only if exactly one of the two groups has an open licence.
            LinkReason::Matched(Evidence { rule: Rule::LicenceElsewhere, .. })
                if groups_with_open_licence.contains(&pair[0]) == groups_with_open_licence.contains(&pair[1]) =>
            {
                false
            }
            _ => builder.can_review(a, b) && seen_group_pairs.insert((pair[0].min(pair[1]), pair[0].max(pair[1]))),
        };
        if needs_review && can_be_reviewed(pair.map(|index| &groups[index])) {
            review_pairs.push(ReviewPair {
                records: [a, b].map(|index| entries[index as usize].get_record()),
                group_indexes: pair,
                reason,
            });
        }
    }
    review_pairs
}

/// Returns whether merging `groups` would change a place: one has a place, and the other lacks at most a position.
fn can_be_reviewed(groups: [&Group<'_>; 2]) -> bool {
    groups.iter().any(|group| group.get_live_id().is_some())
        && groups.iter().all(|group| group.get_live_id().is_some() || group.is_unlocated())
}
