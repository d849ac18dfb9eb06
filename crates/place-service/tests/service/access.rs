//! Authorization of every route in the OpenAPI document, for each kind of client.

use std::io::{Read, Write};

use place_test_support::http::{ApiClient, TOKEN};
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string};
use serde_json::{Value, json};

const UNKNOWN_ID: &str = "01a09015-7c00-7000-8000-000000000001";

#[test]
fn documented_routes_exist_and_enforce_their_security_schemes() {
    let app = TestApp::new().with_broker().with_env_var("PLACE_GUIDE__ENABLED", true);
    let server = app.start_server();
    let (member, unverified_admin) = (server.sign_up("member"), server.with_identity_headers(UNKNOWN_ID, "ADMIN"));
    let document = server.without_credentials().send_request("GET /openapi.json").assert_status(200).json;
    assert!(server.without_credentials().send_request("GET /docs/").assert_status(200).text.contains("swagger"));

    let mut route_count = 0;
    for (pattern, operations) in document["paths"].as_object().unwrap() {
        let partial_path = pattern
            .replace("{revision}/{feed}/{operation}.{format}", "r1/static/list.json")
            .replace("{regionId}", "3000000");
        let path: String = partial_path
            .split(['{', '}'])
            .enumerate()
            .map(|(index, part)| if index % 2 == 0 { part } else { UNKNOWN_ID })
            .collect();
        for (method, operation) in operations.as_object().unwrap() {
            let request_line = format!("{} {path}", method.to_uppercase());
            let status = |caller: &ApiClient| {
                let response = caller.send_json(&request_line, json!({}));
                assert!(
                    response.status < 500 && response.status != 405 && response.json["code"] != "RESOURCE_NOT_FOUND",
                    "{request_line}: {}",
                    response.text
                );
                response.status
            };
            let is_unauthorized = [
                &server.without_credentials(),
                &unverified_admin,
                &member.with_header("Cookie", "REFRESH_TOKEN=none"),
                &*server,
            ]
            .map(status)
            .map(|status| status == 401);
            let needs_cookie =
                ["POST /api/token", "POST /api/logout", "DELETE /api/user"].contains(&request_line.as_str());
            let expected = match operation["security"][0]
                .as_object()
                .and_then(|scheme| scheme.keys().next())
                .map(String::as_str)
            {
                _ if needs_cookie => [true; 4],
                Some("token") => [true, true, true, false],
                Some(_) => [true, true, false, true],
                None => [false; 4],
            };
            assert_eq!(is_unauthorized, expected, "{request_line}");
            route_count += 1;
        }
    }
    assert!(route_count > 60, "{route_count}");
}

#[test]
fn identity_headers_from_untrusted_address_return_401() {
    let app = TestApp::new()
        .with_env_var("PLACE_AUTH__MODE", "gateway")
        .with_env_var("PLACE_AUTH__TRUSTED_NETWORKS", "10.0.0.0/8");
    let server = app.start_server();
    let untrusted_client = server.with_identity_headers(UNKNOWN_ID, "ADMIN").with_header("X-Forwarded-For", "10.0.0.1");
    for path in ["/internal/places/indexing", "/api/v1/admin/places/pending", "/%69nternal/places/indexing", "/console"]
    {
        untrusted_client.send_request(&format!("GET {path}")).assert_status(401);
    }
    untrusted_client.send_request("GET /actuator/health").assert_status(200);
}

#[test]
fn unset_token_is_generated_once_and_never_logged() {
    let app = TestApp::new().with_env_var("PLACE_AUTH__TOKEN", "").with_env_var("PLACE_LOG__LEVEL", "trace");
    let (server, token) = (app.start_server(), expect_string(&app.run_json_command("token")["token"]));
    server.send_request("GET /internal/places/indexing").assert_status(401);
    server.with_bearer_token("").send_request("GET /internal/places/indexing").assert_status(401);
    server.with_bearer_token(&token).load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    assert!(token.len() >= 32 && !server.process.read_log().contains(&token));
    assert!(server.process.read_log().lines().all(|request_line| serde_json::from_str::<Value>(request_line).is_ok()));
}

/// Sends requests until one fails, and asserts that the first `burst_size` succeed and that the failure is a 429.
/// `get_client` receives the index of the request. The limit refills over time, so later requests may succeed too.
#[track_caller]
fn assert_rate_limited_after(burst_size: usize, get_client: impl Fn(usize) -> ApiClient) {
    let (success_count, rejection) = (0..200)
        .map(|index| (index, get_client(index).send_request("GET /api/v1/places")))
        .find(|(_, response)| response.status != 200)
        .expect("all 200 requests succeeded");
    assert!(success_count >= burst_size, "only {success_count} of {burst_size} requests succeeded: {rejection:?}");
    assert_eq!(rejection.assert_error(429, "TOO_MANY_REQUESTS").get_header("retry-after"), "1");
}

#[test]
fn anonymous_client_over_rate_limit_gets_429_and_limits_no_other_client() {
    let app = TestApp::new().with_env_var("PLACE_HTTP__REQUESTS_PER_SECOND", 2);
    let server = app.start_server();
    let create_client = |address: &str| server.without_credentials().with_header("X-Forwarded-For", address);
    assert_rate_limited_after(2, |_| create_client("203.0.113.7"));

    create_client("203.0.113.8").send_request("GET /api/v1/places").assert_status(200);
    let operator = server.with_header("X-Forwarded-For", "203.0.113.7");
    for _ in 0..10 {
        operator.send_request("GET /api/v1/places").assert_status(200);
    }
}

#[test]
fn request_with_content_length_over_limit_returns_413() {
    let app = TestApp::new();
    let server = app.start_server();
    let mut socket = std::net::TcpStream::connect(server.base_url.trim_start_matches("http://")).unwrap();
    write!(socket, "POST /internal/places/bulk HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9999999999\r\n\r\n").unwrap();
    let mut status_line = [0; 12];
    socket.read_exact(&mut status_line).unwrap();
    assert_eq!(&status_line, b"HTTP/1.1 413");
}

#[test]
fn deeply_nested_json_body_returns_400_and_server_keeps_serving() {
    let app = TestApp::new();
    let server = app.start_server();
    server
        .try_send_bytes("POST /internal/places/bulk", format!(r#"{{"items":{}"#, "[".repeat(100_000)).as_bytes())
        .unwrap()
        .assert_status(400);
    server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
}

/// Returns the statuses of a place read, an internal route, an admin route and the console.
fn get_statuses(caller: &ApiClient) -> [u16; 4] {
    ["/api/v1/places", "/internal/places/indexing", "/api/v1/admin/places/pending", "/console"]
        .map(|path| caller.send_request(&format!("GET {path}")).status)
}

fn create_gateway_app() -> TestApp {
    TestApp::new()
        .with_env_var("PLACE_AUTH__MODE", "gateway")
        .with_env_var("PLACE_AUTH__TRUSTED_NETWORKS", "127.0.0.0/8")
}

#[test]
fn request_forwarded_by_trusted_network_is_anonymous() {
    let app = create_gateway_app();
    let server = app.start_server();
    for (name, value) in
        [("X-Forwarded-For", "203.0.113.7"), ("X-Forwarded-For", "127.0.0.1"), ("Forwarded", "for=203.0.113.7")]
    {
        assert_eq!(
            get_statuses(&server.with_identity_headers(UNKNOWN_ID, "ADMIN").with_header(name, value)),
            [401; 4],
            "{name}: {value}"
        );
    }
}

#[test]
fn gateway_in_trusted_network_without_forwarding_headers_asserts_identity() {
    let app = create_gateway_app();
    let server = app.start_server();
    assert_eq!(
        get_statuses(&server.with_identity_headers(UNKNOWN_ID, "ADMIN").with_header("X-Real-IP", "203.0.113.7")),
        [200; 4]
    );
}

#[test]
fn listed_gateway_asserts_identity_on_forwarded_requests() {
    let app = create_gateway_app().with_env_var("PLACE_AUTH__GATEWAYS", "127.0.0.1/32");
    let server = app.start_server();
    assert_eq!(
        get_statuses(&server.with_identity_headers(UNKNOWN_ID, "ADMIN").with_header("X-Forwarded-For", "203.0.113.7")),
        [200; 4]
    );
}

#[test]
fn listed_proxy_never_asserts_identity_but_forwards_token() {
    let app = create_gateway_app().with_env_var("PLACE_AUTH__GATEWAYS", "127.0.0.0/8");
    let server = app.start_server_with_env(&[("PLACE_AUTH__TRUSTED_PROXIES", "127.0.0.1/32")]);
    assert_eq!(get_statuses(&server.with_identity_headers(UNKNOWN_ID, "ADMIN")), [401; 4]);
    assert_eq!(get_statuses(&server.with_header("X-Forwarded-For", "203.0.113.7")), [200; 4]);
}

#[test]
fn rate_limit_behind_listed_proxy_counts_appended_hop() {
    let app = TestApp::new()
        .with_env_var("PLACE_HTTP__REQUESTS_PER_SECOND", 1)
        .with_env_var("PLACE_AUTH__TRUSTED_PROXIES", "127.0.0.1/32");
    let server = app.start_server();
    let create_client = |hops: &str| server.without_credentials().with_header("X-Forwarded-For", hops);
    assert_rate_limited_after(1, |index| create_client(&format!("198.51.100.{index}, 203.0.113.7:4711")));
    create_client("203.0.113.8").send_request("GET /api/v1/places").assert_status(200);
}
