//! A curator's merge of two places whose records the rules would not join.

use chrono::DateTime;
use place_domain::curation::{Decision, DecisionBuilder, DecisionKind};
use place_domain::{Entry, PlaceId, resolve};
use uuid::Uuid;

use crate::build_record;

/// Returns a listing and two open licences. The listing matches both, but the rules join it only to the nearer one.
fn build_entries() -> [Entry; 3] {
    [
        ("listing", "tour; 소담식당; -; 3"),
        ("licence-1", "food; 소담식당; 서울 성북구 감나무길 4; 0"),
        ("licence-2", "food; 소담식당; 서울 성북구 느티로 90; 140"),
    ]
    .map(|(id, line)| Entry::new(build_record(id, line)))
}

/// Returns the decision that merges the places of `listing` and `licence-2`.
fn build_merge(entries: &[Entry; 3]) -> DecisionKind {
    let resolution = resolve(entries, &[], PlaceId::derived_from);
    let builder = DecisionBuilder::new(&resolution.groups);
    builder.build_merge([entries[0].get_key(), entries[2].get_key()]).unwrap().complete_constraints(entries, &[])
}

/// Returns the record ids of each group, after the decisions of `kinds`, oldest first.
fn resolve_record_ids(entries: &[Entry], kinds: Vec<DecisionKind>) -> Vec<Vec<String>> {
    let build_decision = |(sequence, kind): (u32, DecisionKind)| Decision {
        id: Uuid::from_u128(sequence.into()),
        author: "curator".into(),
        created_at: DateTime::from_timestamp(sequence.into(), 0).unwrap(),
        kind,
    };
    let decisions: Vec<Decision> = (0_u32..).zip(kinds).map(build_decision).collect();
    let resolution = resolve(entries, &decisions, PlaceId::derived_from);
    resolution.groups.iter().map(|group| group.iter_keys().map(|key| key.id.clone()).collect()).collect()
}

#[test]
fn merge_keeps_all_records_of_both_places() {
    let entries = build_entries();
    assert_eq!(resolve_record_ids(&entries, Vec::new()), [vec!["listing", "licence-1"], vec!["licence-2"]]);
    assert_eq!(resolve_record_ids(&entries, vec![build_merge(&entries)]), [vec!["listing", "licence-1", "licence-2"]]);
}

#[test]
fn must_link_without_constraints_splits_existing_place() {
    let entries = build_entries();
    let must_link = DecisionKind::MustLink {
        a: entries[0].get_key().clone(),
        b: entries[2].get_key().clone(),
        fallback_keys: Default::default(),
        constraints: Default::default(),
    };
    assert_eq!(resolve_record_ids(&entries, vec![must_link]), [vec!["listing", "licence-2"], vec!["licence-1"]]);
}

#[test]
fn merge_keeps_other_records_together_after_referenced_record_is_detached() {
    let entries = build_entries();
    let detachment = DecisionKind::CannotLink {
        left_keys: vec![entries[0].get_key().clone()],
        right_keys: vec![entries[1].get_key().clone(), entries[2].get_key().clone()],
        constraints: Default::default(),
    };
    let record_ids = resolve_record_ids(&entries, vec![build_merge(&entries), detachment]);
    assert_eq!(record_ids, [vec!["listing"], vec!["licence-1", "licence-2"]]);
}
