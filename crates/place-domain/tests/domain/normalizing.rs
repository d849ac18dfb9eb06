use place_domain::*;
use proptest::prelude::*;

#[test]
fn addresses_split_into_parts() {
    let building = |main, sub| Some(Spot::Building { underground: false, main, sub });
    let lot = |mountain, main, sub| Some(Spot::Lot { mountain, main, sub });
    let cases = [
        ("경기도 부천시 솔바람로 37번길 8", 41, Some("부천시"), Some("솔바람로37번길"), building(8, 0)),
        ("경기도 부천시 솔바람로 37", 41, Some("부천시"), Some("솔바람로"), building(37, 0)),
        ("서울특별시마포구은행나무로4길9-2", 11, Some("마포구"), Some("은행나무로4길"), building(9, 2)),
        (
            "서울 마포구 은행나무로4길 9, 2층 201호 (망원동, 달빛빌딩)",
            11,
            Some("마포구"),
            Some("은행나무로4길"),
            building(9, 0),
        ),
        ("세종특별자치시 들꽃3로 14", 36, None, Some("들꽃3로"), building(14, 0)),
        ("세종 조치원읍 들꽃길 5", 36, None, Some("들꽃길"), building(5, 0)),
        ("경기도 가평군 북면 솔골리 산41-2", 41, Some("가평군"), None, lot(true, 41, 2)),
        ("경기도 가평군 북면 솔골리 산 41-2번지", 41, Some("가평군"), None, lot(true, 41, 2)),
        ("경기도 가평군 북면 솔골리 41-2", 41, Some("가평군"), None, lot(false, 41, 2)),
        ("경기 고양시 덕양구 물푸레로 12", 41, Some("고양시 덕양구"), Some("물푸레로"), building(12, 0)),
        ("전남광주통합특별시 동구 버들로 12", 29, Some("동구"), Some("버들로"), building(12, 0)),
        ("전남광주통합특별시 담양군 담양읍", 46, Some("담양군"), None, None),
        ("광주시 초월읍 버들로 1", 41, Some("광주시"), Some("버들로"), building(1, 0)),
        ("강원도 양양군 현북면", 51, Some("양양군"), None, None),
    ];
    for (text, sido, district, road, spot) in cases {
        let address = Address::parse(text, None).unwrap();
        let parts = (address.sido.code(), address.district.map(|it| it.name), address.road.as_deref(), address.spot);
        assert_eq!(parts, (sido, district, road, spot), "{text}");
    }
    assert_eq!(Address::parse("서울시립대로 163", Some(Sido::Seoul)).unwrap().road.as_deref(), Some("서울시립대로"));
    for text in ["어딘가 낯선로 12", "서울특별시", ""] {
        assert_eq!(Address::parse(text, None), None, "{text}");
    }
}

#[test]
fn name_keys_ignore_formatting_only() {
    let cases = [
        ("spacing", "솔숲\u{3000}생태 공원", "솔숲생태공원", true),
        ("letter case", "Moon 동물병원", "MOON동물병원", true),
        ("company form", "㈜포근펫", "주식회사 포근펫", true),
        ("decomposed", "\u{1109}\u{1169}\u{11AF}\u{1109}\u{116E}\u{11C1}", "솔숲", true),
        ("branch number", "달빛죽 느티1호점", "달빛죽 느티2호점", false),
    ];
    for (case, left, right, is_same) in cases {
        assert_eq!(name_key(left) == name_key(right), is_same, "{case}");
    }
    assert_eq!(name_aliases("솔숲（동문）(서문)"), ["동문", "서문", "솔숲"]);
    assert!(name_aliases("솔숲(동문").is_empty());
}

#[test]
fn phone_numbers_are_extracted_separately() {
    let cases: [(&str, &[&str]); 12] = [
        ("033-555-0112;033-555-0113", &["033-555-0112", "033-555-0113"]),
        ("033-555-0112, 0507-5550-0114", &["033-555-0112", "0507-5550-0114"]),
        ("안내소 02)5555-0100\n구청", &["02-5555-0100"]),
        ("0315550100", &["031-555-0100"]),
        ("27550100", &["02-755-0100"]),
        ("22550100", &["02-2255-0100"]),
        ("315550100", &["031-555-0100"]),
        ("+82-2-555-0100", &["02-555-0100"]),
        ("콜센터 1644-0000", &["1644-0000"]),
        ("033-560-", &[]),
        ("2024-2025 휴장", &[]),
        ("정보없음", &[]),
    ];
    for (text, numbers) in cases {
        assert_eq!(phone_numbers(text, Some(Sido::Seoul)), numbers, "{text}");
    }
}

#[test]
fn urls_are_extracted_without_markup() {
    let cases = [
        ("camp.example.com", Some("http://camp.example.com")),
        (r#"<a href="https://camp.example.com/?a=1&amp;b=2">누리집</a>"#, Some("https://camp.example.com/?a=1&b=2")),
        ("<p>www.example.org</p>", Some("http://www.example.org")),
        (r#"<a href="javascript:void(0)">예약</a>"#, None),
        ("정보없음", None),
    ];
    for (text, url) in cases {
        assert_eq!(web_url(text).as_deref(), url, "{text}");
    }
    assert_eq!(extract_image_url("HTTP://example.org/A.jpg").as_deref(), Some("https://example.org/A.jpg"));
}

#[test]
fn positions_are_accepted_only_inside_korea() {
    let parse = |lat, lon| Position::parse(lat, lon, PositionOrigin::Original).map(|point| (point.lat(), point.lon()));
    assert_eq!(parse(" 37.00000005 ", "127.00000005"), Some((37.0000001, 127.0000001)));
    for (lat, lon) in [("0", "0"), ("19.69", "117.99"), ("NaN", "127"), ("1e999", "127"), ("", "127")] {
        assert_eq!(parse(lat, lon), None, "{lat}, {lon}");
    }
    for (x, y, lat, lon) in
        [(200_000.0, 500_000.0, 38.002_746, 127.000_783_5), (388_000.0, 187_000.0, 35.164_621_2, 129.064_199_7)]
    {
        assert!(Position::from_epsg_5174(x, y).unwrap().compute_distance_metres_from(lat, lon) < 0.5, "{x}, {y}");
    }
    assert_eq!(Position::from_epsg_5174(0.0, 0.0), None);
}

#[test]
fn place_type_is_derived_from_category_codes() {
    let cases = [
        (Source::PET_TOUR, "VE", "VE03", PlaceType::Park, false),
        (Source::PET_TOUR, "VE", "VE05", PlaceType::Stay, false),
        (Source::PET_TOUR, "AC", "AC05", PlaceType::Camping, false),
        (Source::PET_TOUR, "NA", "", PlaceType::Park, false),
        (Source::PET_TOUR, "SH", "SH05", PlaceType::Etc, true),
        (Source::CULTURE_CSV, "", "반려동물용품", PlaceType::Etc, true),
        (Source::CULTURE_CSV, "", "문예회관", PlaceType::Culture, false),
        (Source::MOIS_VET, "", "", PlaceType::Vet, false),
    ];
    for (source, level_1_code, level_2_code, place_type, supply_point) in cases {
        let record = Record {
            lcls1: Some(level_1_code.into()),
            lcls2: Some(level_2_code.into()),
            ..Record::new(source, "1", "솔숲")
        };
        assert_eq!(Category::of(&record), Category { place_type, supply_point }, "{level_1_code} {level_2_code}");
    }
}

#[test]
fn parking_is_read_from_free_text() {
    for (text, is_offered) in
        [("Y", true), ("가능<br>요금 (없음)", true), ("있음", true), ("불가능", false), ("N", false)]
    {
        let facilities = Facilities::of(&Details { parking: Some(text.into()), ..Details::default() });
        assert_eq!(facilities.iter().next().is_some(), is_offered, "{text}");
    }
}

proptest! {
    #![proptest_config(crate::build_seeded_config(3000))]

    #[test]
    fn arbitrary_text_normalizes_to_valid_values(text in r"(\PC|[\x00-\x20]|[0-9(),<>.:/+-]|서울|세종|광주시|구 |로|길|산|번지|점|href='|http://|\u{1109}){0,24}") {
        let record = Record {
            address_road: Some(text.clone()),
            address_jibun: Some(format!("서울 {text}")),
            tel: Some(text.clone()),
            ..crate::build_record("1", "tour; -; -; 0")
        };
        let place = crate::resolve_place_values([Record { name: text.clone(), ..record }]).remove(0);
        prop_assert!(!place.name.contains('\0'));
        prop_assert!(place.tel.is_none_or(|tel| tel.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')));
        prop_assert!(web_url(&text).is_none_or(|url| url.starts_with("http") && !url.contains(['<', '"', ' '])));
        let cleaned = clean_text(&text).unwrap_or_default();
        prop_assert_eq!(clean_text(&cleaned).unwrap_or_default(), cleaned.as_ref());
    }
}
