//! Hashes, derived ids, and the names by which instances coordinate through the database.

use place_domain::{PlaceId, Record, RecordKey};
use place_ports::{compute_fingerprint, serialize_record};
use place_test_support::test_app::{FakeClock, TestApp};
use place_test_support::{RUNTIME, pluck_field, wait_until};
use serde_json::{Value, json};
use tokio_postgres::{Client, NoTls};

use crate::fixtures::{
    create_app_with_inputs, read_command_output, read_expected_json_lines, restore_registry, sign_in_member,
    start_mock_server,
};

fn parse_record(recorded: &Value) -> Record {
    serde_json::from_str(&recorded["record"].to_string()).unwrap()
}

/// A changed fingerprint would make an import treat an unchanged record as changed.
#[test]
fn records_keep_released_fingerprints() {
    for recorded in read_expected_json_lines("records.jsonl.gz") {
        let serialized = serialize_record(&parse_record(&recorded));
        assert_eq!(recorded["fingerprint"], compute_fingerprint(&serialized), "{serialized}");
    }
}

#[test]
fn derived_place_ids_equal_released_ids() {
    let cases = [
        ("PET_TOUR", "9101", "573f99ed-e5f5-8219-85e8-aaf89150e0f7"),
        ("CULTURE_CSV", "포근펫|대전광역시 서구 둔산동 900", "a6d55e7b-16b4-8078-985f-d6adfcf17e80"),
        ("CITY_PARKS", "P-1", "5726fed0-eebd-8a14-acf1-69a6c906fa65"),
    ];
    for (source, source_id, expected_id) in cases {
        let key: RecordKey = serde_json::from_value(json!({ "source": source, "id": source_id })).unwrap();
        assert_eq!(PlaceId::derived_from(&key).to_string(), expected_id, "{key}");
    }
}

#[test]
fn link_and_review_ids_in_new_database_equal_released_ids() {
    let app = create_app_with_inputs();
    app.run_json_command("import culture.csv tour_api.json");
    let place_id = app.get_place_id("별다방느티점|부산광역시 중구 갈매동 70");
    let view = app.start_server().get_data(&format!("/api/v1/admin/places/{place_id}"));
    assert_eq!(pluck_field(&view["records"], "/sourceLinkId"), ["26b1ffb4-5e13-7f5c-b4da-205980d086f5"]);
    assert_eq!(pluck_field(&view["review"], "/reviewId"), ["cdfffa56-8a38-78b2-a9e1-b11101e8744f"]);
}

#[test]
fn generated_secrets_are_stored_under_released_names() {
    let app = TestApp::new().with_env_var("PLACE_GUIDE__ENABLED", true);
    let token = read_command_output(app.build_command("token").env_remove("PLACE_AUTH__TOKEN"));
    assert_eq!(app.run_sql("SELECT value FROM secrets WHERE name = 'operator token'"), [token.trim()]);
    let _server = app.start_server();
    assert_eq!(app.count_rows("secrets WHERE name = 'member signing key'"), 1);
}

#[test]
fn scheduled_jobs_take_leases_under_released_names() {
    let mock_server = start_mock_server();
    let app = TestApp::new()
        .with_env_var("PLACE_GUIDE__ENABLED", true)
        .with_env_var("PLACE_KAKAO__URL", &mock_server.url)
        .with_env_var("PLACE_KAKAO__KEY", "key")
        .with_env_var("PLACE_SEOUL__URL", &mock_server.url)
        .with_env_var("PLACE_SEOUL__KEY", "key");
    // 03:00 is the default of `sync.at`.
    let (_api, _stop_guard) = app.start_server_with_clock(&FakeClock::from_kst_hour(3));
    for pattern in ["prune", "geocode", "tidy guide", "sync MOIS_RESTAURANT ____-__-__"] {
        wait_until(&format!("a lease matches {pattern:?}"), || {
            app.count_rows(&format!("leases WHERE job LIKE '{pattern}'")) == 1
        });
    }
}

/// Holds the advisory lock `lock_name` until the returned client is dropped.
fn acquire_advisory_lock(app: &TestApp, lock_name: &str) -> Client {
    RUNTIME.block_on(async {
        let (client, connection) = tokio_postgres::connect(&app.get_database_url(), NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&format!("SELECT pg_advisory_lock(hashtext('{lock_name}'))")).await.unwrap();
        client
    })
}

fn wait_for_blocked_session(app: &TestApp, lock_name: &str) {
    wait_until(&format!("a session waits for the advisory lock {lock_name:?}"), || {
        app.count_rows("pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") > 0
    });
}

#[test]
fn import_waits_for_released_advisory_locks() {
    for lock_name in ["place migrations", "place writers"] {
        let app = create_app_with_inputs();
        let lock_holder = acquire_advisory_lock(&app, lock_name);
        let mut import = app.spawn_process(&mut app.build_command("import culture.csv"));
        wait_for_blocked_session(&app, lock_name);
        drop(lock_holder);
        assert!(import.child.wait().unwrap().success(), "{}", import.read_log());
    }
}

#[test]
fn review_waits_for_released_advisory_lock() {
    let app = restore_registry();
    let server = app.start_server();
    let member = sign_in_member(&server);
    let request = format!("POST /api/restaurant/{}/review", app.get_place_id("3000000:3000000-101-2021-00002"));
    std::thread::scope(|scope| {
        let lock_holder = acquire_advisory_lock(&app, "reviews");
        scope.spawn(|| member.send_json(&request, json!({ "rate": 5 })).assert_status(201).status);
        wait_for_blocked_session(&app, "reviews");
        drop(lock_holder);
    });
}
