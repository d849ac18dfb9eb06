//! The switch-over procedure of `docs/moving.md`.

use place_test_support::http::ApiClient;
use place_test_support::test_app::TestApp;
use place_test_support::{broker, build_bulk_item, expect_string, merge_json, pluck_field, wait_until};
use serde_json::{Value, json};

fn format_id(number: u32) -> String {
    format!("01900000-0000-7000-8000-{number:012}")
}

/// Returns an app whose database has the schema and rows of the reference service.
fn create_reference() -> TestApp {
    let reference = TestApp::new();
    reference.run_sql(include_str!("reference.sql"));
    reference
}

fn build_adopt_arguments(reference: &TestApp) -> String {
    format!("adopt {}", reference.get_database_url())
}

/// Returns the ids that the five ids of the reference database resolve to.
fn resolve_adopted_ids(server: &ApiClient) -> [String; 5] {
    [1, 2, 3, 4, 5].map(|number| expect_string(&server.get_place(&format_id(number))["placeId"]))
}

#[test]
fn reference_database_is_not_migrated_and_its_unknown_schema_is_rejected() {
    let (reference, app) = (create_reference(), TestApp::new());
    assert!(reference.run_command("export").stderr.contains("place adopt"));
    app.run_json_command(&build_adopt_arguments(&reference));
    reference.run_sql("UPDATE flyway_schema_history SET version = '24'");
    assert!(app.run_command(&build_adopt_arguments(&reference)).stderr.contains("schema 24"));
    assert_eq!(reference.count_rows("pg_tables WHERE tablename = 'records'"), 0);
}

#[test]
fn adopt_writes_nothing_in_dry_run_or_when_repeated() {
    let (reference, app) = (create_reference(), TestApp::new().with_broker());
    let adopt_arguments = build_adopt_arguments(&reference);

    let dry_run_report = app.run_json_command(&format!("{adopt_arguments} --dry-run"));
    assert_eq!(pluck_field(&dry_run_report["merges"], "/placeId"), [format_id(4)]);
    assert_eq!(app.count_rows("records"), 0);

    let report = app.run_json_command(&adopt_arguments);
    for (key, expected_count) in
        [("places", 5), ("links", 6), ("pendingValues", 1), ("unsentEvents", 1), ("orphans", 1)]
    {
        assert_eq!(report[key], expected_count, "{key}");
    }
    let before = app.get_row_versions();
    assert_eq!(app.run_json_command(&adopt_arguments)["newPlaces"], 0);
    assert_eq!(app.get_row_versions()[1..], before[1..]);
}

#[test]
fn adopt_copies_ids_links_locks_and_unpublished_events() {
    let (reference, app) = (create_reference(), TestApp::new().with_broker());
    app.run_json_command(&build_adopt_arguments(&reference));
    let server = app.start_server();

    assert_eq!(resolve_adopted_ids(&server), [1, 2, 3, 3, 5].map(format_id));
    let first = server.get_data(&format!("/api/v1/admin/places/{}", format_id(1)));
    assert_eq!(first["updatedAt"], "2026-09-13T05:25:24.123456");
    assert_eq!(first["tel"], "02-555-0199");
    assert_eq!(first["telSource"], "MANUAL");
    assert_eq!(first["homepage"], Value::Null);
    assert_eq!(first["facilities"], json!(["PARKING"]));
    assert_eq!(first["records"][0]["sourceLinkId"], format_id(11));
    assert_eq!(first["pending"][0]["pendingId"], format_id(21));
    server
        .send_request(&format!("POST /api/v1/admin/places/pending/{}/approve", format_id(22)))
        .assert_error(409, "PENDING_ALREADY_RESOLVED");
    let mut events = Vec::new();
    wait_until("the unpublished event and the two merge events arrive", || {
        events.extend(broker::drain_queue(&app.name).iter().map(|event| expect_string(&event["eventId"])));
        events.len() == 3
    });
    assert!(events.contains(&format_id(42)));
}

#[test]
fn records_resent_after_adoption_keep_ids_locks_and_links() {
    let app = adopt_after("SELECT");
    let server = app.start_server();

    let previously_rejected_item =
        merge_json(build_bulk_item("PET_TOUR", "a", "솔숲", 0), json!({ "tel": "02-555-0102" }));
    assert_eq!(
        server.post_bulk(&[
            previously_rejected_item,
            build_bulk_item("PET_TOUR", "c", "달빛 정원", 10),
            build_bulk_item("PET_TOUR", "e", "별빛 마당", 20)
        ])["pending"],
        0
    );
    server.post_bulk(&[
        build_bulk_item("CULTURE_CSV", "b", "솔숲", 0),
        build_bulk_item("CULTURE_CSV", "d", "달빛정원", 10),
        build_bulk_item("CULTURE_CSV", "f", "한결공방", 30),
    ]);
    assert_eq!((resolve_adopted_ids(&server), app.get_place_id("f")), ([1, 2, 3, 3, 5].map(format_id), format_id(5)));
    assert_eq!(server.get_place(&format_id(1))["tel"], "02-555-0199");
    let review = server.get_data("/api/v1/admin/places/review")["content"].take();
    assert_eq!(pluck_field(&review, "/b/sourceId"), ["f"]);
    server
        .send_request(&format!("POST /api/v1/admin/places/review/{}/different", expect_string(&review[0]["reviewId"])))
        .assert_status(200);
    assert_eq!((app.get_place_id("e"), app.count_rows("places")), (format_id(5), 5));
}

#[test]
fn adopt_prefers_canonical_place_overrides() {
    let (reference, app) = (create_reference(), TestApp::new());
    reference.run_sql(
"UPDATE place SET data_base_date = '2025-03-24'; \
         UPDATE place SET admin_locked = true, overview = '고침' WHERE id = id(3); \
         UPDATE place SET admin_locked = true, status = 'CLOSED', closed_days = '월', updated_at = '2026-10-01' WHERE id = id(4); \
         INSERT INTO place_pending_update (id, place_id, field_name, source, new_value, status) VALUES \
         (id(23), id(3), 'overview', 'CULTURE_CSV', '새 소개', 'PENDING'), (id(24), id(1), 'homepage', 'PET_TOUR', 'example.org', 'REJECTED')");
    app.run_json_command(&build_adopt_arguments(&reference));
    let server = app.start_server();
    let merged = server.get_place(&format_id(4));
    assert_eq!(["overview", "closedDays", "status"].map(|key| expect_string(&merged[key])), ["고침", "월", "ACTIVE"]);

    server.post_bulk(&[
        merge_json(
            build_bulk_item("CULTURE_CSV", "b", "솔숲", 0),
            json!({ "status": "CLOSED", "modifiedAt": "2023-05-03" }),
        ),
        merge_json(build_bulk_item("CULTURE_CSV", "d", "달빛정원", 10), json!({ "overview": "새 소개" })),
        merge_json(build_bulk_item("PET_TOUR", "a", "솔숲", 0), json!({ "homepage": "example.org" })),
    ]);
    assert_eq!(server.get_place(&format_id(2))["status"], "CLOSED");
    // The resent record's spelling of the name outranks the placeholder's, so it becomes a pending value too.
    let pending = server.get_data("/api/v1/admin/places/pending")["content"].take();
    assert_eq!(
        (pluck_field(&pending, "/newValue"), expect_string(&pending[1]["pendingId"])),
        (vec![json!("달빛정원"), json!("새 소개")], format_id(23))
    );
}

/// Adopts the reference database after `statements` have changed it.
fn adopt_after(statements: &str) -> TestApp {
    let (reference, app) = (create_reference(), TestApp::new());
    reference.run_sql(statements);
    app.run_json_command(&build_adopt_arguments(&reference));
    app
}

fn list_review_place_ids(server: &ApiClient) -> Vec<[String; 2]> {
    let queue = server.get_data("/api/v1/admin/places/review");
    let get_ids = |pair: &Value| ["a", "b"].map(|side| expect_string(&pair[side]["placeId"]));
    queue["content"].as_array().unwrap().iter().map(get_ids).filter(|[a, b]| a != b).collect()
}

#[test]
fn duplicates_whose_older_id_is_closed_go_to_review() {
    let app = adopt_after("UPDATE place SET status = 'CLOSED' WHERE id = id(3)");
    let server = app.start_server();
    assert_eq!(
        [3, 4].map(|number| expect_string(&server.get_place(&format_id(number))["status"])),
        ["CLOSED", "ACTIVE"]
    );
    assert_eq!(list_review_place_ids(&server), [[format_id(3), format_id(4)]]);
    server.merge_places(&format_id(3), &format_id(4));
    assert_eq!(server.get_place(&format_id(3))["status"], "ACTIVE");
}

#[test]
fn link_that_is_never_resent_only_fills_gaps() {
    let app = adopt_after("UPDATE place SET overview = '옛 소개', closed_days = '월' WHERE id = id(3)");
    let server = app.start_server();
    server.post_bulk(&[merge_json(
        build_bulk_item("CULTURE_CSV", "d", "달빛정원", 10),
        json!({ "overview": "새 소개" }),
    )]);
    assert_eq!(
        ["overview", "closedDays"].map(|key| expect_string(&server.get_place(&format_id(3))[key])),
        ["새 소개", "월"]
    );
}

#[test]
fn locks_of_retired_duplicate_only_fill_gaps() {
    let app =
        adopt_after("UPDATE place SET admin_locked = true, overview = '옛 소개', closed_days = '월' WHERE id = id(4)");
    let server = app.start_server();
    server.post_bulk(&[
        merge_json(build_bulk_item("PET_TOUR", "c", "달빛 정원", 10), json!({ "overview": "새 소개" })),
        build_bulk_item("CULTURE_CSV", "d", "달빛정원", 10),
    ]);
    assert_eq!(
        ["overview", "closedDays"].map(|key| expect_string(&server.get_place(&format_id(3))[key])),
        ["새 소개", "월"]
    );
}

#[test]
fn linked_record_that_moves_to_another_place_goes_to_review() {
    for (source, source_id) in [("PET_TOUR", "e"), ("CULTURE_CSV", "f")] {
        let app = adopt_after("SELECT");
        let server = app.start_server();
        server.post_bulk(&[build_bulk_item(source, source_id, "달빛 정원", 10)]);
        assert_eq!(
            [3, 5].map(|number| expect_string(&server.get_place(&format_id(number))["placeId"])),
            [format_id(3), format_id(5)]
        );
        let mut review_place_ids = list_review_place_ids(&server);
        review_place_ids.iter_mut().for_each(|ids| ids.sort());
        assert_eq!(review_place_ids, [[format_id(3), format_id(5)]]);
    }
}
