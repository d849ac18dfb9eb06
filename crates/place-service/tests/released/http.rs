//! The OpenAPI document, response bodies and metric names.

use place_test_support::test_app::TestApp;
use serde_json::Value;

use crate::fixtures::{assert_recorded_responses, read_expected_json, restore_registry};
use crate::json_subset::{ArrayMatch, assert_subset};

/// Removes descriptions, summaries and examples. A schema property with such a name is an object, and stays.
fn remove_prose(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, member| {
                member.is_object() || !matches!(key.as_str(), "description" | "summary" | "example")
            });
            members.values_mut().for_each(remove_prose);
        }
        Value::Array(elements) => elements.iter_mut().for_each(remove_prose),
        _ => {}
    }
}

#[test]
fn openapi_document_keeps_released_operations_and_schemas() {
    let mut expected = read_expected_json("openapi.json.gz");
    expected.as_object_mut().unwrap().retain(|key, _| key == "paths" || key == "components");
    remove_prose(&mut expected);
    let app = TestApp::new().with_env_var("PLACE_GUIDE__ENABLED", true);
    let actual = app.start_server().send_request("GET /openapi.json").assert_status(200).json;
    assert_subset(&expected, &actual, ArrayMatch::AnyElement, "openapi.json");
}

#[test]
fn searches_lookups_and_queues_keep_released_bodies() {
    let app = restore_registry();
    assert_recorded_responses(&app.start_server(), "queries.jsonl.gz", ArrayMatch::ByIndex);
}

#[test]
fn metrics_keep_released_names_and_labels() {
    let app = TestApp::new();
    let server = app.start_server();
    server.send_request("GET /api/v1/places").assert_status(200);
    let metrics = server.send_request("GET /actuator/prometheus").assert_status(200).text;
    for expected_line in [
        "# TYPE http_server_requests_seconds histogram",
        r#"http_server_requests_seconds_count{method="GET",uri="/api/v1/places",status="200"} 1"#,
        "place_events_waiting 0",
        "place_events_stuck 0",
        "place_review_pairs 0",
        "place_pending_values 0",
        "place_unlocated_records 0",
        "place_database_up 1",
    ] {
        assert!(metrics.lines().any(|line| line == expected_line), "{expected_line:?} is not in:\n{metrics}");
    }
}
