//! The rule that explains each pair. The lines are in the format of `build_record`.

use std::collections::BTreeSet;

use place_domain::Rule::{self, *};
use place_domain::place_matcher::compare;
use place_domain::{Code, Record, Verdict, resolve_places};

use crate::build_record;

/// The expected rule, and the two records.
const PAIR_CASES: &[(Rule, &str, &str)] = &[
    (RepeatedInSource, "culture; 소담식당; 서울 성북구 느티로 5; 0", "culture; 소담 식당; 서울 성북구 느티로 5; 0"),
    (
        EqualNameAtAddress,
        "tour; ㈜포근펫; 대전 서구 둥지로 30; 0",
        "culture; 포근펫; 대전광역시 서구 둥지로 30, 1층; 0",
    ),
    (EqualNameAtAddress, "tour; 갈매기횟집; 인천 영종구 바닷가로 118", "food; 갈매기횟집; 인천 중구 바닷가로 118"),
    (EqualNameAtAddress, "tour; 솔골식당; 대구 군위군 군위읍 솔골길 3", "food; 솔골식당; 경북 군위군 군위읍 솔골길 3"),
    (
        EqualNameAtAddress,
        "tour; 솔바람식당; 경기 부천시 소사구 솔바람로 37번길 8",
        "food; 솔바람식당; 경기 부천시 솔바람로37번길 8",
    ),
    (EqualNameNearby, "tour; 솔숲 생태공원; -; 0", "culture; 솔숲생태공원; -; 60"),
    (
        VariantAtAddress,
        "culture; 노을 동물병원(학동); 광주광역시 동구 버들로 12; 0",
        "vet; 노을동물의료센터; 전남광주통합특별시 동구 버들로 12",
    ),
    (
        VariantAtAddress,
        "tour; 달빛해변（달빛해수욕장）; 강원 강릉시 해안로 5; 0",
        "culture; 달빛해수욕장; 강원도 강릉시 해안로 5; 90",
    ),
    (
        Renamed,
        "culture; 햇살동물병원; 서울 성북구 느티로 5; 0; 555-0106",
        "vet; 온누리동물병원; 서울 성북구 느티로 5; 5; 02-555-0106",
    ),
    (
        PossiblyMoved,
        "culture; 햇살동물병원; 서울 성북구 느티로 5; 0; 02-555-0106",
        "vet; 햇살동물병원; 서울 성북구 버들로 80; 3000; 02-555-0106",
    ),
    (
        UnclearBranch,
        "culture; 달빛마트 느티점; 서울 성북구 느티로 5; 0; -; 반려동물용품",
        "food; 달빛마트 느티점; 서울 성북구 느티로 5; 0",
    ),
    (VariantNearby, "tour; 별다방; -; 0", "culture; 별다방 느티점; -; 0"),
    (
        SharedPhone,
        "tour; 달빛초밥; 서울 성북구 느티로 5; 0; 02-555-0106",
        "food; 산들국수; 서울 성북구 느티로 5; 0; 02-555-0106",
    ),
    (
        LicenceAtAddress,
        "culture; 햇살동물병원; 서울 성북구 느티로 5; 0",
        "vet; 온누리동물병원; 서울 성북구 느티로 5; 0",
    ),
    (
        OtherKind,
        "tour; 솔숲생태공원; 서울 성북구 솔숲로 1; 0; -; VE03",
        "culture; 솔숲생태공원 주차장; 서울 성북구 솔숲로 1; 20",
    ),
    (OtherBranch, "food; 달빛죽 느티1호점; 서울 성북구 느티로 5; 0", "food; 달빛죽 느티2호점; 서울 성북구 느티로 5; 0"),
    (TooFar, "tour; 소담식당; 서울 종로구 감나무길 4; 0", "food; 소담식당; 부산 중구 감나무길 4; 90000"),
    (
        OtherName,
        "food; 달빛초밥; 서울 성북구 느티로 5, 1층; 0; 02-555-0106",
        "food; 산들국수; 서울 성북구 느티로 5, 2층; 0; 02-555-0107",
    ),
    (Neighbours, "tour; 포근펫; 대전 서구 둥지로 30; 0", "culture; 주식회사 바른펫; 대전 서구 둥지로 30; 0"),
    (OtherName, "tour; 달빛초밥; -; 0", "food; 산들국수; -; 0"),
    (VariantNearby, "culture; 노을동물병원; -; 0", "vet; 노을동물의료센터; -; 20"),
    (ContainedName, "culture; 노을빛동물병원; -; 0; 02-555-0106", "vet; 새노을빛동물병원; -; 5; 02-555-0106"),
    (
        Respelled,
        "tour; 라온누리호텔; 서울 성북구 느티로 5; 0; 555-0106",
        "MOIS_HOTEL; 라운누리호텔; 서울 성북구 느티로 5; 5; 555-0106",
    ),
    (SimilarName, "tour; 솔바람; 서울 성북구 느티로 5; 0", "culture; 솔바람언덕 약국; 서울 성북구 느티로 5; 0"),
    (
        LicenceElsewhere,
        "culture; 노을동물병원; 서울 성북구 느티로 5; 0",
        "vet; 노을동물병원; 서울 성북구 버들로 80; 900",
    ),
    (SamePoint, "tour; 솔숲캠핑장; 서울 성북구 느티로 5; 0", "camp; 달빛야영장; 서울 성북구 느티로 5; 5"),
    (
        Neighbours,
        "culture; 물안개광장(솔밭); 서울 성북구 느티로 5; 0",
        "culture; 물안개광장(갈대밭); 서울 성북구 느티로 5; 0",
    ),
];

struct RuleCase {
    label: String,
    expected_rule: Rule,
    records: [Record; 2],
}

impl RuleCase {
    fn new(expected_rule: Rule, a: &str, b: &str) -> Self {
        Self { label: format!("{a} | {b}"), expected_rule, records: [build_record("1", a), build_record("2", b)] }
    }
}

fn build_cases() -> Vec<RuleCase> {
    let mut cases: Vec<RuleCase> = PAIR_CASES.iter().map(|&(rule, a, b)| RuleCase::new(rule, a, b)).collect();
    let line = "tour; 소담식당; 서울 성북구 느티로 5; 0";
    let mut reissue = RuleCase::new(Reissued, line, line);
    reissue.records[0].withdrawn = true;
    cases.push(reissue);
    cases
}

#[test]
fn compare_selects_expected_rule_in_either_order() {
    let format_if_failed = |RuleCase { label, expected_rule, records: [a, b] }| {
        let actual = [compare(&a, &b), compare(&b, &a)];
        actual.iter().any(|evidence| evidence.rule != expected_rule).then(|| format!("{label}: {:?}", actual[0]))
    };
    let failures: Vec<String> = build_cases().into_iter().filter_map(format_if_failed).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn cases_cover_every_rule() {
    let covered_rules: BTreeSet<Rule> = build_cases().iter().map(|case| case.expected_rule).collect();
    assert_eq!(Vec::from_iter(covered_rules), Rule::ALL);
}

/// Fails if blocking omits a pair that the rules would merge or send to review.
#[test]
fn resolve_places_applies_verdict_of_expected_rule() {
    let has_positions = |case: &RuleCase| case.records.iter().all(|record| record.position.is_some());
    for RuleCase { label, expected_rule, records } in build_cases().into_iter().filter(has_positions) {
        let (expected_place_count, expected_review_rules) = match expected_rule.get_verdict() {
            Verdict::Same => (1, vec![]),
            Verdict::Review => (2, vec![expected_rule]),
            Verdict::Different => (2, vec![]),
        };
        let resolved = resolve_places(records);
        let review_rules: Vec<Rule> = resolved.review_pairs.iter().map(|pair| pair.evidence.rule).collect();
        assert_eq!(resolved.places.len(), expected_place_count, "{label}");
        assert_eq!(review_rules, expected_review_rules, "{label}");
    }
}

#[test]
fn rule_has_expected_verdict() {
    for &rule in Rule::ALL {
        let expected = match rule {
            Reissued | RepeatedInSource | EqualNameAtAddress | EqualNameNearby => Verdict::Same,
            VariantAtAddress | VariantNearby | ContainedName | Renamed | Respelled => Verdict::Same,
            PossiblyMoved | UnclearBranch | SimilarName | SharedPhone => Verdict::Review,
            LicenceElsewhere | LicenceAtAddress | SamePoint => Verdict::Review,
            OtherKind | OtherBranch | TooFar | OtherName | Neighbours => Verdict::Different,
            _ => panic!("{rule} has no expected verdict"),
        };
        assert_eq!(rule.get_verdict(), expected, "{rule:?}");
    }
}
