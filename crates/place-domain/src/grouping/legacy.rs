//! The grouping rule that concerns only a registry that was adopted from the reference service.

use super::Group;
use crate::LinkReason;
use crate::curation::DecisionKind;

/// Returns a decision that separates the previous places of `group`, if a modified record would merge them through a
/// legacy link. Such a link applies even where the rules reject it.
pub fn find_merge_through_legacy_link(group: &Group<'_>) -> Option<DecisionKind> {
    let mut links = group.members.iter().filter_map(|member| member.link.as_deref());
    if !links.any(|link| matches!(link.reason, LinkReason::Legacy(_)))
        || !group.iter_entries().any(|entry| entry.is_modified)
    {
        return None;
    }
    let mut members: Vec<_> =
        group.iter_entries().filter_map(|entry| Some((entry.previous_place_id?, entry.get_key()))).collect();
    members.sort_unstable();
    let places = members.chunk_by(|a, b| a.0 == b.0).map(|place| place.iter().map(|(_, key)| (*key).clone()).collect());
    Some(places.collect::<Vec<_>>())
        .filter(|places| places.len() > 1)
        .map(|places| DecisionKind::ProvisionalCannotLink { places })
}
