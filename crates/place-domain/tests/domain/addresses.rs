//! Addresses as people and agencies write them.

use place_domain::{Address, Position, PositionOrigin, Sido, Spot, decode_entities};

fn parse_address(text: &str) -> Address<'_> {
    Address::parse(text, None).unwrap_or_else(|| panic!("{text:?} is not an address"))
}

#[test]
fn district_is_parsed_from_any_spelling() {
    let cases = [
        ("광진구 솔바람로 35", Sido::Seoul, "광진구"),
        ("용인 처인구 솔바람로 35", Sido::Gyeonggi, "용인시 처인구"),
        ("수원시 솔바람로 35", Sido::Gyeonggi, "수원시"),
        ("수원시장안구 솔바람로 35", Sido::Gyeonggi, "수원시 장안구"),
        ("경기 수원장안구 솔바람로 35", Sido::Gyeonggi, "수원시 장안구"),
        ("분당구 솔바람로 35", Sido::Gyeonggi, "성남시 분당구"),
        ("경기 광주 솔바람로 35", Sido::Gyeonggi, "광주시"),
        ("제주시 솔바람로 35", Sido::Jeju, "제주시"),
        ("부산진구 솔바람로 35", Sido::Busan, "부산진구"),
        ("군위군 솔바람로 35", Sido::Daegu, "군위군"),
        ("서울마포구 솔바람로 35", Sido::Seoul, "마포구"),
        ("부산직할시 동구 솔바람로 35", Sido::Busan, "동구"),
        ("포천군 솔바람로 35", Sido::Gyeonggi, "포천군"),
        ("(04000) 서울 마포구 솔바람로 35", Sido::Seoul, "마포구"),
        ("대한민국 서울특별시 마포구 솔바람로 35", Sido::Seoul, "마포구"),
    ];
    for (text, sido, district) in cases {
        let address = parse_address(text);
        let parts = (address.sido, address.district.map(|it| it.name), address.road.as_deref());
        assert_eq!(parts, (sido, Some(district), Some("솔바람로")), "{text}");
    }
}

#[test]
fn province_argument_resolves_only_ambiguous_district() {
    let cases = [
        ("동구 솔바람로 82", None, None),
        ("고성군 솔바람로 82", None, None),
        ("동구 솔바람로 82", Some(Sido::Daejeon), Some(Sido::Daejeon)),
        ("광진구 솔바람로 82", Some(Sido::Daejeon), Some(Sido::Seoul)),
        ("하동 12", None, None),
    ];
    for (text, province, expected) in cases {
        assert_eq!(Address::parse(text, province).map(|address| address.sido), expected, "{text}");
    }
}

#[test]
fn lot_number_is_parsed_from_any_spelling() {
    let cases = [
        ("솔골동 695번지 207호", false, 695, 207, None),
        ("솔골동695번지207호", false, 695, 207, None),
        ("솔골동 695번지 207호 301호", false, 695, 207, Some("301호")),
        ("솔골동 695-3번지 207호", false, 695, 3, Some("207호")),
        ("솔골동 695 207호", false, 695, 0, Some("207호")),
        ("솔골동 695번지 2호선 상가", false, 695, 0, Some("2호선 상가")),
        ("솔골동 695호", false, 695, 0, None),
        ("솔골동 12의3", false, 12, 3, None),
        ("솔골동 12의 3", false, 12, 3, None),
        ("솔골동 12 의료빌딩", false, 12, 0, Some("의료빌딩")),
        ("솔골동 12-3일원", false, 12, 3, None),
        ("솔골1동 12- 3", false, 12, 3, None),
        ("솔골로 5가 12-3", false, 12, 3, None),
        ("북면 솔골리 산 41 - 2", true, 41, 2, None),
        ("북면 솔골리산41-2", true, 41, 2, None),
    ];
    for (street, mountain, main, sub, detail) in cases {
        let text = format!("경기도 오산시 {street}");
        let address = parse_address(&text);
        assert_eq!((address.spot, address.detail), (Some(Spot::Lot { mountain, main, sub }), detail), "{street}");
    }
}

#[test]
fn road_name_is_joined_across_spaces() {
    let cases = [
        ("솔바람로37번길8", "솔바람로37번길", false),
        ("솔바람로 37 번길 8", "솔바람로37번길", false),
        ("솔바람로 37번 길 8", "솔바람로37번길", false),
        ("솔바람로37 번길 8", "솔바람로37번길", false),
        ("솔바람 로 8", "솔바람로", false),
        ("들꽃 3로 8", "들꽃3로", false),
        ("솔동 2길 8", "솔동2길", false),
        ("솔골동 1100로 8", "1100로", false),
        ("솔바람로 지하 8", "솔바람로", true),
        ("솔바람로지하8", "솔바람로", true),
    ];
    for (street, road, underground) in cases {
        let text = format!("경기도 오산시 {street}");
        let address = parse_address(&text);
        let expected = (Some(road), Some(Spot::Building { underground, main: 8, sub: 0 }));
        assert_eq!((address.road.as_deref(), address.spot), expected, "{street}");
    }
}

#[test]
fn masked_and_unit_numbers_give_no_spot() {
    let streets = [
        "솔바람로 **, *층",
        "솔바람로 1**",
        "솔바람로 *1",
        "솔바람로 12-*",
        "솔바람로**번길 8",
        "솔바람로 101호",
        "솔골동 ***번지 2호",
        "솔골동 695번지 *호",
        "솔골동 달빛아파트 101-1903",
        "솔골동 0 달빛타워3",
        "지리산 12",
    ];
    for street in streets {
        assert_eq!(parse_address(&format!("경기도 오산시 {street}")).spot, None, "{street}");
    }
}

#[test]
fn parentheses_supply_dong_and_building_name() {
    let address = parse_address("서울특별시 마포구 은행나무로4길 9, 2층 201호 (망원동, 달빛빌딩)");
    let parts = (address.dong, address.building_name, address.detail);
    assert_eq!(parts, (Some("망원동"), Some("달빛빌딩"), Some("2층 201호")));
}

#[test]
fn rounding_is_that_of_more_precise_coordinate() {
    let cases = [(37.5, 127.0, 11_100), (37.57, 127.0, 1_110), (37.573, 126.979, 111), (37.5, 126.9791, 0)];
    for (lat, lon, expected) in cases {
        let position = Position::new(lat, lon, PositionOrigin::Original).unwrap();
        assert_eq!(position.get_rounding_metres(), expected, "{lat}, {lon}");
    }
}

#[test]
fn entities_are_decoded_only_with_semicolon() {
    let cases = [("콩&amp;밀", "콩&밀"), ("달&#39;s", "달's"), ("print&copy", "print&copy"), ("콩&밀;", "콩&밀;")];
    for (text, expected) in cases {
        assert_eq!(decode_entities(text), expected, "{text}");
    }
}
