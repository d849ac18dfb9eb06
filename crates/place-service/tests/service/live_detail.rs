use std::sync::Arc;

use place_test_support::http::{ApiClient, ApiResponse};
use place_test_support::mock_server::{MockServer, RecordedRequest, build_portal_error, build_portal_page};
use place_test_support::test_app::{FakeClock, TestApp};
use place_test_support::{build_bulk_item, wait_until};
use serde_json::{Value, json};

/// Builds a TourAPI response. A content id is a content type followed by three digits. Ids from 900000 are unknown,
/// and ids that end in 9 have no intro.
fn build_success_response(request: &RecordedRequest) -> (u16, String) {
    let id: u32 = request.query["contentId"].parse().unwrap();
    let intro = json!({ "usetime": "09:00<br>~18:00", "usefee": "무료", "parkingleports": "가능", "firstmenu": "국수", "checkintime": "15:00" });
    match request.path.ends_with("detailCommon2") {
        true if id >= 900_000 => build_portal_page(&[], 0),
        true => build_portal_page(
            &[json!({ "contenttypeid": id / 1000, "title": "솔숲 &amp; 호수", "mapx": "127.1", "mapy": "37.5" })],
            1,
        ),
        false if id % 10 == 9 => build_portal_page(&[], 0),
        false => build_portal_page(&[intro], 1),
    }
}

struct Fixture {
    api: ApiClient,
    portal: MockServer,
    clock: Arc<FakeClock>,
    _guards: Box<dyn std::any::Any>,
}

fn create_app(portal: &MockServer) -> TestApp {
    TestApp::new()
        .with_env_var("PLACE_GUIDE__ENABLED", true)
        .with_env_var("PLACE_TOUR__URL", &portal.url)
        .with_env_var("PLACE_TOUR__KEY", "the-tour-key")
}

impl Fixture {
    fn new() -> Self {
        Self::with_daily_calls(10_000)
    }

    fn with_daily_calls(daily_calls: u32) -> Self {
        let (portal, clock) = (MockServer::start_server(build_success_response), FakeClock::from_kst_hour(9));
        let app = create_app(&portal).with_env_var("PLACE_TOUR__DAILY_CALLS", daily_calls);
        let (api, instance) = app.start_server_with_clock(&clock);
        Self { api, portal, clock, _guards: Box::new((instance, app)) }
    }

    fn get_detail(&self, id: impl std::fmt::Display) -> ApiResponse {
        self.api.without_credentials().send_request(&format!("GET /api/v1/pois/{id}"))
    }

    fn count_lookups(&self) -> usize {
        self.portal.get_requests("detailCommon2").len()
    }
}

#[test]
fn detail_is_cached_six_hours_and_served_stale_during_outage() {
    let fixture = Fixture::new();
    assert_eq!(fixture.get_detail(12001).assert_status(200).json["data"]["title"], "솔숲 & 호수");
    fixture.clock.advance_minutes(359);
    assert_eq!((fixture.get_detail(12001).json["data"]["stale"].clone(), fixture.count_lookups()), (json!(false), 1));

    fixture.portal.set_responder(|_| (500, String::new()));
    fixture.clock.advance_minutes(1);
    assert_eq!(
        (fixture.get_detail(12001).assert_status(200).json["data"]["stale"].clone(), fixture.count_lookups()),
        (json!(true), 2)
    );
    fixture.portal.set_responder(build_success_response);
    fixture.clock.advance_minutes(1);
    assert_eq!((fixture.get_detail(12001).json["data"]["stale"].clone(), fixture.count_lookups()), (json!(false), 3));
}

#[test]
fn upstream_failure_returns_502_and_is_cached_one_minute() {
    let fixture = Fixture::new();
    let failures = [
        build_portal_error(30),
        build_portal_error(22),
        build_portal_error(3),
        (500, r#"{"resultCode":"03"}"#.to_owned()),
        build_portal_page(&[], 1),
        (200, r#"{"resultCode":"10","resultMsg":"INVALID_REQUEST_PARAMETER_ERROR"}"#.to_owned()),
        (200, r#"{"response":{"header":{"resultCode":"0099"}}}"#.to_owned()),
        (401, "Unauthorized".to_owned()),
        (429, "API token quota exceeded".to_owned()),
        (200, "<html>점검 중</html>".to_owned()),
    ];
    for (id, failure) in (12001..).zip(failures) {
        fixture.portal.set_responder(move |_| failure.clone());
        fixture.get_detail(id).assert_error(502, "TOUR-001");
        fixture.portal.set_responder(build_success_response);
        fixture.get_detail(id).assert_status(502);
        fixture.clock.advance_minutes(1);
        fixture.get_detail(id).assert_status(200);
    }
}

#[test]
fn unknown_id_returns_404_and_is_cached_ten_minutes() {
    let fixture = Fixture::new();
    for (minutes, lookup_count) in [(0, 1), (9, 1), (1, 2)] {
        fixture.clock.advance_minutes(minutes);
        fixture.get_detail(900_001).assert_error(404, "TOUR-003");
        assert_eq!(fixture.count_lookups(), lookup_count);
    }
}

#[test]
fn place_id_calls_tour_api_only_for_tour_record() {
    let fixture = Fixture::new();
    let [camp_place_id, tour_place_id] = fixture.api.load_items([
        build_bulk_item("GOCAMPING", "12001", "별빛 캠핑장", 0),
        build_bulk_item("TOUR_API", "12001", "솔숲", 9),
    ]);
    assert_eq!(fixture.get_detail(camp_place_id).assert_status(200).json["data"]["title"], "별빛 캠핑장");
    fixture.get_detail(uuid::Uuid::nil()).assert_status(404);
    assert_eq!(fixture.count_lookups(), 0);
    assert_eq!(fixture.get_detail(tour_place_id).assert_status(200).json["data"]["title"], "솔숲 & 호수");
}

#[test]
fn each_content_type_fills_only_its_block() {
    let fixture = Fixture::new();
    let cases = [
        (12001, "/sight/useTime", "09:00\n~18:00"),
        (14001, "/culture/fee", "무료"),
        (28001, "/leports/parking", "가능"),
        (39001, "/food/signatureMenu", "국수"),
        (32001, "/stay/checkIn", "15:00"),
    ];
    let count_blocks = |poi: &Value| {
        ["sight", "culture", "leports", "food", "stay"].iter().filter(|block| !poi[block].is_null()).count()
    };
    for (id, pointer, value) in cases {
        let poi = fixture.get_detail(id).json["data"].take();
        assert_eq!((poi.pointer(pointer), count_blocks(&poi)), (Some(&json!(value)), 1), "{id}");
    }
    assert_eq!(count_blocks(&fixture.get_detail(12009).assert_status(200).json["data"]), 0);
}

#[test]
fn cache_is_bounded_and_unknown_ids_evict_no_detail() {
    let fixture = Fixture::new();
    fixture.get_detail(12001).assert_status(200);
    fixture.get_detail(900_000).assert_status(404);
    fixture.clock.advance_minutes(1);
    (900_001..902_000).for_each(|id| drop(fixture.get_detail(id)));
    fixture.get_detail(12001).assert_status(200);
    assert_eq!(fixture.count_lookups(), 2001);
    fixture.get_detail(900_000).assert_status(404);
    assert_eq!(fixture.count_lookups(), 2002);
}

#[test]
fn concurrent_requests_share_one_lookup_and_block_no_other_route() {
    let (fixture, response_lock) = (Fixture::new(), Arc::new(std::sync::RwLock::new(())));
    let (write_guard, api) = (response_lock.write().unwrap(), &fixture.api);
    let shared_lock = response_lock.clone();
    fixture
        .portal
        .set_responder(move |request| shared_lock.read().map(|_read_guard| build_success_response(request)).unwrap());
    std::thread::scope(|scope| {
        (0..50).for_each(|_| drop(scope.spawn(|| api.send_request("GET /api/v1/pois/12001").assert_status(200))));
        wait_until("the TourAPI request is blocked", || fixture.count_lookups() == 1);
        api.get_data("/api/v1/places");
        drop(write_guard);
    });
    assert_eq!(fixture.count_lookups(), 1);
}

#[test]
fn log_contains_neither_injected_lines_nor_api_key() {
    let portal = MockServer::start_server(|request| (500, format!("no such key: {}", request.query["serviceKey"])));
    let app = create_app(&portal).with_env_var("PLACE_LOG__LEVEL", "debug");
    let server = app.start_server();
    server.send_request("GET /api/v1/pois/1%0AFORGED").assert_status(404);
    assert!(!server.send_request("GET /api/v1/pois/12001").assert_status(502).text.contains("the-tour-key"));
    let log = server.process.read_log();
    assert!(log.lines().filter(|line| line.contains("1FORGED")).count() == 1 && !log.contains("the-tour-key"), "{log}");
}

#[test]
fn unregistered_ids_use_at_most_half_of_quota() {
    let fixture = Fixture::with_daily_calls(6);
    let [place] = fixture.api.load_items([build_bulk_item("TOUR_API", "12001", "솔숲", 0)]);
    assert_eq!([900_001, 900_002, 900_003, 900_004].map(|id| fixture.get_detail(id).status), [404, 404, 404, 502]);
    assert_eq!(fixture.count_lookups(), 3);
    assert_eq!(fixture.get_detail(place).assert_status(200).json["data"]["title"], "솔숲 & 호수");
}

#[test]
fn quota_is_shared_by_instances_and_reset_at_midnight() {
    let (portal, clock) = (MockServer::start_server(build_success_response), FakeClock::from_kst_hour(23));
    let app = create_app(&portal).with_env_var("PLACE_TOUR__DAILY_CALLS", 2);
    let ((first, _first_guard), (second, _second_guard)) =
        (app.start_server_with_clock(&clock), app.start_server_with_clock(&clock));
    first.send_request("GET /api/v1/pois/12001").assert_status(200);
    second.send_request("GET /api/v1/pois/12002").assert_status(502);
    clock.advance_minutes(60);
    second.send_request("GET /api/v1/pois/12002").assert_status(200);
}

#[test]
fn registered_place_over_quota_returns_registry_values() {
    let fixture = Fixture::with_daily_calls(1);
    let [_, place] = fixture
        .api
        .load_items([build_bulk_item("TOUR_API", "12001", "솔숲", 0), build_bulk_item("PET_TOUR", "12002", "달빛", 9)]);
    fixture.get_detail(12001).assert_status(200);
    for id in [place.as_str(), "12002"] {
        let poi = fixture.get_detail(id).assert_status(200).json["data"].take();
        assert_eq!(json!([poi["contentId"], poi["title"], poi["stale"]]), json!(["12002", "달빛", true]));
    }
    assert_eq!(fixture.count_lookups(), 1);
}

#[test]
fn registered_place_during_outage_returns_registry_values_and_uses_no_quota() {
    let fixture = Fixture::with_daily_calls(1);
    let [place] = fixture.api.load_items([build_bulk_item("TOUR_API", "12001", "솔숲", 0)]);
    fixture.portal.set_responder(|_| (500, String::new()));
    assert_eq!(fixture.get_detail(&place).assert_status(200).json["data"]["title"], "솔숲");
    fixture.portal.set_responder(build_success_response);
    fixture.clock.advance_minutes(1);
    assert_eq!(fixture.get_detail(&place).assert_status(200).json["data"]["title"], "솔숲 & 호수");
}
