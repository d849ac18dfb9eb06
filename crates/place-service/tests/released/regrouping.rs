//! The first writing command regroups a database of the release under the current matching rules.

use serde_json::json;

use crate::fixtures::restore_regrouping;

const SOURCE_IDS: [&str; 4] = ["merge-1", "merge-2", "split-1", "split-2"];

#[test]
fn first_writing_command_regroups_places_and_keeps_ids() {
    let app = restore_regrouping();
    let released_ids = SOURCE_IDS.map(|source_id| app.get_place_id(source_id));
    assert_ne!(released_ids[0], released_ids[1]);
    assert_eq!(released_ids[2], released_ids[3]);

    let first_import = app.run_command("import regrouping.jsonl");
    assert_eq!(first_import.exit_code, 0, "{}", first_import.stderr);
    let expected_line = "regrouped under the new matching rules: 1 places merged, 1 split off";
    assert!(first_import.stderr.lines().any(|line| line == expected_line), "{}", first_import.stderr);

    let current_ids = SOURCE_IDS.map(|source_id| app.get_place_id(source_id));
    assert_eq!(current_ids[0], current_ids[1]);
    assert!(released_ids[..2].contains(&current_ids[0]), "the merged place has the new id {}", current_ids[0]);
    assert_eq!(current_ids[2], released_ids[2]);
    assert!(!released_ids.contains(&current_ids[3]), "the record split-2 has the released id {}", current_ids[3]);

    let second_import = app.run_command("import regrouping.jsonl");
    assert_eq!(second_import.exit_code, 0, "{}", second_import.stderr);
    assert!(!second_import.stderr.contains("regrouped"), "{}", second_import.stderr);

    let server = app.start_server();
    for (released_id, current_id) in released_ids[..3].iter().zip(&current_ids) {
        let view = server.get_data(&format!("/api/v1/admin/places/{released_id}"));
        assert_eq!(view["placeId"], current_id.as_str(), "live id of {released_id}");
        server.send_request(&format!("GET /api/v1/places/{released_id}")).assert_status(200);
    }
    let report = app.run_json_command("verify");
    assert_eq!((&report["differences"], &report["findings"]), (&json!({}), &json!([])));
}
