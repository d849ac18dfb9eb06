//! JSON that the release stored must deserialize, and serialize to the same keys and values.

use place_domain::curation::DecisionKind;
use place_domain::{Details, Record};
use place_guide::saves::SaveMessage;
use place_ports::LoadSummary;
use place_test_support::pluck_field;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::fixtures::{read_expected_json, read_expected_json_lines, restore_registry, start_mock_server};
use crate::json_subset::{ArrayMatch, assert_subset};

fn assert_round_trip<T: DeserializeOwned + Serialize>(released_values: Vec<Value>) {
    let type_name = std::any::type_name::<T>();
    for released in released_values {
        let deserialized: T = serde_json::from_str(&released.to_string())
            .unwrap_or_else(|error| panic!("failed to deserialize {released} as {type_name}: {error}"));
        assert_subset(&released, &serde_json::to_value(deserialized).unwrap(), ArrayMatch::ByIndex, type_name);
    }
}

#[test]
fn released_records_round_trip() {
    assert_round_trip::<Record>(pluck_field(&Value::Array(read_expected_json_lines("records.jsonl.gz")), "/record"));
}

#[test]
fn released_details_round_trip() {
    assert_round_trip::<Details>(read_expected_json_lines("details.jsonl.gz"));
}

#[test]
fn released_decisions_of_every_kind_round_trip() {
    let mut rulings = read_expected_json_lines("rulings.jsonl");
    // These decisions have the stored key `companions`.
    for decisions in pluck_field(&read_expected_json("decision_defects.json"), "/decisions") {
        rulings.extend(pluck_field(&decisions, "/ruling"));
    }
    for kind in ["same", "different", "set", "unlock", "reject", "parted", "inheritedLink", "inheritedOffer"] {
        assert!(rulings.iter().any(|ruling| ruling["kind"] == kind), "no recorded ruling has kind {kind}");
    }
    assert_round_trip::<DecisionKind>(rulings);
}

#[test]
fn released_field_values_round_trip() {
    assert_round_trip::<place_domain::FieldValue>(read_expected_json_lines("values.jsonl"));
}

#[test]
fn released_load_summaries_round_trip() {
    assert_round_trip::<LoadSummary>(read_expected_json_lines("load_summaries.jsonl"));
}

#[test]
fn released_save_round_trips() {
    assert_round_trip::<SaveMessage>(vec![read_expected_json("save.json")]);
}

#[test]
fn sync_reads_and_rewrites_released_checkpoint() {
    let tour_api = start_mock_server();
    let app = restore_registry().with_env_var("PLACE_TOUR__URL", &tour_api.url).with_env_var("PLACE_TOUR__KEY", "key");
    assert_eq!(app.run_json_command("sync pet-tour")["unchanged"], 1);
    assert_eq!(tour_api.get_requests("detail").len(), 0, "the sync checkpoint marks the details as current");

    let stored_text = app.run_sql("SELECT checkpoint FROM sync_checkpoints WHERE job = 'PET_TOUR'").remove(0);
    let stored: Value = serde_json::from_str(&stored_text).unwrap();
    // The values of `day` and `calls` depend on the date of the run.
    assert!(stored["day"].is_string() && stored["calls"][0].is_u64() && stored["calls"][1].is_u64(), "{stored}");
    let mut expected = read_expected_json("bookmark.json");
    expected.as_object_mut().unwrap().retain(|key, _| key != "day" && key != "calls");
    assert_subset(&expected, &stored, ArrayMatch::ByIndex, "bookmark");
}
