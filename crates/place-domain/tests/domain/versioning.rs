//! Which version of a record wins, and which fields it replaces.

use chrono::{NaiveDate, NaiveDateTime};
use place_domain::versioning::{RecordFields, VersionedRecord};
use place_domain::{BusinessStatus, Record};
use proptest::prelude::*;

use crate::build_record;

fn build_time(year: i32) -> Option<NaiveDateTime> {
    NaiveDate::from_ymd_opt(year, 1, 1).map(Into::into)
}

fn build_version(line: &str, year: i32, edition_year: i32) -> VersionedRecord {
    let record = Record { modified_at: build_time(year), ..build_record("1", &format!("vet; {line}")) };
    VersionedRecord::new(record, RecordFields::all(), build_time(edition_year))
}

#[test]
fn equal_timestamps_are_ordered_by_edition() {
    let (older, newer) = (build_version("노을", 2020, 2024), build_version("새노을", 2020, 2026));
    assert_eq!(older.clone().merge_after(&newer).record.name, "새노을");
    assert_eq!(newer.merge_after(&older).record.name, "새노을");
}

#[test]
fn undated_version_replaces_no_dated_value() {
    let mut closed = build_version("노을", 2020, 2020);
    closed.record.status = Some(BusinessStatus::Closed);
    let undated = VersionedRecord::new(build_record("1", "vet; 새노을"), RecordFields::all(), None);
    assert_eq!(undated.merge_after(&closed).record, closed.record);
}

#[test]
fn withdrawal_is_reverted_only_by_newer_edition() {
    let mut stored = build_version("노을", 2020, 2021);
    stored.withdraw_in_edition(build_time(2024));
    assert!(build_version("노을", 2020, 2023).merge_after(&stored).record.withdrawn);
    assert!(!build_version("노을", 2020, 2025).merge_after(&stored).record.withdrawn);
}

#[test]
fn position_is_kept_unless_address_changes() {
    let located = build_version("노을; 서울 성북구 느티로 5; 0", 2020, 2020);
    let cases = [("서울특별시 성북구 느티로 5, 2층", located.record.position), ("부산 중구 갈매기로 1", None)];
    for (address, expected) in cases {
        let newer = build_version(&format!("노을; {address}"), 2024, 2024);
        assert_eq!(newer.clone().merge_after(&located).record.position, expected, "{address}");
        assert_eq!(located.clone().merge_after(&newer).record.position, expected, "{address}");
    }
}

#[test]
fn position_is_dropped_after_move_despite_version_without_address() {
    let versions = [("노을; 서울 성북구 느티로 5; 0", 2020), ("노을", 2022), ("노을; 부산 중구 갈매기로 1", 2024)]
        .map(|(line, year)| build_version(line, year, year));
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let arrivals = order.into_iter().map(|index| versions[index].clone());
        let merged = arrivals.reduce(|stored, arrival| arrival.merge_after(&stored)).unwrap();
        assert_eq!(merged.record.position, None, "{order:?}");
    }
}

proptest! {
    #![proptest_config(crate::build_seeded_config(500))]

    /// Each version is its timestamp's year, its phone, and whether its layout has a phone column.
    #[test]
    fn field_has_value_of_newest_version_that_supplies_it(
        rows in proptest::collection::vec((2020..2023, proptest::option::of(0..3_u8), any::<bool>()), 1..6)
            .prop_map(|rows| (2030..).zip(rows).collect::<Vec<_>>())
            .prop_shuffle(),
    ) {
        let versions = rows.iter().map(|&(edition_year, (year, phone, has_column))| {
            let mut version = build_version(&format!("노을 {edition_year}"), year, edition_year).record;
            version.tel = phone.filter(|_| has_column).map(|phone| phone.to_string());
            let fields = if has_column { RecordFields::all() } else { RecordFields::all() - RecordFields::TEL };
            VersionedRecord::new(version, fields, build_time(edition_year))
        });
        let merged = versions.reduce(|stored, arrival| arrival.merge_after(&stored)).unwrap().record;

        let mut oldest_first = rows.clone();
        oldest_first.sort_by_key(|(edition_year, (year, ..))| (*year, *edition_year));
        let expected_phone = oldest_first.iter().rfind(|(_, (.., has_column))| *has_column).and_then(|(_, (_, phone, _))| *phone);
        prop_assert_eq!(merged.name, format!("노을 {}", oldest_first.last().unwrap().0));
        prop_assert_eq!(merged.tel, expected_phone.map(|phone| phone.to_string()));
    }
}
