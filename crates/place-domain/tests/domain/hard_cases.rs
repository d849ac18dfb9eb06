//! Pairs and points that have caused wrong merges. The lines are in the format of `build_record`.

use place_domain::Verdict::{self, *};
use place_domain::place_matcher::compare;
use place_domain::{Position, PositionOrigin, Record};

use crate::{build_record, resolve_place_values};

const NOT_SAME: &[Verdict] = &[Review, Different];

#[test]
fn hard_pair_gets_one_of_its_allowed_verdicts() {
    let cases: &[(&str, &[Verdict], &str, &str)] = &[
        (
            "twins with an operator's phone",
            NOT_SAME,
            "LOTS; 버들역 환승주차장; 성북구 버들로 10; 0; 555-0120",
            "LOTS; 버들역 환승주차장; 성북구 느티길 7; 70; 555-0120",
        ),
        (
            "sides in brackets",
            &[Different],
            "LOTS; 버들광장(동편); 성북구 버들로 10; 0",
            "LOTS; 버들광장(서편); 성북구 버들로 10; 0",
        ),
        (
            "types in brackets",
            &[Different],
            "LOTS; 버들못(노상); 성북구 버들로 10; 0",
            "LOTS; 버들못(노외); 성북구 버들로 10; 0",
        ),
        (
            "city as the name",
            &[Different],
            "LOTS; 서울유료주차장; 성북구 버들로 10; 0; 555-0120",
            "LOTS; 버들유료주차장; 성북구 느티길 7; 80; 555-0120",
        ),
        (
            "generic name in one 동",
            &[Different],
            "PARKS; 소공원; 성북구 솔골동; 0",
            "PARKS; 소공원; 성북구 솔골동; 2000",
        ),
        (
            "one road in two towns",
            NOT_SAME,
            "HALLS; 늘봄회관; 안성시 공도읍 버들길 7; -; 555-0123",
            "HALLS; 늘봄회관; 안성시 원곡면 버들길 7; -; 555-0124",
        ),
        (
            "masked numbers",
            NOT_SAME,
            "tour; 소담식당; 성북구 버들로 **, *층; 0",
            "food; 소담식당; 성북구 버들로 **, *층; 900",
        ),
        (
            "tenant and mall",
            NOT_SAME,
            "tour; 솔빛화장품 달빛아울렛 느티점; 성북구 느티로 5; 0",
            "culture; 달빛아울렛 느티점; 성북구 느티로 5; 0",
        ),
        (
            "car park named after its park",
            &[Different],
            "CITY_PARKING; 솔숲공원; 성북구 느티로 5; 0",
            "tour; 솔숲공원; 성북구 느티로 5; 0",
        ),
        (
            "two levels of school",
            &[Different],
            "SCHOOLS; 버들중학교; 성북구 느티로 5; 0",
            "tour; 버들고등학교; 성북구 느티로 5; 0",
        ),
        (
            "girls' school",
            &[Different],
            "SCHOOLS; 버들고등학교; 성북구 느티로 5; 0",
            "SCHOOLS; 버들여자고등학교; 성북구 느티로 5; 0",
        ),
        (
            "longer branch in one source",
            NOT_SAME,
            "SHOPS; 달빛커피느티병동점; 성북구 느티로 5; 0",
            "SHOPS; 달빛커피느티점; 성북구 느티로 5; 0",
        ),
        (
            "alias in one source",
            NOT_SAME,
            "tour; 느티문시장; 성북구 느티로 5; 0",
            "tour; 버들문(느티문) 수입상가; 성북구 느티로 5; 0",
        ),
        (
            "two open licences",
            NOT_SAME,
            "food; 소담식당; 성북구 느티로 5; 0",
            "food; 소담식당 본점; 성북구 느티로 5; 0",
        ),
        ("point outside the district", NOT_SAME, "tour; 소담식당; 부산 중구 느티로 5; 0", "food; 소담식당; -; 0"),
        (
            "same building, far points",
            &[Same],
            "tour; 소담식당; 부산 중구 느티로 5; 0",
            "food; 소담식당; 부산 중구 느티로 5; 9000",
        ),
        (
            "operator",
            &[Same],
            "MOIS_OTC; (주)코리아세븐 느티점; 성북구 느티로 5; 0",
            "SHOPS; 세븐일레븐느티점; 성북구 느티로 5; 5",
        ),
        (
            "spacing before a branch",
            &[Same],
            "tour; 봄 느티점; 성북구 느티로 5; 0",
            "culture; 봄느티점; 성북구 느티로 5; 0",
        ),
        (
            "transcribed name, other branch",
            NOT_SAME,
            "tour; Link dog(느티점); 성북구 느티로 5",
            "culture; 링크독(버들점); 성북구 느티로 5",
        ),
        ("control character", &[Different], "tour; \u{1}!", "culture; !"),
        ("acronym", &[Same], "MOIS_OTC; 지에스25 느티점; 성북구 느티로 5", "SHOPS; GS25느티점; 성북구 느티로 5; 5"),
    ];
    for (case, allowed, a, b) in cases {
        let evidence = compare(&build_record("1", a), &build_record("2", b));
        assert!(allowed.contains(&evidence.verdict()), "{case}: {evidence:?}");
    }
}

#[test]
fn name_with_html_entity_matches_and_is_served_decoded() {
    let encoded =
        Record { name: "깨&amp;쌀 베이커리".into(), ..build_record("1", "tour; -; 성북구 느티로 5; 0") };
    let places = resolve_place_values([encoded, build_record("2", "culture; 깨&쌀 베이커리; 성북구 느티로 5; 0")]);
    assert_eq!(places.iter().map(|place| place.name.as_str()).collect::<Vec<_>>(), ["깨&쌀 베이커리"]);
}

#[test]
fn rounded_or_estimated_point_is_no_evidence() {
    let rounded = Position::new(37.59, 127.02, PositionOrigin::Original);
    for position in [rounded, Position::new(37.5931, 127.0181, PositionOrigin::Approximate)] {
        let [a, b] = ["tour", "culture"]
            .map(|source| Record { position, ..build_record("1", &format!("{source}; 소담식당")) });
        assert_eq!((compare(&a, &b).verdict(), compare(&a, &b).distance_metres), (Different, None));
    }
}

#[test]
fn place_is_served_at_its_best_point_whatever_the_precedence() {
    let build_clinic =
        |source: &str, metres: u32| build_record("1", &format!("{source}; 노을동물병원; 성북구 느티로 5; {metres}"));
    let expected = build_clinic("culture", 100).position;
    let rounded =
        Record { position: Position::new(37.59, 127.02, PositionOrigin::Original), ..build_clinic("tour", 0) };
    let cases = [
        ("outside the district", vec![build_clinic("tour", 12_000)]),
        ("rounded", vec![rounded]),
        ("outvoted", vec![build_clinic("tour", 900), build_clinic("vet", 110)]),
    ];
    for (case, others) in cases {
        let places = resolve_place_values(others.into_iter().chain([build_clinic("culture", 100)]));
        assert_eq!(places.iter().map(|place| Some(place.position)).collect::<Vec<_>>(), [expected], "{case}");
    }
}
