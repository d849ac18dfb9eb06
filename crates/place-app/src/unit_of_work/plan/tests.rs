//! Tests of the plan stage. Each record is built from one of `BUSINESSES`, so the expected places are known without the
//! resolver. All businesses are invented.

use std::collections::{BTreeMap, BTreeSet};

use place_domain::curation::{Constraints, Decision, DecisionKind};
use place_domain::{Entry, PlaceField, PlaceId, Position, PositionOrigin, Record, Source};
use place_ports::{AuditInfo, ChangeKind};
use proptest::collection::{btree_map, vec};
use proptest::prelude::{ProptestConfig, prop_assert, prop_assert_eq, proptest};
use proptest::test_runner::RngSeed;
use uuid::Uuid;

use super::in_memory_registry::InMemoryRegistry;
use crate::unit_of_work::outcome::CommitOutcome;

/// The name, road address, latitude and phone number of a business.
type Business = (&'static str, &'static str, f64, &'static str);

const SUSHI_BAR: Business = ("달빛초밥", "서울 성북구 느티로 5", 37.5, "02-555-0101");
/// Shares the blocking key of its address with `SUSHI_BAR`, but does not match it.
const NOODLE_BAR: Business = ("산들국수", "서울 성북구 느티로 5", 37.5, "02-555-0102");
const CLINIC: Business = ("햇살동물병원", "서울 성북구 솔숲로 1", 37.53, "02-555-0103");
/// Forms a review pair with `CLINIC`.
const NAMESAKE_CLINIC: Business = ("햇살동물병원", "서울 성북구 버들로 80", 37.56, "02-555-0103");
const BUSINESSES: [Business; 4] = [SUSHI_BAR, NOODLE_BAR, CLINIC, NAMESAKE_CLINIC];

const MERGE_DECISION_ID: Uuid = Uuid::from_u128(1);

/// Returns the only record of the catalogue `source_index`.
fn build_record(source_index: usize, (name, address, latitude, phone): Business) -> Record {
    let source: Source = format!("CATALOGUE_{source_index}").parse().unwrap();
    Record {
        address_road: Some(address.to_owned()),
        position: Position::new(latitude, 127.0, PositionOrigin::Original),
        tel: Some(phone.to_owned()),
        ..Record::new(source, "1", name)
    }
}

/// Commits a record that matches no stored one, and returns the id of its place.
fn create_place(registry: &mut InMemoryRegistry, source_index: usize, business: Business) -> PlaceId {
    let outcome = registry.upsert_records([build_record(source_index, business)]);
    assert_eq!(outcome.created_ids.len(), 1);
    outcome.created_ids[0]
}

fn get_place_id(registry: &InMemoryRegistry, source_index: usize) -> Option<PlaceId> {
    registry.records[&build_record(source_index, SUSHI_BAR).key].1.place
}

/// Commits a decision that merges the places of the records of catalogues 0 and 1.
fn merge_places(registry: &mut InMemoryRegistry) -> CommitOutcome {
    let [a, b] = [0, 1].map(|source_index| build_record(source_index, SUSHI_BAR).key);
    let kind = DecisionKind::MustLink { a, b, fallback_keys: Default::default(), constraints: Constraints::default() };
    let decision = Decision { id: MERGE_DECISION_ID, author: "curator".to_owned(), created_at: registry.now, kind };
    let mut working_set = registry.load_all_components();
    working_set.add_decision(decision, registry.places.keys().copied().collect());
    registry.commit_changes(working_set)
}

fn list_logged_changes(registry: &InMemoryRegistry) -> Vec<(PlaceId, ChangeKind)> {
    registry.last_log_entries.iter().map(|change| (change.place, change.kind)).collect()
}

#[test]
fn unmodified_working_set_yields_no_change() {
    let mut registry = InMemoryRegistry::default();
    registry.upsert_records(BUSINESSES.into_iter().enumerate().map(|(index, business)| build_record(index, business)));
    merge_places(&mut registry);

    let outcome = registry.commit_changes(registry.load_all_components());

    assert!(outcome.row_counts.is_empty(), "{:?}", outcome.row_counts);
    assert!(registry.last_log_entries.is_empty());
}

#[test]
fn record_without_position_is_stored_without_place() {
    let mut registry = InMemoryRegistry::default();

    let outcome = registry.upsert_records([Record { position: None, ..build_record(0, SUSHI_BAR) }]);

    assert_eq!(get_place_id(&registry, 0), None);
    assert_eq!((outcome.new_unlocated_count, outcome.place_count_delta), (1, 0));
    assert!(registry.last_log_entries.is_empty());
}

#[test]
fn new_duplicate_joins_existing_id() {
    let mut registry = InMemoryRegistry::default();
    let id = create_place(&mut registry, 0, SUSHI_BAR);

    let outcome = registry.upsert_records([build_record(1, SUSHI_BAR)]);

    assert_eq!(get_place_id(&registry, 1), Some(id));
    assert_eq!((outcome.place_count_delta, outcome.merged_count_delta), (0, 1));
    assert!(outcome.created_ids.is_empty());
}

#[test]
fn candidate_that_does_not_match_is_not_written() {
    let mut registry = InMemoryRegistry::default();
    create_place(&mut registry, 0, SUSHI_BAR);

    let outcome = registry.upsert_records([build_record(1, NOODLE_BAR)]);

    let new_id = get_place_id(&registry, 1).unwrap();
    assert_eq!(outcome.assignments, [(build_record(1, NOODLE_BAR).key, Some(new_id))]);
    assert_eq!(list_logged_changes(&registry), [(new_id, ChangeKind::Created)]);
}

#[test]
fn changed_name_logs_field_and_advances_updated_at() {
    let mut registry = InMemoryRegistry::default();
    let id = create_place(&mut registry, 0, SUSHI_BAR);

    registry.upsert_records([Record { name: "별빛초밥".to_owned(), ..build_record(0, SUSHI_BAR) }]);

    assert_eq!(list_logged_changes(&registry), [(id, ChangeKind::Updated)]);
    assert!(registry.last_log_entries[0].fields.contains(&PlaceField::Name));
    assert_eq!(registry.places[&id].place.name, "별빛초밥");
    assert_eq!(registry.places[&id].updated_at, registry.now);
}

#[test]
fn merge_retires_younger_id_and_removes_review_pair() {
    let mut registry = InMemoryRegistry::default();
    // The older place belongs to the record that sorts last, so that key order cannot explain the result.
    let older_id = create_place(&mut registry, 1, CLINIC);
    let younger_id = create_place(&mut registry, 0, NAMESAKE_CLINIC);
    assert_eq!(registry.review_pairs.len(), 1);

    let outcome = merge_places(&mut registry);

    assert_eq!(outcome.retired_ids, [(younger_id, older_id)]);
    assert_eq!([get_place_id(&registry, 0), get_place_id(&registry, 1)], [Some(older_id); 2]);
    assert_eq!(list_logged_changes(&registry), [(younger_id, ChangeKind::Retired), (older_id, ChangeKind::Updated)]);
    assert!(registry.review_pairs.is_empty());
}

#[test]
fn undone_merge_restores_retired_id() {
    let mut registry = InMemoryRegistry::default();
    let ids = [create_place(&mut registry, 0, SUSHI_BAR), create_place(&mut registry, 1, CLINIC)];
    merge_places(&mut registry);

    let mut working_set = registry.load_all_components();
    working_set.undo_decision(MERGE_DECISION_ID, AuditInfo { author: "curator".to_owned(), at: registry.now });
    registry.commit_changes(working_set);

    assert_eq!([get_place_id(&registry, 0), get_place_id(&registry, 1)], ids.map(Some));
    assert_eq!(list_logged_changes(&registry), [(ids[0], ChangeKind::Updated), (ids[1], ChangeKind::Restored)]);
    assert!(registry.retired_ids.is_empty());
    assert!(registry.decisions[&MERGE_DECISION_ID].undone.is_some());
}

/// Commits a clinic's licence, and the record of catalogue 0 without a position. Returns the id of the licence's place.
fn create_unlocated_review_pair(registry: &mut InMemoryRegistry) -> PlaceId {
    let licence = Record { key: Record::new(Source::MOIS_VET, "1", "").key, ..build_record(1, CLINIC) };
    let id = registry.upsert_records([licence]).created_ids[0];
    registry.upsert_records([Record { position: None, ..build_record(0, NAMESAKE_CLINIC) }]);
    id
}

/// Returns the sorted place ids of each review pair.
fn list_review_pair_places(registry: &InMemoryRegistry) -> Vec<[Option<PlaceId>; 2]> {
    let places = registry.review_pairs.values().map(|pair| pair.places);
    places.map(|[a, b]| [a.min(b), a.max(b)]).collect()
}

#[test]
fn review_pair_of_unlocated_record_gains_place_id_with_position() {
    let mut registry = InMemoryRegistry::default();
    let id = create_unlocated_review_pair(&mut registry);
    assert_eq!(list_review_pair_places(&registry), [[None, Some(id)]]);
    assert!(registry.commit_changes(registry.load_all_components()).row_counts.is_empty());

    let new_id = create_place(&mut registry, 0, NAMESAKE_CLINIC);

    assert_eq!(list_review_pair_places(&registry), [[Some(id), Some(new_id)]]);
}

#[test]
fn review_pair_of_unlocated_record_is_removed_when_record_is_withdrawn() {
    let mut registry = InMemoryRegistry::default();
    create_unlocated_review_pair(&mut registry);

    registry.upsert_records([Record { position: None, withdrawn: true, ..build_record(0, NAMESAKE_CLINIC) }]);

    assert!(registry.review_pairs.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each batch maps a catalogue to the business that its record now describes, so places merge and split.
    #[test]
    fn random_batches_yield_one_place_per_business(
        batches in vec(btree_map(0..8_usize, 0..BUSINESSES.len(), 1..4), 1..12),
    ) {
        let mut registry = InMemoryRegistry::default();
        let mut business_indexes: BTreeMap<usize, usize> = BTreeMap::new();
        let mut issued_ids: BTreeSet<PlaceId> = BTreeSet::new();
        for batch in batches {
            let previous_places = registry.places.clone();
            let records = batch.iter().map(|(source_index, index)| build_record(*source_index, BUSINESSES[*index]));
            let outcome = registry.upsert_records(records);
            business_indexes.extend(batch);
            issued_ids.extend(outcome.created_ids);

            // Each record is in the place of its business, and no other place exists.
            for (source_index, business_index) in &business_indexes {
                let place = &registry.places[&get_place_id(&registry, *source_index).unwrap()].place;
                let (name, _, latitude, _) = BUSINESSES[*business_index];
                prop_assert_eq!(place.name.as_str(), name);
                prop_assert_eq!(Some(place.position), Position::new(latitude, 127.0, PositionOrigin::Original));
            }
            prop_assert_eq!(registry.places.len(), business_indexes.values().collect::<BTreeSet<_>>().len());

            // Each issued id is either live, or retired in favour of an older live id.
            prop_assert_eq!(issued_ids.len(), registry.places.len() + registry.retired_ids.len());
            for id in issued_ids.iter().filter(|id| !registry.places.contains_key(*id)) {
                let successor = registry.retired_ids[id].successor;
                prop_assert!(successor < *id && registry.places.contains_key(&successor));
            }

            // Each new or changed place has a log entry and the time of this commit.
            for (id, stored) in &registry.places {
                if previous_places.get(id).is_none_or(|previous| previous.place != stored.place) {
                    prop_assert!(registry.last_log_entries.iter().any(|change| change.place == *id));
                    prop_assert_eq!(stored.updated_at, registry.now);
                }
            }

            let expected_keys = registry.records.values().flat_map(|(record, assignment)| {
                Entry::new(record.clone()).compute_blocking_keys().map(move |key| (key, assignment.component_id))
            });
            let expected_keys: BTreeSet<_> = expected_keys.collect();
            prop_assert_eq!(&registry.blocking_keys, &expected_keys);

            let row_counts = registry.commit_changes(registry.load_all_components()).row_counts;
            prop_assert!(row_counts.is_empty(), "planning again changed {:?}", row_counts);
        }
    }
}
