use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string, merge_json, pluck_field};
use serde_json::{Value, json};

#[test]
fn filters_combine_and_results_are_sorted_by_distance() {
    let app = TestApp::new();
    app.import_items(&[
        merge_json(
            build_bulk_item("PET_TOUR", "0", "솔숲 공원(Moon Lake)", 0),
            json!({ "lcls2": "VE03", "parking": "가능" }),
        ),
        build_bulk_item("MOIS_RESTAURANT", "1", "솔숲 100% 국수", 1),
        merge_json(build_bulk_item("MOIS_VET", "2", "노을동물병원", 2), json!({ "status": "UNKNOWN" })),
        merge_json(
            build_bulk_item("GOCAMPING", "3", "별빛 캠핑장", 30),
            json!({ "addressRoad": "경기도 고양시 덕양구 물푸레로 12" }),
        ),
    ]);
    let server = app.start_server();
    let cases = [
        ("", "0 1 3"),
        ("radius=223", "0 1"),
        ("radius=222", "0"),
        ("bbox=126.9,37.501,127.1,37.6", "1 3"),
        ("name=숲 공", "0"),
        ("name=moonlake", "0"),
        ("name=%25", ""),
        ("name=숲솔", ""),
        ("type=camping,PARK", "0 3"),
        ("facility=PARKING", "0"),
        ("cuisine=KOREAN,BUNSIK,ETC", "1"),
        ("district=서울 종로구", "0 1"),
        ("district=고양시", "3"),
        ("district=41281", "3"),
        ("status=UNKNOWN,CLOSED", "2"),
    ];
    for (filter, expected) in cases {
        let page = server.without_credentials().get_data(&format!("/api/v1/places?lat=37.5&lon=127&{filter}"));
        let expected: Vec<String> = expected.split_whitespace().map(|id| app.get_place_id(id)).collect();
        assert_eq!(pluck_field(&page["content"], "/placeId"), expected, "{filter}");
    }
    let collection = server.send_request("GET /api/v1/places?lat=37.5&lon=127&format=geojson").assert_status(200).json;
    assert_eq!(
        (&collection["type"], &collection["features"][1]["properties"]["distance"]),
        (&json!("FeatureCollection"), &json!(222))
    );
    for invalid_query in ["radius=5", "lat=NaN&lon=1", "lat=91&lon=1", "bbox=1,2,3", "type=ZOO", "after=x", "nmae=x"] {
        server.send_request(&format!("GET /api/v1/places?{invalid_query}")).assert_error(400, "VALIDATION_FAILED");
    }
}

#[test]
fn pages_neither_repeat_nor_skip_while_places_are_added() {
    let app = TestApp::new();
    let build_item = |n: u32| build_bulk_item("MOIS_RESTAURANT", &n.to_string(), &format!("달빛 {n}호점"), n % 3);
    app.import_items(&(0..40).map(build_item).collect::<Vec<_>>());
    let (server, mut item_count) = (app.start_server(), 40);
    for order in ["lat=37.5&lon=127", "name=달빛"] {
        let (before, mut after, mut paged_ids) = (app.export_places(), Value::from(""), Vec::new());
        while let Some(cursor) = after.as_str() {
            let mut page = server.get_data(&format!("/api/v1/places?{order}&size=7&after={cursor}"));
            paged_ids.extend(
                pluck_field(&page["content"], "/placeId")
                    .iter()
                    .map(expect_string)
                    .filter(|id| before.contains_key(id)),
            );
            after = page["next"].take();
            server.post_bulk(&[build_item(item_count)]);
            item_count += 1;
        }
        paged_ids.sort();
        assert_eq!(paged_ids, Vec::from_iter(before.into_keys()), "{order}");
    }
}

/// Imports one place per address, with its index in `addresses` as the source id.
fn import_addresses(app: &TestApp, addresses: &[&str]) {
    let build_item = |(index, address): (u32, &&str)| {
        let name = format!("달빛 {index}호 캠핑장");
        merge_json(
            build_bulk_item("GOCAMPING", &index.to_string(), &name, index * 10),
            json!({ "addressRoad": address }),
        )
    };
    app.import_items(&(0..).zip(addresses).map(build_item).collect::<Vec<_>>());
}

/// Each case has `district` values, separated by commas, and the indexes of the addresses that each must find.
fn check_district_filter(addresses: &[&str], cases: &[(&str, &str)]) {
    let app = TestApp::new();
    import_addresses(&app, addresses);
    let server = app.start_server();
    for (districts, indexes) in cases {
        let expected: Vec<String> = indexes.split_whitespace().map(|index| app.get_place_id(index)).collect();
        for district in districts.split(", ") {
            let page = server.get_data(&format!("/api/v1/places?lat=37.5&lon=127&district={district}"));
            assert_eq!(pluck_field(&page["content"], "/placeId"), expected, "{district}");
        }
    }
}

#[test]
fn district_filter_accepts_every_name_and_code_of_renamed_area() {
    let addresses = [
        "전남광주통합특별시 동구 물푸레로 1",
        "광주광역시 동구 물푸레로 2",
        "전라남도 신안군 물푸레로 3",
        "경기도 광주시 물푸레로 4",
        "강원도 춘천시 물푸레로 5",
        "인천광역시 남구 물푸레로 6",
        "인천광역시 미추홀구 물푸레로 7",
        "경상북도 군위군 물푸레로 8",
        "대구광역시 군위군 물푸레로 9",
        "세종특별자치시 물푸레로 10",
        "경기도 여주군 강천면 물푸레로 11",
        "경기도 여주시 물푸레로 12",
    ];
    let cases = [
        ("전남광주통합특별시, 전남광주, 12", "0 1 2"),
        ("전남광주통합특별시 동구, 광주 동구, 광주시 동구, 12210, 29110, 광주, 29", "0 1"),
        ("전남광주통합특별시 신안군, 12870, 46910, 전라남도", "2"),
        ("광주시, 경기 광주시", "3"),
        ("강원특별자치도, 42, 42110, 51110, 5111000000, 51000", "4"),
        ("인천 남구, 미추홀구, 28170, 28177", "5 6"),
        ("경북 군위군, 대구 군위군, 47720, 27720, 대구", "7 8"),
        ("세종, 36110, 연기군", "9"),
        ("여주시, 여주군, 41670, 41730", "10 11"),
        ("부산 동구", ""),
    ];
    check_district_filter(&addresses, &cases);
}

#[test]
fn district_filter_divides_split_district_by_town() {
    let addresses = [
        "인천광역시 중구 물푸레로 1 (운서동)",
        "인천광역시 중구 물푸레로 2 (신흥동3가)",
        "인천광역시 중구 물푸레로 3",
        "인천광역시 동구 물푸레로 4 (송림동)",
        "인천광역시 영종구 물푸레로 5",
        "인천광역시 제물포구 물푸레로 6 (송현동)",
        "경기도 화성시 물푸레로 7 (반송동)",
        "경기도 화성시 서신면 물푸레로 8",
        "경기도 화성시 동탄구 물푸레로 9",
        "경기도 화성시 만세구 물푸레로 10",
    ];
    let cases = [
        ("영종구, 28155", "0 2 4"),
        ("제물포구, 28125", "1 2 3 5"),
        ("인천 중구, 28110", "0 1 2 4"),
        ("인천 동구, 28140", "3 5"),
        ("동탄구, 화성시 동탄구, 41597", "6 8"),
        ("화성시, 41590, 화성군", "6 7 8 9"),
    ];
    check_district_filter(&addresses, &cases);
}

#[test]
fn unknown_district_returns_400_that_names_it() {
    let app = TestApp::new().with_env_var("PLACE_GUIDE__ENABLED", true);
    let server = app.start_server();
    for district in ["물푸레구", "서울 해운대구", "서울 부산", "종로", "99", "11999", "1111010100"] {
        let response = server.send_request(&format!("GET /api/v1/places?district={district}"));
        let problem = response.assert_error(400, "VALIDATION_FAILED").json["data"][0].take();
        assert_eq!(problem["field"], "district");
        assert!(expect_string(&problem["message"]).contains(district), "{problem}");
    }
    let response =
        server.sign_up("member").send_request("GET /api/restaurant/region/3999999?latitude=37.5&longitude=127");
    assert!(response.assert_status(400).text.contains("3999999"));
}

#[test]
fn console_finds_address_by_new_name_of_its_province() {
    let app = TestApp::new();
    import_addresses(&app, &["전라남도 신안군 물푸레로 3"]);
    let page =
        app.start_server().send_request("GET /console/find?q=전남광주통합특별시 신안군 물푸레로 3").assert_status(200);
    assert!(page.text.contains(&app.get_place_id("0")));
}
