use place_domain::Verdict::Review;
use place_domain::place_matcher::compare;
use place_domain::{Entry, PlaceId, Record, resolve};

use crate::{build_record, resolve_place_values};

#[test]
fn park_group_includes_three_sources_and_excludes_campsite() {
    let lines = [
        "tour; 솔숲생태공원; 서울 성북구 솔숲로 1; 0; -; VE03",
        "camp; 솔숲생태공원; 서울 성북구 솔숲로 1; 30",
        "culture; 솔숲 생태공원; 서울 성북구 솔숲로 1; 10; -; 여행지",
        "TOUR_API; 솔숲생태공원 캠핑장; 서울 성북구 솔숲로 1; 40; -; AC05",
    ];
    let sizes: Vec<usize> = resolve_place_values(lines.map(|line| build_record("1", line)))
        .iter()
        .map(|place| place.sources.len())
        .collect();
    assert_eq!(sizes, [3, 1]);
}

#[test]
fn record_between_two_licences_joins_neither() {
    let lines = [
        "food; 소담식당; 서울 성북구 감나무길 4; 0",
        "tour; 소담식당; -; 45",
        "food; 소담식당; 서울 성북구 느티로 90; 90",
    ];
    let entries: Vec<Entry> =
        (0..).zip(lines).map(|(id, line)| Entry::new(build_record(&format!("{id}"), line))).collect();
    let resolution = resolve(&entries, &[], PlaceId::derived_from);
    assert_eq!((resolution.groups.len(), resolution.review_pairs.len()), (3, 3));
}

#[test]
fn oversized_block_merges_only_duplicates() {
    let name = |number: u32| {
        [number % 97, number / 97].map(|n| char::from_u32(0xac00 + n * 113).unwrap()).iter().collect::<String>()
    };
    type LineGenerator<'a> = &'a dyn Fn(u32) -> String;
    let cases: [(usize, LineGenerator); 4] = [
        (300, &|n| format!("food; 소담식당; 서울 성북구 감나무{n}길 4; {}", n * 400)),
        (300, &|n| format!("food; {}국수; 서울 성북구 감나무길 4; 0", name(n))),
        (300, &|n| format!("food; {}국수; 서울 성북구 감나무{n}길 4; {n}; 02-555-0100", name(n))),
        (1, &|_| "food; 소담식당; 서울 성북구 감나무길 4; 0".to_owned()),
    ];
    for (expected, line) in cases {
        let records: Vec<Record> = (0..300).map(|n| build_record(&n.to_string(), &line(n))).collect();
        assert_eq!(resolve_place_values(records).len(), expected, "{}", line(0));
    }
}

#[test]
fn same_road_address_needs_review_when_lots_and_positions_differ() {
    let build_clinic = |id, metres, lot: &str| Record {
        address_jibun: Some(lot.into()),
        ..build_record(id, &format!("culture; 노을동물병원; 서울 성북구 느티로 5; {metres}"))
    };
    assert_eq!(
        compare(&build_clinic("1", 0, "서울 성북구 솔골동 1"), &build_clinic("2", 2600, "서울 성북구 버들동 9"))
            .verdict(),
        Review
    );
}
