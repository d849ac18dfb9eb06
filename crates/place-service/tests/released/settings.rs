//! Setting keys, their sources and their defaults. `messages.rs` covers the default exchange and queue names.

use std::collections::BTreeMap;
use std::process::Command;

use config::{Config, File, FileFormat};
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string, wait_until};
use serde_json::Value;

use crate::fixtures::{create_app_with_inputs, read_command_output};

/// Loads the settings, and connects to nothing.
const OFFLINE_COMMAND: &str = "completions bash";
/// Reports `outOfScope` 1 by default, and 0 with `sources.all_rows`.
const RESOLVE_COMMAND: &str = "--json resolve culture.csv --out places.csv";

fn format_variable_value(value: &Value) -> String {
    match value {
        Value::String(string) => string.clone(),
        Value::Array(elements) => elements.iter().map(format_variable_value).collect::<Vec<_>>().join(","),
        scalar => scalar.to_string(),
    }
}

fn count_out_of_scope_rows(command: &mut Command) -> u64 {
    serde_json::from_str::<Value>(&read_command_output(command)).unwrap()["outOfScope"].as_u64().unwrap()
}

#[test]
fn settings_file_accepts_every_released_key() {
    let app = create_app_with_inputs();
    read_command_output(app.build_command(&format!("--config settings.toml {OFFLINE_COMMAND}")).env_clear());
}

#[test]
fn variables_accept_every_released_key() {
    let file = File::from_str(include_str!("input/settings.toml"), FileFormat::Toml);
    let sections: BTreeMap<String, BTreeMap<String, Value>> =
        Config::builder().add_source(file).build().unwrap().try_deserialize().unwrap();
    let app = TestApp::new();
    let mut command = app.build_command(OFFLINE_COMMAND);
    for (section, keys) in &sections {
        for (key, value) in keys {
            command.env(format!("PLACE_{section}__{key}").to_uppercase(), format_variable_value(value));
        }
    }
    read_command_output(&mut command);
}

/// Without this, the two tests above would also pass for a key that was removed.
#[test]
fn unknown_key_is_rejected_in_file_and_variable() {
    let app = TestApp::new();
    app.write_file("unknown.toml", "[http]\nunknown_key = 1\n");
    assert_eq!(app.run_command(&format!("--config unknown.toml {OFFLINE_COMMAND}")).exit_code, 1);
    assert_eq!(app.with_env_var("PLACE_HTTP__UNKNOWN_KEY", 1).run_command(OFFLINE_COMMAND).exit_code, 1);
}

#[test]
fn settings_file_overrides_default_and_variable_overrides_file() {
    let app = create_app_with_inputs();
    app.write_file("named.toml", "[sources]\nall_rows = true\n");
    assert_eq!(count_out_of_scope_rows(&mut app.build_command(RESOLVE_COMMAND)), 1);
    assert_eq!(count_out_of_scope_rows(app.build_command(RESOLVE_COMMAND).args(["--config", "named.toml"])), 0);
    assert_eq!(count_out_of_scope_rows(app.build_command(RESOLVE_COMMAND).env("PLACE_CONFIG", "named.toml")), 0);

    app.write_file("place.toml", app.read_file("named.toml"));
    assert_eq!(count_out_of_scope_rows(&mut app.build_command(RESOLVE_COMMAND)), 0);
    assert_eq!(count_out_of_scope_rows(app.build_command(RESOLVE_COMMAND).env("PLACE_SOURCES__ALL_ROWS", "false")), 1);
}

#[test]
fn listen_address_defaults_to_loopback_port_8084() {
    let app = TestApp::new();
    let process = app.spawn_process(app.build_command("serve").env_remove("PLACE_HTTP__LISTEN"));
    // If another process has the port, the error message names the address.
    wait_until("the log names 127.0.0.1:8084", || process.read_log().contains("127.0.0.1:8084"));
}

#[test]
fn auth_mode_defaults_to_token() {
    let app = TestApp::new();
    let server = app.start_server();
    server.without_credentials().send_request("GET /api/v1/places").assert_status(200);
    server
        .with_identity_headers("01900000-0000-7000-8000-000000000001", "ADMIN")
        .send_request("GET /api/v1/admin/places/review")
        .assert_status(401);
}

#[test]
fn guide_is_disabled_by_default() {
    let app = TestApp::new();
    app.start_server().send_request("GET /api/region").assert_status(404);
}

#[test]
fn feed_hosts_default_to_listen_address() {
    let app = TestApp::new();
    let server = app.start_server();
    let next_url = expect_string(
        &server.send_request("GET /v1/places/r1/dynamic/list.json").assert_status(200).json["next_urls"][0],
    );
    assert!(next_url.starts_with(&format!("{}/v1/places/r1/dynamic/list.json?", server.base_url)), "{next_url}");
}

#[test]
fn change_log_retention_defaults_to_14_days() {
    let app = TestApp::new();
    app.import_items(&[build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_bulk_item("PET_TOUR", "2", "달빛", 9)]);
    app.run_sql(
        "UPDATE change_log SET committed_at = now() - interval '14 days' \
         + interval '1 hour' * CASE seq WHEN 1 THEN -2 ELSE 2 END",
    );
    let _server = app.start_server();
    wait_until("the older entry is pruned", || app.count_rows("change_log WHERE seq = 1") == 0);
    assert_eq!(app.count_rows("change_log WHERE seq = 2"), 1);
}
