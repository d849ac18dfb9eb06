use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string, merge_json, pluck_field, wait_until};
use serde_json::json;

#[test]
fn merge_retires_newer_id_and_undo_restores_both() {
    let app = TestApp::new();
    let server = app.start_server();
    let [older_id, newer_id] = server
        .load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_bulk_item("PET_TOUR", "2", "달빛 정원", 9)]);
    let decision = server.merge_places(&newer_id, &older_id);

    assert_eq!(server.get_place(&newer_id)["placeId"], older_id);
    let summary = &server.get_data(&format!("/internal/places?ids={newer_id}"))[0];
    assert_eq!(
        (expect_string(&summary["placeId"]), expect_string(&summary["mergedInto"])),
        (newer_id.clone(), older_id.clone())
    );
    assert_eq!(
        pluck_field(&server.get_data(&format!("/internal/places/indexing?ids={newer_id},{older_id}")), "/status"),
        ["CLOSED", "ACTIVE"]
    );
    assert_eq!(app.run_sql("SELECT kind FROM change_log WHERE seq > 2 ORDER BY kind"), ["RETIRED", "UPDATED"]);
    server
        .send_json(&format!("POST /api/v1/admin/places/{older_id}/merge"), json!({ "placeId": newer_id }))
        .assert_error(409, "PLACE_ALREADY_MERGED");

    server.undo_decision(&decision);
    assert_eq!([&older_id, &newer_id].map(|id| server.get_place(id)["name"].clone()), ["솔숲", "달빛 정원"]);
    server
        .send_request(&format!("POST /api/v1/admin/places/decisions/{decision}/undo"))
        .assert_error(409, "DECISION_ALREADY_UNDONE");
    assert_eq!(server.get_data(&format!("/api/v1/admin/places/{newer_id}"))["decisions"][0]["undoneBy"], "OPERATOR");
}

#[test]
fn detached_record_keeps_its_values_and_place_keeps_its_id() {
    let app = TestApp::new();
    let server = app.start_server();
    let anchor = merge_json(build_bulk_item("PET_TOUR", "1", "솔숲", 0), json!({ "tel": "02-555-0100" }));
    let [id, _] = server.load_items([anchor.clone(), build_bulk_item("CULTURE_CSV", "2", "솔숲", 0)]);
    let view = server.get_data(&format!("/api/v1/admin/places/{id}"));
    assert!(expect_string(&view["records"][1]["reason"]).contains("equal name at one address"));
    assert_eq!(view["records"][1]["ruleCode"], "EQUAL_NAME_AT_ADDRESS");
    assert_eq!(view["records"][0].get("ruleCode"), None, "the first record has no link");
    server
        .send_request(&format!(
            "DELETE /api/v1/admin/places/{id}/sources/{}",
            expect_string(&view["records"][0]["sourceLinkId"])
        ))
        .assert_status(204);

    // Neither a resend nor a third record that matches both records merges the two places again.
    server.post_bulk(&[
        merge_json(anchor, json!({ "overview": "새 소개" })),
        build_bulk_item("GOCAMPING", "3", "솔숲", 0),
    ]);
    assert_eq!((app.get_place_id("2"), server.get_place(&id)["tel"].is_null()), (id.clone(), true));
    assert_eq!(server.get_place(&app.get_place_id("1"))["tel"], "02-555-0100");
}

#[test]
fn edit_locks_only_its_fields_and_source_changes_become_pending() {
    let app = TestApp::new();
    let server = app.start_server();
    let build_version = |n: u8| {
        merge_json(
            build_bulk_item("PET_TOUR", "1", "솔숲", 0),
            json!({ "tel": format!("02-555-010{n}"), "overview": format!("소개 {n}"), "closedDays": format!("{n}일") }),
        )
    };
    let [id] = server.load_items([build_version(0)]);
    let path = format!("/api/v1/admin/places/{id}");
    let seen = expect_string(&server.get_data(&path)["updatedAt"]);
    let edit = json!({ "tel": null, "overview": "고침", "placeType": "CAFE", "lat": 37.6, "lon": 127.1, "facilities": ["PLAYGROUND"] });
    server.send_json(&format!("PATCH {path}?seen={seen}"), edit).assert_status(200);
    server
        .send_json(&format!("PATCH {path}?seen={seen}"), json!({ "overview": "덮어씀" }))
        .assert_error(409, "PLACE_CHANGED");

    server.post_bulk(&[build_version(1)]);
    server.post_bulk(&[build_version(2)]);
    let view = server.get_data(&path);
    assert_eq!(
        json!([view["tel"], view["overview"], view["closedDays"], view["placeType"], view["lat"]]),
        json!([null, "고침", "2일", "CAFE", 37.6])
    );
    let mut waiting: Vec<String> = pluck_field(&view["pending"], "/newValue").iter().map(expect_string).collect();
    waiting.sort();
    assert_eq!(waiting, ["02-555-0102", "소개 2"]);

    server.send_request(&format!("POST {path}/pending/approve")).assert_status(200);
    assert_eq!(server.get_place(&id)["overview"], "소개 2");
    server.send_request(&format!("DELETE {path}/locks/overview")).assert_status(200);
    server.send_request(&format!("DELETE {path}/locks/overview")).assert_error(409, "FIELD_NOT_LOCKED");
    assert_eq!(server.post_bulk(&[build_version(3)])["pending"], 1);
    assert_eq!(server.get_place(&id)["overview"], "소개 3");
}

#[test]
fn review_pair_is_decided_once_and_undo_requeues_it() {
    let app = TestApp::new();
    let server = app.start_server();
    server.load_items([
        build_bulk_item("PET_TOUR", "1", "별다방", 0),
        build_bulk_item("CULTURE_CSV", "2", "별다방 약국", 0),
    ]);
    assert_eq!(server.get_data("/api/v1/admin/places/review")["content"][0]["ruleCode"], "UNCLEAR_BRANCH");
    let list_review_ids = || pluck_field(&server.get_data("/api/v1/admin/places/review")["content"], "/reviewId");
    let pair = format!("POST /api/v1/admin/places/review/{}", expect_string(&list_review_ids()[0]));
    for (verdict, place_count) in [("same", 1), ("different", 2)] {
        let decision = server.send_request(&format!("{pair}/{verdict}")).assert_status(200).get_header("x-decision-id");
        server.send_request(&format!("{pair}/same")).assert_error(404, "REVIEW_NOT_FOUND");
        assert_eq!((app.count_rows("places"), list_review_ids().len()), (place_count, 0));
        server.undo_decision(&decision);
        assert_eq!((app.count_rows("places"), list_review_ids().len()), (2, 1));
    }
}

#[test]
fn detaching_one_record_preserves_curator_merge_and_place_id() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id, _, other] = server.load_items([
        build_bulk_item("PET_TOUR", "a", "솔숲", 0),
        build_bulk_item("CULTURE_CSV", "b", "솔숲", 0),
        build_bulk_item("TOUR_API", "c", "달빛", 9),
    ]);
    let (merge, path) = (server.merge_places(&id, &other), format!("/api/v1/admin/places/{id}"));
    server
        .send_request(&format!(
            "DELETE {path}/sources/{}",
            expect_string(&server.get_data(&path)["records"][0]["sourceLinkId"])
        ))
        .assert_status(204);
    assert_eq!(["a", "b", "c"].map(|record| app.get_place_id(record) == id), [false, true, true]);
    server.undo_decision(&merge);
    assert_eq!([app.get_place_id("b"), app.get_place_id("c")], [id, other]);
}

#[test]
fn approved_address_change_keeps_no_part_of_old_address() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    let path = format!("/api/v1/admin/places/{id}");
    server
        .send_json(
            &format!("PATCH {path}"),
            json!({ "addressRoad": "서울 종로구 느티로 1", "addressJibun": "서울 종로구 솔골동 1" }),
        )
        .assert_status(200);
    server.post_bulk(&[merge_json(
        build_bulk_item("PET_TOUR", "1", "솔숲", 0),
        json!({ "addressRoad": null, "addressJibun": "부산 중구 갈매동 2" }),
    )]);
    server.send_request(&format!("POST {path}/pending/approve")).assert_status(200);
    assert_eq!(server.get_place(&id)["address"], "부산 중구 갈매동 2");
}

#[test]
fn writers_acquire_lock_in_fifo_order() {
    let app = TestApp::new();
    let (server, waiting) =
        (&app.start_server(), "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'");
    let blocking_statements = "SELECT FROM change_log_head FOR UPDATE; SELECT pg_sleep(600)";
    std::thread::scope(|scope| {
        scope.spawn(|| place_test_support::test_app::run_query(&app.get_database_url(), blocking_statements).is_err());
        let sleeping_sessions = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
        wait_until("the change log head is locked", || app.count_rows(sleeping_sessions) == 1);
        for n in 0..3 {
            scope.spawn(move || server.post_bulk(&[build_bulk_item("PET_TOUR", &n.to_string(), "솔숲", n * 9)]));
            wait_until("the writer waits for the lock", || app.count_rows(waiting) == n as usize + 1);
        }
        app.run_sql(&format!("SELECT pg_cancel_backend(pid) FROM {sleeping_sessions}"));
    });
    assert_eq!(app.run_sql("SELECT source_id FROM records ORDER BY received_at"), ["0", "1", "2"]);
}
