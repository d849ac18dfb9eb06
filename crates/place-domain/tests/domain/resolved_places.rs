use chrono::NaiveDate;
use place_domain::{BusinessStatus, PlaceId, Record, Rule, UnresolvedReason, resolve_places};

use crate::build_record;

#[test]
fn matching_records_yield_one_place_with_id_values_and_member_keys() {
    let listing = build_record("1", "culture; 노을동물병원; 서울 성북구 느티로 5; 0");
    let licence = build_record("2", "vet; 노을동물의료센터; 서울 성북구 느티로 5; -; 025550106");
    let resolved = resolve_places([licence.clone(), listing.clone()]);

    let [place] = &resolved.places[..] else { panic!("expected one place: {resolved:?}") };
    assert_eq!(place.id, PlaceId::derived_from(&listing.key));
    assert_eq!(place.member_keys, [listing.key, licence.key]);
    assert_eq!(place.values.name, "노을동물병원");
    assert_eq!(place.values.tel.as_deref(), Some("02-555-0106"));
    assert!(resolved.review_pairs.is_empty());
    assert!(resolved.unresolved_records.is_empty());
}

#[test]
fn review_pair_references_both_places_and_records() {
    let records = [build_record("1", "tour; 별다방; -; 0"), build_record("2", "culture; 별다방 느티점; -; 160")];
    let resolved = resolve_places(records.clone());

    let [pair] = &resolved.review_pairs[..] else { panic!("expected one review pair: {resolved:?}") };
    assert_eq!(pair.place_ids, [Some(resolved.places[0].id), Some(resolved.places[1].id)]);
    assert_eq!(pair.record_keys, records.map(|record| record.key));
    assert_eq!(pair.evidence.rule, Rule::PossiblyMoved);
    assert_eq!(pair.reason.to_string(), "same name at another address: moved, or a namesake (160 m apart)");
}

#[test]
fn record_without_place_is_returned_with_reason() {
    let valid = build_record("1", "tour; 소담식당; 서울 성북구 느티로 5; 0");
    let cases = [
        (UnresolvedReason::MissingPosition, Record { position: None, ..valid.clone() }),
        (UnresolvedReason::Closed, Record { status: Some(BusinessStatus::Closed), ..valid.clone() }),
        (UnresolvedReason::Retracted, Record { withdrawn: true, retracted: true, ..valid }),
    ];
    for (expected_reason, record) in cases {
        let resolved = resolve_places([record.clone()]);
        let [unresolved] = &resolved.unresolved_records[..] else { panic!("expected one record: {resolved:?}") };
        assert_eq!(unresolved.reason, expected_reason);
        assert_eq!(unresolved.record, record);
        assert!(resolved.places.is_empty(), "{expected_reason:?}");
    }
}

#[test]
fn duplicate_key_uses_newest_then_first_record_and_returns_other() {
    let build_version = |name: &str, year: i32| Record {
        modified_at: NaiveDate::from_ymd_opt(year, 1, 1).map(Into::into),
        ..build_record("1", &format!("tour; {name}; -; 0"))
    };
    let cases = [("first is newer", 2025, 0), ("equal timestamps", 2024, 0), ("second is newer", 2023, 1)];
    for (case, first_year, expected_index) in cases {
        let records = [build_version("소담식당", first_year), build_version("산들국수", 2024)];
        let resolved = resolve_places(records.clone());

        let [place] = &resolved.places[..] else { panic!("{case}: expected one place: {resolved:?}") };
        let [duplicate] = &resolved.unresolved_records[..] else { panic!("{case}: expected one record: {resolved:?}") };
        assert_eq!(place.values.name, records[expected_index].name, "{case}");
        assert_eq!(duplicate.record, records[1 - expected_index], "{case}");
        assert_eq!(duplicate.reason, UnresolvedReason::DuplicateKey, "{case}");
    }
}
