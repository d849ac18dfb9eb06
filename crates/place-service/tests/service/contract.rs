//! The twelve endpoints of the reference service, and every error code.

use place_test_support::http::{ApiClient, ApiResponse};
use place_test_support::mock_server::MockServer;
use place_test_support::test_app::{Server, TestApp};
use place_test_support::{broker, build_bulk_item, expect_string, merge_json, pluck_field, wait_until};
use serde_json::{Value, json};

const UNKNOWN_ID: &str = "01a09015-7c00-7000-8000-000000000001";
const USER_ID: &str = "01a09015-7c00-7000-8000-0000000000aa";

fn build_park_item(tel: &str) -> Value {
    let fields =
        json!({ "tel": tel, "lcls2": "VE03", "homepage": "<a href=\"https://example.org\">집</a>", "parking": "가능" });
    merge_json(build_bulk_item("PET_TOUR", "p", "솔숲공원(동문)", 0), fields)
}

fn build_culture_item() -> Value {
    let fields = json!({ "closedDays": "정보없음", "dataBaseDate": "2025-03-24" });
    merge_json(build_bulk_item("CULTURE_CSV", "c", "솔숲공원", 0), fields)
}

fn create_gateway_app() -> TestApp {
    TestApp::new().with_env_var("PLACE_AUTH__MODE", "gateway")
}

fn create_admin_client(server: &Server) -> ApiClient {
    server.with_identity_headers(USER_ID, "ADMIN")
}

/// Loads two records of one park, and returns the id of its place.
fn load_park(server: &Server) -> String {
    let [id, _] = server.load_items([build_park_item("02-555-0100"), build_culture_item()]);
    id
}

fn edit_tel(admin: &ApiClient, place_id: &str) -> ApiResponse {
    admin
        .send_json(&format!("PATCH /api/v1/admin/places/{place_id}"), json!({ "tel": "02-555-0199" }))
        .assert_status(200)
}

fn list_link_ids(admin: &ApiClient, place_id: &str) -> Vec<String> {
    let records = admin.get_data(&format!("/api/v1/admin/places/{place_id}"))["records"].take();
    pluck_field(&records, "/sourceLinkId").iter().map(expect_string).collect()
}

fn detach_link(admin: &ApiClient, place_id: &str, link_id: &str) -> ApiResponse {
    admin.send_request(&format!("DELETE /api/v1/admin/places/{place_id}/sources/{link_id}"))
}

#[test]
fn bulk_load_counts_created_merged_and_skipped_items() {
    let app = create_gateway_app();
    let server = app.start_server();
    let unlocated_item = merge_json(build_bulk_item("GOCAMPING", "g", "먼 캠핑장", 9), json!({ "lat": null }));
    let result =
        server.without_credentials().post_bulk(&[build_park_item("02-555-0100"), build_culture_item(), unlocated_item]);
    for (key, expected_count) in [("created", 1), ("merged", 1), ("skipped", 1), ("pending", 0), ("pendingFailed", 0)] {
        assert_eq!(result[key], expected_count, "{key}");
    }
}

#[test]
fn place_detail_has_reference_fields_and_trace_id() {
    let app = create_gateway_app();
    let server = app.start_server();
    let id = load_park(&server);
    let user = server.with_identity_headers(USER_ID, "USER");

    let response = user
        .with_header("traceparent", "00-68c4f1a2b3d94e0f8a1b2c3d4e5f6a7b-00f067aa0ba902b7-01")
        .send_request(&format!("GET /api/v1/places/{id}"));
    assert_eq!(response.json["code"], "SUCCESS");
    assert_eq!(response.json["traceId"], "68c4f1a2b3d94e0f8a1b2c3d4e5f6a7b");
    assert!(response.text.contains(r#""lat":37.5000000,"lon":127.0000000"#));
    let expected_detail = json!({
        "placeId": id, "name": "솔숲공원(동문)", "placeType": "PARK", "address": "서울특별시 종로구 감나무0길 4", "lat": 37.5, "lon": 127.0,
        "tel": "02-555-0100", "telSource": "PET_TOUR", "homepage": "https://example.org", "reservationUrl": null, "imageUrl": null,
        "overview": null, "businessHours": null, "closedDays": null, "facilities": ["PARKING"], "supplyPoint": false, "status": "ACTIVE",
        "sources": [{ "source": "PET_TOUR", "sourceLabel": "한국관광공사" }, { "source": "CULTURE_CSV", "sourceLabel": "문화정보원" }],
        "dataBaseDate": "2025-03-24",
    });
    for (key, value) in expected_detail.as_object().unwrap() {
        assert_eq!(response.json["data"].get(key), Some(value), "{key}");
    }
}

#[test]
fn documents_from_ingest_are_filtered_by_source_and_labelled() {
    let document = json!({ "source": "PET_TOUR", "title": "솔숲", "body": "동반 가능", "sourceModifiedAt": "2025-09-16T15:31:47", "fetchedAt": null });
    let answer = json!({ "data": { "documents": [document, { "source": "OTHER" }] } }).to_string();
    let ingest = MockServer::start_server(move |_| (200, answer.clone()));
    let app = create_gateway_app().with_env_var("PLACE_INGEST__URL", &ingest.url);
    let server = app.start_server();
    let id = load_park(&server);
    let user = server.with_identity_headers(USER_ID, "USER");

    let documents = user.get_data(&format!("/api/v1/places/{id}/documents"));
    assert_eq!(documents["documents"], json!([merge_json(document, json!({ "sourceLabel": "한국관광공사" }))]));
    assert_eq!(ingest.get_requests(&id)[0].headers["x-user-id"], USER_ID);
}

#[test]
fn documents_return_503_when_ingest_response_is_invalid() {
    let ingest = MockServer::start_server(|_| (500, String::new()));
    let app = create_gateway_app().with_env_var("PLACE_INGEST__URL", &ingest.url);
    let server = app.start_server();
    let id = load_park(&server);
    let user = server.with_identity_headers(USER_ID, "USER");

    for failure in [(500, "{}"), (200, r#"{"data":null}"#), (200, "<html>")] {
        ingest.set_responder(move |_| (failure.0, failure.1.to_owned()));
        user.send_request(&format!("GET /api/v1/places/{id}/documents"))
            .assert_error(503, "PLACE_DOCUMENTS_UNAVAILABLE");
    }
}

#[test]
fn source_change_to_edited_field_is_pending_until_resolved_once() {
    let app = create_gateway_app();
    let server = app.start_server();
    let id = load_park(&server);
    let admin = create_admin_client(&server);
    let user = server.with_identity_headers(USER_ID, "USER");
    let internal_client = server.without_credentials();

    assert_eq!(edit_tel(&admin, &id).json["data"]["telSource"], "MANUAL");
    for (tel, answer, expected_tel) in
        [("02-555-0101", "reject", "02-555-0199"), ("02-555-0102", "approve", "02-555-0102")]
    {
        assert_eq!(internal_client.post_bulk(&[build_park_item(tel)])["pending"], 1);
        let page = admin.get_data("/api/v1/admin/places/pending?page=x&size=9999");
        assert_eq!(page["page"], json!({ "number": 0, "size": 2000, "totalElements": 1, "totalPages": 1 }));
        let pending = &page["content"][0];
        assert_eq!(
            ["fieldName", "currentValue", "newValue"].map(|key| expect_string(&pending[key])),
            ["tel", "02-555-0199", tel]
        );
        let request_line =
            format!("POST /api/v1/admin/places/pending/{}/{answer}", expect_string(&pending["pendingId"]));
        admin.send_request(&request_line).assert_status(204);
        admin.send_request(&request_line).assert_error(409, "PENDING_ALREADY_RESOLVED");
        assert_eq!(user.get_place(&id)["tel"], expected_tel);
    }
}

#[test]
fn detach_of_removed_or_last_link_is_rejected() {
    let app = create_gateway_app();
    let server = app.start_server();
    let id = load_park(&server);
    let admin = create_admin_client(&server);

    let link_ids = list_link_ids(&admin, &id);
    detach_link(&admin, &id, &link_ids[1]).assert_status(204);
    detach_link(&admin, &id, &link_ids[1]).assert_error(404, "PLACE_SOURCE_NOT_FOUND");
    detach_link(&admin, &id, &link_ids[0]).assert_error(409, "PLACE_LAST_SOURCE");
}

#[test]
fn internal_reads_return_summaries_in_request_order_and_index_entries_in_id_order() {
    let app = create_gateway_app();
    let server = app.start_server();
    let id = load_park(&server);
    let admin = create_admin_client(&server);
    let internal_client = server.without_credentials();
    detach_link(&admin, &id, &list_link_ids(&admin, &id)[1]).assert_status(204);

    let other = app.get_place_id("c");
    let summaries = internal_client.get_data(&format!("/internal/places?ids={other},{UNKNOWN_ID}&ids={id}"));
    assert_eq!(pluck_field(&summaries, "/placeId"), [other.as_str(), &id]);
    let first = internal_client.get_data("/internal/places/indexing?size=1");
    assert_eq!(first[0]["placeId"], id);
    assert_eq!(first[0]["sigunguName"], "종로구");
    assert_eq!(first[0]["sidoCode"], "11");
    let updated_at: chrono::NaiveDateTime = expect_string(&first[0]["updatedAt"]).parse().unwrap();
    assert!((place_domain::convert_utc_to_kst(chrono::Utc::now()) - updated_at).num_minutes().abs() < 30);
    assert_eq!(
        pluck_field(&internal_client.get_data(&format!("/internal/places/indexing?after={id}")), "/placeId"),
        [other.as_str()]
    );
}

#[test]
fn consumer_receives_one_event_per_logged_change() {
    let app = create_gateway_app().with_broker();
    let server = app.start_server();
    let id = load_park(&server);
    let admin = create_admin_client(&server);
    edit_tel(&admin, &id);
    for (tel, answer) in [("02-555-0101", "reject"), ("02-555-0102", "approve")] {
        server.post_bulk(&[build_park_item(tel)]);
        let pending_id = expect_string(&admin.get_data("/api/v1/admin/places/pending")["content"][0]["pendingId"]);
        admin.send_request(&format!("POST /api/v1/admin/places/pending/{pending_id}/{answer}")).assert_status(204);
    }
    detach_link(&admin, &id, &list_link_ids(&admin, &id)[1]).assert_status(204);

    let mut events = Vec::new();
    wait_until("the events arrive", || {
        events.extend(broker::drain_queue(&app.name));
        events.len() == 5
    });
    let logged = app.run_sql("SELECT event_id || ' ' || place_id FROM change_log ORDER BY event_id");
    let mut received: Vec<String> = events
        .iter()
        .map(|event| format!("{} {}", expect_string(&event["eventId"]), expect_string(&event["data"]["placeId"])))
        .collect();
    received.sort();
    assert_eq!(received, logged);
    assert_eq!(events[0]["eventType"], "place.updated");
    assert_eq!(events[0]["aggregateType"], "Place");
}

#[test]
fn outbox_retry_publishes_failed_event_only_with_broker() {
    let app = create_gateway_app().with_broker();
    let server = app.start_server();
    let id = load_park(&server);
    let admin = create_admin_client(&server);
    wait_until("the event of the load arrives", || !broker::drain_queue(&app.name).is_empty());

    app.run_sql(&format!("INSERT INTO outbox_retries VALUES ('{UNKNOWN_ID}', DEFAULT, now(), now() + '1 day', '{UNKNOWN_ID}', '{id}', 10, false, 'full')"));
    assert_eq!(pluck_field(&admin.get_data("/api/v1/admin/places/outbox")["content"], "/lastError"), ["full"]);
    let retry = format!("POST /api/v1/admin/places/outbox/{UNKNOWN_ID}/retry");
    app.start_server_with_env(&[("AMQP_URL", "")]).send_request(&retry).assert_error(500, "OUTBOX_REPUBLISH_FAILED");
    assert_eq!(admin.send_request(&retry).assert_status(200).json.get("data"), Some(&Value::Null));
    assert_eq!(pluck_field(&broker::drain_queue(&app.name).into(), "/eventId"), [UNKNOWN_ID]);
}

#[test]
fn request_errors_take_precedence_from_authentication_to_lookup() {
    let app = create_gateway_app();
    let server = app.start_server();
    let id = load_park(&server);
    let admin = create_admin_client(&server);

    server.without_credentials().send_request("GET /nowhere").assert_error(401, "AUTHENTICATION_FAILED");
    server
        .with_identity_headers(USER_ID, "user")
        .send_request(&format!("GET /api/v1/places/{id}"))
        .assert_error(401, "AUTHENTICATION_FAILED");
    server
        .with_identity_headers(USER_ID, "USER")
        .send_request("GET /api/v1/admin/nowhere")
        .assert_error(403, "ACCESS_DENIED");
    admin.send_request("GET /nowhere").assert_error(404, "RESOURCE_NOT_FOUND");
    assert_eq!(
        admin
            .send_request(&format!("POST /api/v1/places/{id}"))
            .assert_error(405, "METHOD_NOT_ALLOWED")
            .get_header("allow"),
        "GET"
    );
    admin.send_request(&format!("GET /api/v1/places/{UNKNOWN_ID}")).assert_error(404, "PLACE_NOT_FOUND");
    admin
        .send_request(&format!("POST /api/v1/admin/places/pending/{UNKNOWN_ID}/approve"))
        .assert_error(404, "PENDING_NOT_FOUND");
}

#[test]
fn invalid_request_returns_400_with_its_code_and_field() {
    let app = create_gateway_app();
    let server = app.start_server();
    let id = load_park(&server);
    let admin = create_admin_client(&server);

    let edit = format!("PATCH /api/v1/admin/places/{id}");
    admin
        .send_json(&edit, json!({ "addressRoad": "감나무길 4", "addressJibun": null }))
        .assert_error(400, "PLACE_ADDRESS_INVALID");

    let bulk = "POST /internal/places/bulk";
    let cases = [
        ("GET /api/v1/places/abc", Value::Null, "placeId"),
        ("GET /internal/places", Value::Null, "ids"),
        (&format!("GET /internal/places?ids={}", [UNKNOWN_ID; 101].join(",")), Value::Null, "ids"),
        (&edit, json!({}), "anyFieldProvided"),
        (&edit, json!({ "name": null }), "nameNotCleared"),
        (&edit, json!({ "status": null }), "statusNotCleared"),
        (&edit, json!({ "status": "OPEN" }), "body"),
        (&edit, json!({ "addressRoad": null, "addressJibun": null }), "addressNotCleared"),
        (&edit, json!({ "homepage": "javascript:alert(1)" }), "homepage"),
        (bulk, json!({ "items": [] }), "items"),
        (bulk, json!({ "items": vec![build_park_item(""); 1001] }), "items"),
        (bulk, json!({ "items": [build_park_item(""), { "source": "PET_TOUR", "sourceId": "1" }] }), "items[1].name"),
    ];
    for (request_line, body, field) in cases {
        assert_eq!(
            admin.send_json(request_line, body).assert_error(400, "VALIDATION_FAILED").json["data"][0]["field"],
            field,
            "{request_line}"
        );
    }
}

#[test]
fn bulk_load_skips_malformed_items_with_reason() {
    let app = create_gateway_app();
    let server = app.start_server();
    let admin = create_admin_client(&server);

    let malformed_item = merge_json(
        build_bulk_item("PET_TOUR", "odd", "솔\0숲", 5),
        json!({ "lat": "NaN", "lon": "1e999", "tel": "9".repeat(400) }),
    );
    assert_eq!(
        pluck_field(
            &admin.post_bulk(&[malformed_item, build_bulk_item("PET_TOUR", "a\0b", "솔숲", 6)])["skips"],
            "/reason"
        ),
        ["UNLOCATED", "INVALID"]
    );
}

#[test]
fn corrupt_stored_place_returns_500_without_stored_value() {
    let app = create_gateway_app();
    let server = app.start_server();
    let id = load_park(&server);
    let admin = create_admin_client(&server);

    app.run_sql("UPDATE places SET status = 'broken'");
    assert!(
        !admin
            .send_request(&format!("GET /api/v1/places/{id}"))
            .assert_error(500, "INTERNAL_ERROR")
            .text
            .contains("broken")
    );
}
