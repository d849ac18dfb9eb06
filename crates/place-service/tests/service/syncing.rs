use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use place_test_support::mock_server::{
    MockServer, RecordedRequest, build_portal_error, build_portal_page, build_seoul_page, build_unstable_seoul_page,
};
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, merge_json};
use serde_json::{Value, json};

/// Builds a row of the Seoul API, located `metres` east of the city hall.
pub fn build_licence_row(number: u32, name: &str, business_type: &str, status: &str, metres: u32) -> String {
    let row = json!({
        "OPNSFTEAMCODE": "3000000", "MGTNO": format!("3000000-101-2020-{number:05}"), "TRDSTATENM": status, "BPLCNM": name,
        "UPTAENM": business_type, "RDNWHLADDR": format!("서울특별시 종로구 감나무{number}길 4"), "X": format!("{}    ", 198_000 + metres), "Y": "451000",
    });
    row.to_string()
}

const SEOUL_KEY: &str = "the-seoul-key";

/// Builds `row_count` rows of open restaurants. A page has 1,000 rows.
fn build_seoul_rows(row_count: u32) -> Vec<String> {
    (0..row_count)
        .map(|number| build_licence_row(number, &format!("소담 {number}"), "한식", "영업/정상", number * 9))
        .collect()
}

fn create_seoul_app(seoul: &MockServer) -> TestApp {
    TestApp::new().with_env_var("PLACE_SEOUL__URL", &seoul.url).with_env_var("PLACE_SEOUL__KEY", SEOUL_KEY)
}

/// Returns an app that has synced `rows`.
fn sync_seoul_rows(rows: &[String]) -> (TestApp, MockServer) {
    let rows = rows.to_vec();
    let seoul = MockServer::start_server(move |request| build_seoul_page(&rows, request));
    let app = create_seoul_app(&seoul);
    app.run_json_command("sync seoul-restaurants");
    (app, seoul)
}

/// Runs `command`, and asserts that it reports an incomplete sync and withdraws no record.
#[track_caller]
fn assert_incomplete_sync_withdraws_nothing(app: &TestApp, command: &str) {
    let report = app.run_json_command_with_status(3, command);
    assert_eq!((&report["withdrawn"], &report["complete"]), (&json!(0), &json!(false)));
    assert_eq!(app.count_rows("records WHERE is_withdrawn"), 0);
}

#[test]
fn seoul_sync_with_transient_page_error_retries_only_that_page() {
    let (rows, has_failed) = (build_seoul_rows(2500), AtomicBool::new(false));
    let seoul = MockServer::start_server(move |request| {
        match request.path.contains("/1001/") && !has_failed.swap(true, Ordering::SeqCst) {
            true => (200, "<RESULT><CODE>ERROR-500</CODE></RESULT>".to_owned()),
            false => build_seoul_page(&rows, request),
        }
    });
    let report = create_seoul_app(&seoul).run_json_command("sync seoul-restaurants");
    assert_eq!(
        json!([report["new"], report["pages"], report["retries"], report["complete"]]),
        json!([2500, 3, 1, true])
    );
    assert_eq!(
        ["/1/1000/", "/1001/2000/", "/2001/3000/", ""].map(|range| seoul.get_requests(range).len()),
        [1, 2, 1, 4]
    );
}

#[test]
fn seoul_sync_with_failing_page_withdraws_missing_row_only_after_recovery() {
    let rows = build_seoul_rows(2500);
    let (app, seoul) = sync_seoul_rows(&rows);
    let remaining_rows = rows[1..].to_vec();
    seoul.set_responder(move |request| {
        if request.path.contains("/2001/") { (502, String::new()) } else { build_seoul_page(&remaining_rows, request) }
    });
    assert_incomplete_sync_withdraws_nothing(&app, "sync seoul-restaurants");

    seoul.set_responder(move |request| build_seoul_page(&rows[1..], request));
    assert_eq!(app.run_json_command("sync seoul-restaurants")["withdrawn"], 1);
}

#[test]
fn seoul_sync_with_malformed_row_withdraws_nothing() {
    let mut rows = build_seoul_rows(2500);
    let (app, seoul) = sync_seoul_rows(&rows);
    rows[0] = rows[0].replace("소담", r"\ud800");
    seoul.set_responder(move |request| build_seoul_page(&rows, request));
    assert_incomplete_sync_withdraws_nothing(&app, "sync seoul-restaurants");
}

#[test]
fn seoul_sync_with_empty_list_withdraws_nothing() {
    let (app, seoul) = sync_seoul_rows(&build_seoul_rows(10));
    seoul.set_responder(|request| build_seoul_page(&[], request));
    assert_incomplete_sync_withdraws_nothing(&app, "sync seoul-restaurants");
}

#[test]
fn seoul_sync_with_complete_list_withdraws_missing_row_only_in_seoul() {
    let rows = build_seoul_rows(2500);
    let (app, seoul) = sync_seoul_rows(&rows);
    app.import_items(&[build_bulk_item("MOIS_RESTAURANT", "4640000:4640000-101-2020-00001", "먼 식당", 0)]);
    seoul.set_responder(move |request| build_seoul_page(&rows[1..], request));
    assert_eq!(app.run_json_command("sync seoul-restaurants")["withdrawn"], 1);
    assert_eq!(app.count_rows("records WHERE is_withdrawn"), 1);
}

#[test]
fn seoul_sync_with_rejected_key_fails_without_printing_key() {
    let seoul = MockServer::start_server(|_| (200, "<RESULT><CODE>INFO-100</CODE></RESULT>".to_owned()));
    let output = create_seoul_app(&seoul).run_command("sync seoul-restaurants");
    assert_eq!(output.exit_code, 1);
    assert!(output.stderr.contains("INFO-100") && !output.stderr.contains(SEOUL_KEY), "{}", output.stderr);
}

#[test]
fn sync_resumes_from_checkpoint_after_quota_is_exceeded() {
    let build_camp_item = |n: usize| json!({ "contentId": n, "facltNm": format!("솔숲 {n}"), "mapX": 127.0 + n as f64 / 1000.0, "mapY": "37.5" });
    let build_page = move |number: usize| {
        build_portal_page(
            &((number - 1) * 1000..(number * 1000).min(1200)).map(build_camp_item).collect::<Vec<_>>(),
            1200,
        )
    };
    let portal =
        MockServer::start_server(
            move |request| if request.query["pageNo"] == "1" { build_page(1) } else { build_portal_error(22) },
        );
    let app = TestApp::new().with_env_var("PLACE_TOUR__URL", &portal.url).with_env_var("PLACE_TOUR__KEY", "a%2Bb%3D");
    let report = app.run_json_command_with_status(3, "sync gocamping");
    assert_eq!((&report["new"], &report["quotaSpent"]), (&json!(1000), &json!(true)));

    portal.set_responder(move |request| build_page(request.query["pageNo"].parse().unwrap()));
    assert_eq!(app.run_json_command_with_status(3, "sync gocamping")["new"], 200);
    let request = portal.get_requests("/GoCamping/basedList");
    assert_eq!(request.iter().map(|request| request.query["pageNo"].as_str()).collect::<String>(), "122");
    assert_eq!(request[0].query["serviceKey"], "a+b=");
    assert_eq!(app.run_json_command("sync gocamping")["complete"], true);
}

#[test]
fn pet_tour_details_are_fetched_once_each_within_daily_quota() {
    let build_list_item = |n: u32| json!({ "contentid": n, "contenttypeid": "12", "title": format!("솔숲 {n}"), "mapx": 127 + n, "mapy": 37, "modifiedtime": "20260101000000" });
    let portal = MockServer::start_server(move |request| match request.path.rsplit('/').next().unwrap() {
        "petTourSyncList2" => build_portal_page(&(0..3).map(build_list_item).collect::<Vec<Value>>(), 3),
        "detailCommon2" => build_portal_page(&[json!({ "overview": "숲길" })], 1),
        _ => build_portal_page(&[], 0),
    });
    let app = TestApp::new()
        .with_env_var("PLACE_TOUR__URL", &portal.url)
        .with_env_var("PLACE_TOUR__KEY", "key")
        .with_env_var("PLACE_TOUR__DAILY_CALLS", 2);
    assert_eq!(app.run_json_command_with_status(3, "sync pet-tour")["new"], 2);
    assert_eq!(app.run_json_command_with_status(3, "sync pet-tour")["new"], 0);
    let app = app.with_env_var("PLACE_TOUR__DAILY_CALLS", 9);
    assert_eq!(app.run_json_command("sync pet-tour")["new"], 1);
    assert_eq!((portal.get_requests("detailCommon2").len(), app.count_rows("places WHERE overview = '숲길'")), (3, 3));
}

#[test]
fn seoul_sync_repeats_until_it_has_every_id() {
    let (rows, random) = (build_seoul_rows(2500), Mutex::new(fastrand::Rng::with_seed(1)));
    let seoul =
        MockServer::start_server(move |request| build_unstable_seoul_page(&rows, request, &mut random.lock().unwrap()));
    let app = create_seoul_app(&seoul).with_env_var("PLACE_SEOUL__WORKERS", 1);
    let report = app.run_json_command("sync seoul-restaurants");
    assert_eq!((&report["new"], &report["complete"]), (&json!(2500), &json!(true)));
    assert!(
        report["pages"].as_u64() > Some(3)
            && report["read"].as_u64() == report["repeated"].as_u64().map(|count| count + 2500)
    );
}

#[test]
fn seoul_sync_that_never_sees_row_withdraws_nothing_even_if_forced() {
    let mut rows = build_seoul_rows(10);
    let (app, seoul) = sync_seoul_rows(&rows);
    rows[0] = rows[1].clone();
    seoul.set_responder(move |request| build_seoul_page(&rows, request));
    assert_incomplete_sync_withdraws_nothing(&app, "sync seoul-restaurants --force");
}

fn build_pet_item(number: u32, modified_at: &str) -> Value {
    json!({
        "contentid": number, "contenttypeid": "12", "title": format!("솔숲 {number}"), "addr1": format!("서울 종로구 느티로 {number}"),
        "mapx": 127.0 + f64::from(number) / 10.0, "mapy": 37, "tel": "", "showflag": "1", "modifiedtime": modified_at,
    })
}

/// Builds the pet travel API's response to `request`, with `items` as its list.
fn build_pet_response(items: &[Value], request: &RecordedRequest) -> (u16, String) {
    match request.path.rsplit('/').next().unwrap() {
        "petTourSyncList2" => build_portal_page(items, items.len()),
        "detailCommon2" => build_portal_page(&[json!({ "overview": "숲길" })], 1),
        "detailIntro2" => build_portal_page(&[json!({ "infocenter": "02-555-0100", "usetime": "상시" })], 1),
        _ => build_portal_page(&[], 0),
    }
}

/// Returns an app that has synced the items 1 to `item_count`.
fn sync_pet_items(item_count: u32) -> (TestApp, MockServer) {
    let items: Vec<Value> = (1..=item_count).map(|number| build_pet_item(number, "20260101000000")).collect();
    let portal = MockServer::start_server(move |request| build_pet_response(&items, request));
    let app = TestApp::new().with_env_var("PLACE_TOUR__URL", &portal.url).with_env_var("PLACE_TOUR__KEY", "key");
    app.run_json_command("sync pet-tour");
    (app, portal)
}

const HAS_DETAILS: &str = "places WHERE (overview, business_hours, tel) = ('숲길', '상시', '02-555-0100')";

#[test]
fn flat_list_after_pet_sync_erases_no_details() {
    let (app, _portal) = sync_pet_items(1);
    let flat_item = json!({ "id": "1", "title": "솔숲 1", "cat": "관광지", "addr": "서울 종로구 느티로 1", "tel": "" });
    app.write_file("pets.json", json!([flat_item]).to_string());
    app.run_json_command("import pets.json");
    assert_eq!(app.count_rows(HAS_DETAILS), 1);
}

#[test]
fn empty_detail_response_erases_nothing_and_is_fetched_again() {
    let (app, portal) = sync_pet_items(1);
    let items = || [build_pet_item(1, "20260201000000")];
    portal.set_responder(move |request| {
        if request.path.contains("detail") { build_portal_page(&[], 0) } else { build_pet_response(&items(), request) }
    });
    assert_eq!((app.run_json_command("sync pet-tour")["warnings"].take(), app.count_rows(HAS_DETAILS)), (json!(1), 1));
    portal.set_responder(move |request| build_pet_response(&items(), request));
    app.run_json_command("sync pet-tour");
    assert_eq!(portal.get_requests("detailCommon2").len(), 3);
}

#[test]
fn hidden_pet_item_is_withdrawn_and_keeps_its_details() {
    let (app, portal) = sync_pet_items(1);
    portal.set_responder(|request| {
        build_pet_response(&[merge_json(build_pet_item(1, "20260201000000"), json!({ "showflag": "0" }))], request)
    });
    app.run_json_command("sync pet-tour");
    assert_eq!(app.count_rows(&format!("{HAS_DETAILS} AND status = 'UNKNOWN'")), 1);
}

#[test]
fn pet_sync_with_repeated_and_missing_row_withdraws_nothing() {
    let (app, portal) = sync_pet_items(6);
    portal.set_responder(|request| {
        build_pet_response(&[1, 1, 3, 4, 5, 6].map(|number| build_pet_item(number, "20260101000000")), request)
    });
    assert_incomplete_sync_withdraws_nothing(&app, "sync pet-tour");
}

#[test]
fn pet_items_with_failing_details_are_reported_and_block_no_other_item() {
    let portal =
        MockServer::start_server(|request| match request.query.get("contentId").map(|id| id.parse::<u32>().unwrap()) {
            Some(..=9) => build_portal_error(10),
            _ => build_pet_response(
                &(1..=12).map(|number| build_pet_item(number, "20260101000000")).collect::<Vec<_>>(),
                request,
            ),
        });
    let app = TestApp::new().with_env_var("PLACE_TOUR__URL", &portal.url).with_env_var("PLACE_TOUR__KEY", "key");
    assert_eq!(app.run_json_command_with_status(3, "sync pet-tour")["complete"], false);
    let report = app.run_json_command_with_status(3, "sync pet-tour");
    assert_eq!(["new", "rejected", "complete"].map(|key| report[key].clone()), [json!(3), json!(9), json!(true)]);
    assert!(report["messages"].to_string().contains("PET_TOUR 9 failed"), "{report}");
}
