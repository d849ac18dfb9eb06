//! Feed readers after the database is restored from a backup.

use place_test_support::http::ApiClient;
use place_test_support::mock_server::MockServer;
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string, replay_feed};
use serde_json::{Value, json};

use crate::feeds::{create_app_with_places, get_page};
use crate::operation::restore_backup;

const STATE_FILE: &str = "copy.jsonl.state";

fn strip_origin(url: &Value) -> String {
    format!("/v1/{}", expect_string(url).split_once("/v1/").unwrap().1)
}

/// Returns the path and query of the page after `path`, without the origin, for use with any server.
fn get_next_path(api: &ApiClient, path: &str) -> String {
    strip_origin(&get_page(api, &format!("/v1/places/r1/{path}"))["next_urls"][0])
}

/// Renames the first place, which appends one entry to the change log.
fn rename_place(app: &TestApp, name: &str) {
    app.import_items(&[build_bulk_item("PET_TOUR", "0", name, 0)]);
}

fn run_collector(app: &TestApp, origin: &str, options: &str) -> i32 {
    app.run_command(format!("collect {origin} --out copy.jsonl --exit-when-caught-up {options}").trim_end()).exit_code
}

fn edit_state(app: &TestApp, edit: impl FnOnce(&mut Value)) {
    let mut state: Value = serde_json::from_str(&app.read_file(STATE_FILE)).unwrap();
    edit(&mut state);
    app.write_file(STATE_FILE, state.to_string());
}

/// Points the saved URLs of `feeds` at `origin`, as if that server had taken over the address.
fn redirect_collector(app: &TestApp, feeds: &[&str], origin: &str) {
    edit_state(app, |state| {
        for feed in feeds {
            for url in state[*feed].as_array_mut().unwrap() {
                *url = json!(format!("{origin}{}", strip_origin(url)));
            }
        }
    });
}

#[test]
fn cursor_after_discarded_change_returns_410() {
    let app = create_app_with_places(3);
    let (restored, server) = (restore_backup(&app), app.start_server());
    rename_place(&app, "버린 이름");
    rename_place(&restored, "새 이름");
    let restored_server = restored.start_server();
    for path in ["dynamic/list.json", "dynamic/list.json?from=1&count=1", "static/list.json?from=1&count=1"] {
        let request = format!("GET {}", get_next_path(&server, path));
        server.send_request(&request).assert_status(200);
        restored_server.send_request(&request).assert_error(410, "POSITION_GONE");
    }
}

#[test]
fn cursor_from_before_backup_continues_after_restore() {
    let app = create_app_with_places(3);
    let next_path = get_next_path(&app.start_server(), "dynamic/list.json");
    let restored = restore_backup(&app);
    rename_place(&restored, "새 이름");
    assert_eq!(get_page(&restored.start_server(), &next_path)["data"][0]["document"]["name"], "새 이름");
}

#[test]
fn cursor_at_start_of_pruned_log_is_verified() {
    let app = create_app_with_places(3);
    let (restored, server) = (restore_backup(&app), app.start_server());
    for app in [&app, &restored] {
        rename_place(app, "새 이름");
        app.run_sql("DELETE FROM change_log");
    }
    let request = format!("GET {}", get_next_path(&server, "dynamic/list.json"));
    rename_place(&app, "다음 이름");
    assert_eq!(server.send_request(&request).assert_status(200).json["data"][0]["sid"], 5);
    restored.start_server().send_request(&request).assert_status(410);
}

#[test]
fn malformed_checkpoint_returns_400() {
    let app = TestApp::new();
    app.start_server().send_request("GET /v1/places/r1/dynamic/list.json?from=1&checkpoint=7").assert_status(400);
}

#[test]
fn collector_keeps_old_copy_until_new_copy_is_complete() {
    let (app, unavailable) = (create_app_with_places(3), MockServer::start_server(|_| (503, String::new())));
    let (restored, server) = (restore_backup(&app), app.start_server());
    app.import_items(&[build_bulk_item("PET_TOUR", "discarded", "버린 장소", 50)]);
    assert_eq!(run_collector(&app, &server.base_url, ""), 0);
    let old_copy = app.read_file("copy.jsonl");
    rename_place(&restored, "새 이름");

    let failing = restored.start_server_with_env(&[("PLACE_FEEDS__HOSTS", &unavailable.url)]);
    redirect_collector(&app, &["changes"], &failing.base_url);
    assert_eq!(
        run_collector(&app, &failing.base_url, &format!("--allow-host {} --retry-rounds 0", unavailable.url)),
        1
    );
    assert!(app.get_path("copy.jsonl.partial").exists());
    assert_eq!(app.read_file("copy.jsonl"), old_copy);

    let recovered = restored.start_server();
    redirect_collector(&app, &["places", "changes"], &recovered.base_url);
    assert_eq!(run_collector(&app, &recovered.base_url, ""), 0);
    assert_eq!(replay_feed(&app.read_file("copy.jsonl")), restored.export_places());
    assert!(!app.get_path("copy.jsonl.partial").exists());
}

#[test]
fn collector_copies_again_if_only_its_last_static_page_showed_discarded_change() {
    let (app, unavailable) = (create_app_with_places(3), MockServer::start_server(|_| (503, String::new())));
    let options = format!("--allow-host {} --retry-rounds 0", unavailable.url);
    let server = app.start_server_with_env(&[("PLACE_FEEDS__HOSTS", &unavailable.url)]);
    assert_eq!(run_collector(&app, &server.base_url, &options), 1);
    let restored = restore_backup(&app);
    rename_place(&app, "버린 이름");
    let only_page = format!("{}/v1/places/r1/static/list.json?from=1", server.base_url);
    edit_state(&app, |state| state["places"] = json!([only_page]));
    assert_eq!(run_collector(&app, &server.base_url, &options), 1);
    assert!(app.read_file("copy.jsonl").contains("버린 이름"));

    let restored_server = restored.start_server();
    redirect_collector(&app, &["changes"], &restored_server.base_url);
    assert_eq!(run_collector(&app, &restored_server.base_url, ""), 0);
    assert_eq!(replay_feed(&app.read_file("copy.jsonl")), restored.export_places());
}

#[test]
fn collector_killed_around_rename_resumes_with_new_copy() {
    for is_renamed in [false, true] {
        let app = create_app_with_places(3);
        let server = app.start_server();
        assert_eq!(run_collector(&app, &server.base_url, ""), 0);
        edit_state(&app, |state| state["phase"] = json!("renaming"));
        if !is_renamed {
            app.write_file("copy.jsonl.partial", app.read_file("copy.jsonl"));
            app.write_file("copy.jsonl", "the old copy\n");
        }
        assert_eq!(run_collector(&app, &server.base_url, ""), 0);
        assert_eq!(replay_feed(&app.read_file("copy.jsonl")), app.export_places(), "is_renamed = {is_renamed}");
    }
}

#[test]
fn collector_copies_again_if_one_host_returns_410_and_another_is_down() {
    let (app, unavailable) = (create_app_with_places(3), MockServer::start_server(|_| (503, String::new())));
    let server = app.start_server();
    let urls =
        [&unavailable.url, &server.base_url].map(|origin| format!("{origin}/v1/places/r1/dynamic/list.json?from=99"));
    app.write_file(STATE_FILE, json!({ "places": [], "changes": urls, "bytes": 0 }).to_string());
    assert_eq!(run_collector(&app, &server.base_url, &format!("--allow-host {} --retry-rounds 0", unavailable.url)), 0);
    assert_eq!(replay_feed(&app.read_file("copy.jsonl")), app.export_places());
}

#[test]
fn collector_resumes_from_state_file_without_checkpoint() {
    let app = create_app_with_places(3);
    let server = app.start_server();
    let url = format!("{}/v1/places/r1/dynamic/list.json?from=3&count=1000", server.base_url);
    app.write_file("copy.jsonl", "{}\n");
    app.write_file(STATE_FILE, json!({ "places": [], "changes": [url], "bytes": 3 }).to_string());
    assert_eq!(run_collector(&app, &server.base_url, ""), 0);
    let copy = app.read_file("copy.jsonl");
    assert!(copy.starts_with("{}\n") && copy.lines().count() == 2, "{copy}");
}
