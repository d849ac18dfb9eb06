//! A decision applies to the whole places that the curator saw, and its undo restores them.

use place_test_support::http::ApiClient;
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string, merge_json, pluck_field};
use serde_json::{Value, json};

const ADMIN_PATH: &str = "/api/v1/admin/places";

/// Returns the id of the decision.
fn detach_record(app: &TestApp, api: &ApiClient, source_id: &str) -> String {
    let path = format!("{ADMIN_PATH}/{}", app.get_place_id(source_id));
    let view = api.get_data(&path);
    let record = view["records"].as_array().unwrap().iter().find(|record| record["sourceId"] == source_id).unwrap();
    api.send_request(&format!("DELETE {path}/sources/{}", expect_string(&record["sourceLinkId"])))
        .assert_status(204)
        .get_header("x-decision-id")
}

/// Returns the id of the decision.
fn edit_place(api: &ApiClient, id: &str, fields: Value) -> String {
    api.send_json(&format!("PATCH {ADMIN_PATH}/{id}"), fields).assert_status(200).get_header("x-decision-id")
}

fn get_updated_at(api: &ApiClient, id: &str) -> String {
    expect_string(&api.get_data(&format!("{ADMIN_PATH}/{id}"))["updatedAt"])
}

fn get_first_review_path(api: &ApiClient) -> String {
    format!(
        "{ADMIN_PATH}/review/{}",
        expect_string(&api.get_data(&format!("{ADMIN_PATH}/review"))["content"][0]["reviewId"])
    )
}

fn build_review_pair() -> [Value; 2] {
    [build_bulk_item("PET_TOUR", "x", "별다방", 0), build_bulk_item("CULTURE_CSV", "y", "별다방 약국", 0)]
}

#[test]
fn merge_keeps_weakly_linked_record_in_place() {
    let app = TestApp::new();
    let server = app.start_server();
    let [first, _, second] = server.load_items([
        build_bulk_item("PET_TOUR", "a", "노을동물병원", 0),
        build_bulk_item("CULTURE_CSV", "a2", "노을동물의료센터", 0),
        build_bulk_item("PET_TOUR", "b", "샛별동물병원", 40),
    ]);
    server.merge_places(&first, &second);
    assert_eq!(["a", "a2", "b"].map(|record| app.get_place_id(record)), [&first; 3].map(String::clone));
}

#[test]
fn undoing_two_merges_and_detachment_restores_every_id() {
    let app = TestApp::new();
    let server = app.start_server();
    let ids = server.load_items([
        build_bulk_item("PET_TOUR", "a", "솔숲", 0),
        build_bulk_item("PET_TOUR", "b", "달빛", 9),
        build_bulk_item("PET_TOUR", "c", "별빛", 18),
    ]);
    let decisions = [
        server.merge_places(&ids[0], &ids[1]),
        server.merge_places(&ids[2], &ids[1]),
        detach_record(&app, &server, "a"),
    ];
    decisions.iter().rev().for_each(|decision| server.undo_decision(decision));
    assert_eq!(["a", "b", "c"].map(|record| app.get_place_id(record)), ids);
}

#[test]
fn undoing_first_of_two_merges_separates_only_its_place() {
    let app = TestApp::new();
    let server = app.start_server();
    let [a, b, c] = server.load_items([
        build_bulk_item("PET_TOUR", "a", "솔숲", 0),
        build_bulk_item("PET_TOUR", "b", "달빛", 9),
        build_bulk_item("PET_TOUR", "c", "별빛", 18),
    ]);
    let first_merge = server.merge_places(&a, &b);
    server.merge_places(&a, &c);
    server.undo_decision(&first_merge);
    assert_eq!(["a", "b", "c"].map(|record| app.get_place_id(record)), [a.clone(), b, a]);
}

#[test]
fn detachment_after_undone_detachment_leaves_id_and_its_locks() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id, _] = server
        .load_items([build_bulk_item("PET_TOUR", "a", "솔숲", 0), build_bulk_item("CULTURE_CSV", "b", "솔숲", 0)]);
    edit_place(&server, &id, json!({ "overview": "고침" }));
    server.undo_decision(&detach_record(&app, &server, "b"));
    detach_record(&app, &server, "a");
    assert_eq!(
        (app.get_place_id("b"), expect_string(&server.get_place(&id)["overview"])),
        (id.clone(), "고침".to_owned())
    );
    assert_ne!(app.get_place_id("a"), id);
}

#[test]
fn undoing_merge_restores_approximate_position() {
    let app = TestApp::new();
    let server = app.start_server();
    let [a, b] =
        server.load_items([build_bulk_item("PET_TOUR", "a", "솔숲", 0), build_bulk_item("PET_TOUR", "b", "달빛", 90)]);
    server.post_bulk(&[merge_json(build_bulk_item("PET_TOUR", "b", "달빛", 91), json!({ "lat": null, "lon": null }))]);
    let before = server.get_place(&b);
    server.undo_decision(&server.merge_places(&a, &b));
    assert_eq!((server.get_place(&b), expect_string(&before["coordSource"])), (before, "APPROXIMATE".to_owned()));
}

#[test]
fn answer_to_pair_whose_place_was_merged_returns_409() {
    let app = TestApp::new();
    let server = app.start_server();
    let [_, y] = server.load_items(build_review_pair());
    let [z] = server.load_items([build_bulk_item("PET_TOUR", "z", "달빛", 40)]);
    let review_path = get_first_review_path(&server);
    server.merge_places(&y, &z);
    for verdict in ["same", "different"] {
        server.send_request(&format!("POST {review_path}/{verdict}")).assert_error(409, "PLACE_CHANGED");
    }
    server.send_request(&format!("POST {}/same", get_first_review_path(&server))).assert_status(200);
}

#[test]
fn answer_with_stale_seen_returns_409_for_either_place() {
    let app = TestApp::new();
    let server = app.start_server();
    let ids = server.load_items(build_review_pair());
    let (review_path, mut seen) = (get_first_review_path(&server), get_updated_at(&server, &ids[0]));
    for id in &ids {
        edit_place(&server, id, json!({ "overview": "고침" }));
        for verdict in ["same", "different"] {
            server
                .send_request(&format!("POST {review_path}/{verdict}?seen={seen}"))
                .assert_error(409, "PLACE_CHANGED");
        }
        seen = get_updated_at(&server, id);
    }
    server.send_request(&format!("POST {review_path}/same?seen={seen}")).assert_status(200);
}

#[test]
fn approve_reject_undo_and_merge_with_stale_time_return_409() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id, other] =
        server.load_items([build_bulk_item("PET_TOUR", "a", "솔숲", 0), build_bulk_item("PET_TOUR", "b", "달빛", 9)]);
    let (seen, decision) = (get_updated_at(&server, &id), edit_place(&server, &id, json!({ "overview": "고침" })));
    server.post_bulk(&[merge_json(build_bulk_item("PET_TOUR", "a", "솔숲", 0), json!({ "overview": "새 소개" }))]);
    let pending = expect_string(&server.get_data(&format!("{ADMIN_PATH}/pending"))["content"][0]["pendingId"]);
    for path in [
        format!("pending/{pending}/approve"),
        format!("pending/{pending}/reject"),
        format!("decisions/{decision}/undo"),
    ] {
        server.send_request(&format!("POST {ADMIN_PATH}/{path}?seen={seen}")).assert_error(409, "PLACE_CHANGED");
    }
    let merge = json!({ "placeId": id, "updatedAt": seen });
    server.send_json(&format!("POST {ADMIN_PATH}/{other}/merge"), merge).assert_error(409, "PLACE_CHANGED");
}

#[test]
fn open_place_stays_open_when_closed_duplicate_joins_it() {
    for (closed_index, is_joined_by_load) in [(0, false), (1, false), (0, true), (1, true)] {
        let app = TestApp::new();
        let server = app.start_server();
        let ids = server.load_items(build_review_pair());
        edit_place(&server, &ids[closed_index], json!({ "status": "CLOSED", "name": "중복" }));
        if is_joined_by_load {
            server.post_bulk(&[build_bulk_item("CULTURE_CSV", "y", "별다방", 0)]);
        } else {
            server.send_request(&format!("POST {}/same", get_first_review_path(&server))).assert_status(200);
        }
        let place = server.get_place(&ids[1]);
        assert_eq!(["placeId", "status", "name"].map(|key| expect_string(&place[key])), [&ids[0], "ACTIVE", "별다방"]);

        for status in ["CLOSED", "ACTIVE"] {
            edit_place(&server, &ids[0], json!({ "status": status }));
            let place = server.get_place(&ids[0]);
            assert_eq!(["status", "name"].map(|key| expect_string(&place[key])), [status, "별다방"]);
        }
    }
}

#[test]
fn closed_duplicate_with_only_listed_record_raises_pending_status() {
    let app = TestApp::new();
    let server = app.start_server();
    let ids =
        server.load_items([build_bulk_item("PET_TOUR", "a", "솔숲", 0), build_bulk_item("TOUR_API", "b", "달빛", 9)]);
    edit_place(&server, &ids[1], json!({ "status": "CLOSED", "name": "중복" }));
    server.merge_places(&ids[0], &ids[1]);
    app.run_json_command("withdraw PET_TOUR");
    let view = server.get_data(&format!("{ADMIN_PATH}/{}", ids[0]));
    assert_eq!(
        (expect_string(&view["name"]), pluck_field(&view["pending"], "/newValue")),
        ("달빛".to_owned(), vec![json!("ACTIVE")])
    );
}

#[test]
fn closure_of_version_1_does_not_close_open_place_that_joined_it() {
    let app = TestApp::new();
    let server = app.start_server();
    let ids =
        server.load_items([build_bulk_item("PET_TOUR", "a", "솔숲", 0), build_bulk_item("TOUR_API", "b", "솔숲", 9)]);
    edit_place(&server, &ids[0], json!({ "status": "CLOSED", "name": "중복" }));
    server.merge_places(&ids[0], &ids[1]);
    drop(server);
    // Version 1 did not store the records of an edited place.
    let changed = app.run_sql(
        "UPDATE decisions SET payload = payload::jsonb - 'records' WHERE payload::jsonb ? 'records' RETURNING id",
    );
    assert_eq!(changed.len(), 1);
    app.run_sql("UPDATE rules_version SET version = 1, version_1_ended_at = now()");
    app.run_json_command("verify");
    assert_eq!(app.run_sql("SELECT status, name FROM places"), ["ACTIVE|솔숲"]);
}

#[test]
fn new_open_licence_of_manually_closed_place_raises_pending_status() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id] = server.load_items([build_bulk_item("CULTURE_CSV", "a", "노을동물병원", 0)]);
    edit_place(&server, &id, json!({ "status": "CLOSED" }));
    assert_eq!(server.post_bulk(&[build_bulk_item("PET_TOUR", "b", "노을동물병원", 0)])["pending"], 0);
    server.post_bulk(&[merge_json(build_bulk_item("MOIS_VET", "c", "노을동물병원", 0), json!({ "status": "ACTIVE" }))]);
    let view = server.get_data(&format!("{ADMIN_PATH}/{id}"));
    assert_eq!(
        (expect_string(&view["status"]), pluck_field(&view["pending"], "/newValue")),
        ("CLOSED".to_owned(), vec![json!("ACTIVE")])
    );
}
