//! Calls to Kakao, ingest and Eureka, against mock servers on loopback.

use place_test_support::mock_server::MockServer;
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, merge_json, pluck_field, wait_until};
use serde_json::{Value, json};

fn build_unlocated_item(id: &str, name: &str, site_index: u32) -> Value {
    merge_json(build_bulk_item("GOCAMPING", id, name, site_index), json!({ "lat": null, "lon": null }))
}

fn build_geocoder_response(address_type: &str) -> (u16, String) {
    (200, json!({ "documents": [{ "address_type": address_type, "x": "127.1234567", "y": "37.6543210" }] }).to_string())
}

#[test]
fn geocoder_is_called_last_and_outage_is_not_stored_as_miss() {
    let kakao = MockServer::start_server(|_| {
        (400, r#"{"code":-10,"msg":"API limit has been exceeded for the-kakao-key"}"#.to_owned())
    });
    let app =
        TestApp::new().with_env_var("PLACE_KAKAO__URL", &kakao.url).with_env_var("PLACE_KAKAO__KEY", "the-kakao-key");
    let app = app.with_env_var("PLACE_KAKAO__RETRY_SECONDS", 1);
    let server = app.start_server();
    server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_unlocated_item("2", "솔숲", 0)]);
    assert!(kakao.get_requests("").is_empty());

    assert_eq!(
        pluck_field(&server.post_bulk(&[build_unlocated_item("3", "달빛 캠핑장", 3)])["skips"], "/reason"),
        ["GEOCODER_UNAVAILABLE"]
    );
    assert_eq!(
        kakao.get_requests("/v2/local/search/address.json")[0].headers["authorization"],
        "KakaoAK the-kakao-key"
    );
    kakao.set_responder(|request| {
        build_geocoder_response(if request.query["query"].contains("3길") { "ROAD_ADDR" } else { "ROAD" })
    });
    wait_until("a retry geocodes record 3", || !app.get_place_id("3").is_empty());
    let id = app.get_place_id("3");
    assert_eq!(
        (server.get_place(&id)["lat"].clone(), server.get_place(&id)["coordSource"].clone()),
        (json!(37.654321), json!("GEOCODED"))
    );
    assert_eq!(
        pluck_field(&server.post_bulk(&[build_unlocated_item("4", "별빛 캠핑장", 4)])["skips"], "/reason"),
        ["UNLOCATED"]
    );
    assert!(!server.process.read_log().contains("the-kakao-key"));

    assert_eq!(app.run_json_command("purge-geocodes")["purged"], 1);
    assert_eq!(
        (server.get_place(&id)["lat"].clone(), app.count_rows("records WHERE records::text LIKE '%GEOCODED%'")),
        (json!(37.65), 0)
    );
}

fn create_geocoding_app(kakao: &MockServer) -> TestApp {
    let app = TestApp::new().with_env_var("PLACE_KAKAO__URL", &kakao.url).with_env_var("PLACE_KAKAO__KEY", "key");
    app.with_env_var("PLACE_KAKAO__RETRY_SECONDS", 1)
}

#[test]
fn record_is_geocoded_again_after_400_unrelated_to_address() {
    let kakao = MockServer::start_server(|_| build_geocoder_response("ROAD_ADDR"));
    let app = create_geocoding_app(&kakao);
    let server = app.start_server();
    let coded_bodies = [-1, -7, -11, -603, -9798].map(|code| json!({ "code": code, "msg": "오류" }).to_string());
    let uncoded_bodies =
        [r#"{"errorType":"BadRequest","message":"오류"}"#, "<html>Bad Request</html>"].map(String::from);
    for (site_index, body) in (0..).zip(coded_bodies.into_iter().chain(uncoded_bodies)) {
        let response_body = body.clone();
        kakao.set_responder(move |_| (400, response_body.clone()));
        let result = server.post_bulk(&[build_unlocated_item(
            &site_index.to_string(),
            &format!("달빛 {site_index}호 캠핑장"),
            site_index,
        )]);
        assert_eq!(pluck_field(&result["skips"], "/reason"), ["GEOCODER_UNAVAILABLE"], "{body}");
    }
    kakao.set_responder(|_| build_geocoder_response("ROAD_ADDR"));
    wait_until("all records are located", || app.count_rows("records WHERE place_id IS NULL") == 0);
}

#[test]
fn address_rejected_as_invalid_parameter_is_stored_as_miss() {
    let kakao = MockServer::start_server(|_| build_geocoder_response("ROAD_ADDR"));
    let app = create_geocoding_app(&kakao);
    let server = app.start_server();
    let bodies = [r#"{"code":-2,"msg":"오류"}"#, r#"{"errorType":"ValidationError","message":"오류"}"#];
    for (site_index, body) in (0..).zip(bodies) {
        kakao.set_responder(move |_| (400, body.to_owned()));
        server.post_bulk(&[build_unlocated_item(&site_index.to_string(), "달빛 캠핑장", site_index)]);
        assert_eq!(app.count_rows(&format!("geocoder_misses WHERE source_id = '{site_index}'")), 1, "{body}");
    }
}

#[test]
fn misses_stored_before_upgrade_are_geocoded_again() {
    let kakao = MockServer::start_server(|_| (200, json!({ "documents": [] }).to_string()));
    let app = create_geocoding_app(&kakao);
    app.start_server().post_bulk(&[build_unlocated_item("1", "달빛 캠핑장", 3)]);
    assert_eq!(app.count_rows("geocoder_misses"), 1);

    app.run_sql(
        "DELETE FROM __diesel_schema_migrations WHERE version = '20270106000006'; \
         /* Migration 6 runs again, and uses these columns, which migration 7 renames. */ \
         ALTER TABLE records ADD cluster bigint; ALTER TABLE places ADD cluster bigint; \
         ALTER TABLE geocoder_misses ADD at timestamptz",
    );
    kakao.set_responder(|_| build_geocoder_response("ROAD_ADDR"));
    let _server = app.start_server();
    wait_until("the record is located", || !app.get_place_id("1").is_empty());
}

#[test]
fn unresponsive_geocoder_blocks_neither_request_nor_write_lock() {
    let kakao = MockServer::start_server(|_| {
        loop {
            std::thread::park();
        }
    });
    let app = TestApp::new().with_env_var("PLACE_KAKAO__URL", &kakao.url).with_env_var("PLACE_KAKAO__KEY", "key");
    let server = app.start_server();
    std::thread::scope(|scope| {
        let bulk_thread = scope.spawn(|| server.post_bulk(&[build_unlocated_item("1", "달빛 캠핑장", 3)]));
        wait_until("Kakao receives a request", || !kakao.get_requests("").is_empty());
        app.run_sql("SELECT FROM change_log_head FOR UPDATE NOWAIT");
        assert_eq!(bulk_thread.join().unwrap()["skipped"], 1);
    });
}

#[test]
fn without_ingest_documents_come_from_records() {
    let app = TestApp::new();
    app.write_file(
        "camps.json",
        r#"[{"contentId":"1","facltNm":"솔숲캠핑장","mapX":"127","mapY":"37.5","animalCmgCl":"가능(소형견)"}]"#,
    );
    app.run_json_command("import camps.json");
    let documents = app.start_server().get_data(&format!("/api/v1/places/{}/documents", app.get_place_id("1")));
    assert_eq!(pluck_field(&documents["documents"], "/body"), ["[animalCmgCl] 가능(소형견)"]);
}

#[test]
fn instance_registers_with_eureka_and_discovers_ingest() {
    let ingest = MockServer::start_server(|request| {
        (200, json!({ "data": { "documents": [{ "source": "PET_TOUR", "title": request.path }] } }).to_string())
    });
    let port = url::Url::parse(&ingest.url).unwrap().port();
    let application =
        json!({ "application": { "instance": { "hostName": "127.0.0.1", "port": { "$": port }, "status": "UP" } } });
    let eureka = MockServer::start_server(move |request| match request.method.as_str() {
        "POST" => (204, String::new()),
        // Simulates a restarted Eureka server that has lost the registration.
        "PUT" => (404, String::new()),
        _ => (200, application.to_string()),
    });
    let app = TestApp::new()
        .with_env_var("PLACE_EUREKA__URL", format!("{}/eureka", eureka.url))
        .with_env_var("PLACE_EUREKA__HEARTBEAT_SECONDS", 1);
    let mut server = app.start_server();
    let list_methods = || {
        eureka
            .get_requests("/eureka/apps/PLACE-SERVICE")
            .into_iter()
            .map(|request| request.method)
            .collect::<Vec<_>>()
            .join(" ")
    };
    wait_until("the instance registers again", || list_methods().starts_with("POST PUT POST"));
    assert_eq!(
        server.send_request("GET /actuator/health").assert_status(200).json["components"]["eureka"]["status"],
        "UP"
    );

    let [older_id, newer_id] =
        server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_bulk_item("PET_TOUR", "2", "달빛", 9)]);
    server.merge_places(&older_id, &newer_id);
    let titles = pluck_field(&server.get_data(&format!("/api/v1/places/{older_id}/documents"))["documents"], "/title");
    assert_eq!(titles, [older_id, newer_id].map(|id| format!("/internal/raw/{id}/documents")));

    server.process.send_sigterm();
    assert!(server.process.child.wait().unwrap().success() && list_methods().contains("DELETE"));
}
