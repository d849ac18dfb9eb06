//! The current binary on a database that the release wrote. `scripts/record-database` lists its contents.

use place_test_support::{build_bulk_item, merge_json};
use serde_json::json;

use crate::fixtures::{assert_recorded_responses, restore_registry, sign_in_member};
use crate::json_subset::ArrayMatch;

/// The latest version of each file that the release imported.
const IMPORT_ARGUMENTS: [&str; 3] = [
    "culture.csv restaurant_licences.csv jeonju_restaurants.csv kto_campsites.csv gocamping.json tour_api.json \
     geocoded.jsonl items_2.jsonl",
    "parks.csv --source parks.toml",
    "vets_2025_06.csv --complete",
];

#[test]
fn live_and_retired_ids_resolve_to_released_values() {
    let app = restore_registry();
    assert_recorded_responses(&app.start_server(), "places.jsonl.gz", ArrayMatch::ByIndex);
}

#[test]
fn admin_views_keep_records_provenance_decisions_and_history() {
    let app = restore_registry();
    assert_recorded_responses(&app.start_server(), "admin.jsonl.gz", ArrayMatch::AnyElement);
}

#[test]
fn verify_finds_no_difference() {
    assert_eq!(restore_registry().run_json_command("verify")["differences"], json!({}));
}

#[test]
fn released_decisions_can_be_undone() {
    let app = restore_registry();
    assert_recorded_responses(&app.start_server(), "undos.jsonl.gz", ArrayMatch::ByIndex);
    app.run_json_command("verify");
}

#[test]
fn released_pending_values_and_review_pairs_can_be_answered() {
    let app = restore_registry();
    assert_recorded_responses(&app.start_server(), "answers.jsonl.gz", ArrayMatch::ByIndex);
    app.run_json_command("verify");
}

#[test]
fn member_signs_in_and_keeps_review_room_and_pin() {
    let app = restore_registry();
    let server = app.start_server();
    assert_recorded_responses(&sign_in_member(&server), "member.jsonl.gz", ArrayMatch::ByIndex);
}

#[test]
fn importing_same_files_changes_no_place() {
    let app = restore_registry();
    let places_before = app.export_places();
    for arguments in IMPORT_ARGUMENTS {
        let summary = app.run_json_command(&format!("import {arguments}"));
        for key in ["new", "withdrawn", "placesCreated"] {
            assert_eq!(summary[key], 0, "{key} of import {arguments}");
        }
    }
    assert_eq!(app.export_places(), places_before);
    assert_recorded_responses(&app.start_server(), "places.jsonl.gz", ArrayMatch::ByIndex);
    app.run_json_command("verify");
}

#[test]
fn new_record_joins_released_place() {
    let app = restore_registry();
    let server = app.start_server();
    let expected_id = app.get_place_id("3000000:3000000-101-2020-00001");
    let record = json!({
        "source": "TOUR_API", "sourceId": "new", "name": "소담식당", "addressRoad": "서울특별시 종로구 소담로 1",
    });
    assert_eq!(server.load_items([record]), [expected_id]);
}

#[test]
fn released_unlocated_record_joins_new_record_with_position() {
    let app = restore_registry();
    let server = app.start_server();
    let location = json!({ "addressRoad": "강원특별자치도 양구군 양구읍 외딴길 9", "lat": "38.1", "lon": "127.99" });
    let [place_id] = server.load_items([merge_json(build_bulk_item("TOUR_API", "new", "두메동물병원", 0), location)]);
    assert_eq!(app.get_place_id("432000001020210008"), place_id);
}
