//! The upgrade repairs what the released version's merges, detachments and undos did wrong.

use place_test_support::http::ApiClient;
use place_test_support::test_app::TestApp;
use place_test_support::{expect_string, pluck_field};
use serde_json::{Value, json};

use crate::fixtures::restore_decision_defects;

fn get_admin_view(api: &ApiClient, id: &str) -> Value {
    api.get_data(&format!("/api/v1/admin/places/{id}"))
}

fn apply_step(app: &TestApp, api: &ApiClient, step: &Value) {
    let Some(source_id) = step["detach"].as_str() else { return api.undo_decision(&expect_string(&step["undo"])) };
    let place_id = app.get_place_id(source_id);
    let view = get_admin_view(api, &place_id);
    let record = view["records"].as_array().unwrap().iter().find(|record| record["sourceId"] == source_id).unwrap();
    api.send_request(&format!(
        "DELETE /api/v1/admin/places/{place_id}/sources/{}",
        expect_string(&record["sourceLinkId"])
    ))
    .assert_status(204);
}

#[test]
fn upgrade_repairs_every_case_determined_by_stored_decisions() {
    let (app, cases) = restore_decision_defects();
    let server = app.start_server();
    for case in &cases {
        case["remainingSteps"].as_array().into_iter().flatten().for_each(|step| apply_step(&app, &server, step));
        for (label, expected) in case["expected"].as_object().unwrap() {
            let view = get_admin_view(&server, &expect_string(&case["ids"][label]));
            let mut source_ids: Vec<String> =
                pluck_field(&view["records"], "/sourceId").iter().map(expect_string).collect();
            source_ids.sort();
            let live_label =
                case["ids"].as_object().unwrap().iter().find(|(_, id)| **id == view["placeId"]).map(|(label, _)| label);
            let served = json!({ "name": view["name"], "liveId": live_label, "overview": view["overview"], "sourceIds": source_ids });
            assert_eq!(served, *expected, "id {label} of the case {}", case["name"]);
        }
    }
    let report = app.run_json_command("verify");
    assert_eq!((&report["differences"], &report["findings"]), (&json!({}), &json!([])));
}

#[test]
fn verify_lists_modified_split_record_until_curator_decides() {
    let (app, cases) = restore_decision_defects();
    app.run_sql("UPDATE records SET received_at = now() WHERE source_id = 'merge:a2'");
    let findings = app.run_json_command("verify")["findings"].take();
    assert!(findings.as_array().unwrap().len() == 1 && expect_string(&findings[0]).contains("merge:a2"), "{findings}");

    let ids = &cases.iter().find(|case| case["name"] == "merge").unwrap()["ids"];
    app.start_server().merge_places(&expect_string(&ids["a"]), &expect_string(&ids["split"]));
    assert_eq!(app.run_json_command("verify")["findings"], json!([]));
}
