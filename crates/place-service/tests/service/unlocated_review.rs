//! Review pairs of a place and a record without a position.

use place_test_support::http::ApiClient;
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string, merge_json};
use serde_json::{Value, json};

const ADMIN_PATH: &str = "/api/v1/admin/places";
const UNLOCATED_RECORDS: &str = "records WHERE place_id IS NULL";

fn build_unlocated_listing(site_index: u32) -> Value {
    let fields = json!({ "tel": "02-555-0103", "lat": null, "lon": null });
    merge_json(build_bulk_item("CULTURE_CSV", "listing", "햇살동물병원", site_index), fields)
}

/// Loads a licence, and a listing without a position that has its name and phone number at another address. Returns the
/// id of the licence's place.
pub fn create_unlocated_pair(api: &ApiClient) -> String {
    let licence = build_bulk_item("MOIS_VET", "licence", "햇살동물병원", 0);
    let [id] = api.load_items([merge_json(licence, json!({ "tel": "02-555-0103" }))]);
    api.post_bulk(&[build_unlocated_listing(9)]);
    id
}

fn list_all_pairs(api: &ApiClient) -> Value {
    api.get_data(&format!("{ADMIN_PATH}/review?includeUnlocated=true"))["content"].take()
}

/// Returns the request line that answers the first review pair with `verdict`.
fn build_answer_request(api: &ApiClient, verdict: &str) -> String {
    format!("POST {ADMIN_PATH}/review/{}/{verdict}", expect_string(&list_all_pairs(api)[0]["reviewId"]))
}

fn get_updated_at(api: &ApiClient, id: &str) -> String {
    expect_string(&api.get_data(&format!("{ADMIN_PATH}/{id}"))["updatedAt"])
}

#[test]
fn unlocated_pair_is_returned_only_with_include_unlocated() {
    let app = TestApp::new();
    let server = app.start_server();
    let id = create_unlocated_pair(&server);

    let default_page = server.get_data(&format!("{ADMIN_PATH}/review"));
    assert_eq!(default_page["content"], json!([]));
    assert_eq!(default_page["page"]["totalElements"], 0);
    assert_eq!(server.get_data(&format!("{ADMIN_PATH}/{id}"))["review"], json!([]));

    let pairs = list_all_pairs(&server);
    let expected_side =
        json!({ "placeId": null, "source": "CULTURE_CSV", "sourceId": "listing", "name": "햇살동물병원" });
    assert_eq!(pairs[0]["a"], expected_side);
    assert_eq!(pairs[0]["b"]["placeId"], id);
    assert!((0.0..=1.0).contains(&pairs[0]["score"].as_f64().unwrap()));
    assert_eq!(server.get_data(&format!("{ADMIN_PATH}/{id}?includeUnlocated=true"))["review"], pairs);
    server
        .send_request(&format!("GET {ADMIN_PATH}/review?includeUnlocated=yes"))
        .assert_error(400, "VALIDATION_FAILED");
}

#[test]
fn export_writes_empty_place_id_and_score() {
    let app = TestApp::new();
    let server = app.start_server();
    let id = create_unlocated_pair(&server);

    app.run_json_command("export --out places.csv --review review.csv");

    let score = list_all_pairs(&server)[0]["score"].as_f64().unwrap();
    let csv = app.read_file("review.csv");
    assert!(csv.contains(",place_id_a,place_id_b,score\n"), "{csv}");
    assert!(csv.ends_with(&format!(",햇살동물병원,,{id},{score:.3}\n")), "{csv}");
}

#[test]
fn same_adds_record_to_place_without_new_id() {
    let app = TestApp::new();
    let server = app.start_server();
    let id = create_unlocated_pair(&server);

    server.send_request(&build_answer_request(&server, "same")).assert_status(200);

    assert_eq!(app.get_place_id("listing"), id);
    assert_eq!(["places", "retired_ids", "review_pairs"].map(|rows| app.count_rows(rows)), [1, 0, 0]);
}

#[test]
fn different_leaves_record_without_place_and_outlasts_load() {
    let app = TestApp::new();
    let server = app.start_server();
    create_unlocated_pair(&server);

    server.send_request(&build_answer_request(&server, "different")).assert_status(200);
    server.post_bulk(&[build_unlocated_listing(18)]);

    assert_eq!(["places", UNLOCATED_RECORDS, "review_pairs"].map(|rows| app.count_rows(rows)), [1, 1, 0]);
}

#[test]
fn undo_of_either_answer_restores_place_and_pair() {
    let app = TestApp::new();
    let server = app.start_server();
    let id = create_unlocated_pair(&server);
    let expected = (server.get_place(&id), list_all_pairs(&server));

    for verdict in ["same", "different"] {
        let response = server.send_request(&build_answer_request(&server, verdict)).assert_status(200);
        server.undo_decision(&response.get_header("x-decision-id"));

        assert_eq!((server.get_place(&id), list_all_pairs(&server)), expected, "{verdict}");
        let row_counts = ["places", "retired_ids", UNLOCATED_RECORDS].map(|rows| app.count_rows(rows));
        assert_eq!(row_counts, [1, 0, 1], "{verdict}");
    }
}

#[test]
fn answer_returns_409_if_place_or_unlocated_record_changed() {
    let app = TestApp::new();
    let server = app.start_server();
    let id = create_unlocated_pair(&server);
    let build_request = || format!("{}?seen={}", build_answer_request(&server, "same"), get_updated_at(&server, &id));

    let request = build_request();
    server.send_json(&format!("PATCH {ADMIN_PATH}/{id}"), json!({ "overview": "고침" })).assert_status(200);
    server.send_request(&request).assert_error(409, "PLACE_CHANGED");

    let request = build_request();
    server.post_bulk(&[build_unlocated_listing(18)]);
    server.send_request(&request).assert_error(409, "PLACE_CHANGED");

    server.send_request(&build_request()).assert_status(200);
}
