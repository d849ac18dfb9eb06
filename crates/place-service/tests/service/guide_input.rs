//! The guide's routes reject input that they would otherwise ignore.

use place_test_support::http::ApiClient;
use place_test_support::pluck_field;
use place_test_support::test_app::{Server, TestApp};
use serde_json::{Value, json};

const GUIDE_TAGS: [&str; 5] = ["members", "restaurants", "reviews", "rooms", "pins"];
const UNUSED_ID: &str = "01a09015-7c00-7000-8000-000000000001";

fn start_guide() -> (TestApp, Server, ApiClient) {
    let app = TestApp::new().with_env_var("PLACE_GUIDE__ENABLED", true);
    let server = app.start_server();
    let member = server.sign_up("member");
    (app, server, member)
}

/// Returns the method and a well-formed path of each guide route in the OpenAPI document.
fn list_guide_routes(api: &ApiClient) -> Vec<String> {
    let document = api.send_request("GET /openapi.json").assert_status(200).json;
    let mut routes = Vec::new();
    for (pattern, operations) in document["paths"].as_object().unwrap() {
        let pattern = pattern.replace("{regionId}", "3000000").replace("{reviewId}", "1");
        let parts = pattern.split(['{', '}']).enumerate();
        let path: String = parts.map(|(index, part)| if index % 2 == 0 { part } else { UNUSED_ID }).collect();
        for (method, operation) in operations.as_object().unwrap() {
            if GUIDE_TAGS.iter().any(|tag| operation["tags"][0] == *tag) {
                routes.push(format!("{} {path}", method.to_uppercase()));
            }
        }
    }
    assert!(routes.len() > 30, "{routes:?}");
    routes
}

#[test]
fn every_guide_route_rejects_unknown_query_parameter() {
    let (_app, server, member) = start_guide();
    for route in list_guide_routes(&server) {
        let response = member.send_json(&format!("{route}?dryRun=true"), json!({}));
        assert!(response.status == 400 && response.text.contains("dryRun"), "{route}: {}", response.text);
    }
    server.send_request("POST /api/v1/admin/saves/dead/replay?dryRun=true").assert_error(400, "VALIDATION_FAILED");
}

#[test]
fn every_guide_route_rejects_unknown_body_key() {
    let (_app, server, member) = start_guide();
    let can_send_body = |route: &&String| !route.starts_with("GET") && !route.starts_with("DELETE");
    for route in list_guide_routes(&server).iter().filter(can_send_body) {
        let response = member.send_json(route, json!({ "dryRun": true }));
        assert!(response.status == 400 && response.text.contains("dryRun"), "{route}: {}", response.text);
    }
}

#[test]
fn profile_update_with_password_changes_nothing() {
    let (_app, _server, member) = start_guide();
    let response =
        member.send_json("PUT /api/user", json!({ "name": "새 이름", "password": "secret-2!" })).assert_status(400);
    assert!(response.text.contains("password"), "{}", response.text);
    assert_eq!(member.send_request("GET /api/user").assert_status(200).json["name"], "member");
}

#[test]
fn route_without_request_body_accepts_empty_body() {
    let (_app, _server, member) = start_guide();
    member.send_request("POST /api/token").assert_status(200);
    for body in [json!({}), Value::Null] {
        member.send_json("POST /api/token", body).assert_status(200);
    }
}

#[test]
fn list_that_is_unpaged_by_default_is_paged_on_request() {
    let (_app, _server, member) = start_guide();
    let regions = member.send_request("GET /api/region?page=1&size=2").assert_status(200).json;
    assert_eq!(pluck_field(&regions, "/name"), ["용산구", "성동구"]);
    member.send_request("GET /api/restaurant/popular?latitude=37.5&longitude=127&page=0&size=10").assert_status(200);

    member.send_json("POST /api/v1/rooms", json!({ "name": "주말", "color": "#ff0000" })).assert_status(201);
    let rooms = member.send_request("GET /api/v1/rooms?page=1&pageSize=1").assert_status(200).json;
    assert_eq!(pluck_field(&rooms["data"], "/name"), ["주말"]);
    assert_eq!(rooms["pagination"], json!({ "page": 1, "pageSize": 1, "hasNext": false }));
}
