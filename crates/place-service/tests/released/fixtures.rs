//! Reads `input/` and `expected/`, and restores the recorded databases.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use place_test_support::http::ApiClient;
use place_test_support::mock_server::MockServer;
use place_test_support::test_app::TestApp;
use place_test_support::{expect_string, require_env_var};
use serde_json::{Value, json};

use crate::json_subset::{ArrayMatch, assert_subset};

/// The header that the recording scripts sent. It determines `traceId`.
const TRACEPARENT: &str = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";

pub fn get_fixture_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(relative_path)
}

/// Reads `expected/{file_name}`, and decompresses it if `file_name` ends with `.gz`.
pub fn read_expected_text(file_name: &str) -> String {
    let path = get_fixture_path("expected").join(file_name);
    if file_name.ends_with(".gz") {
        read_command_output(Command::new("gzip").arg("-dc").arg(path))
    } else {
        fs::read_to_string(path).unwrap()
    }
}

pub fn read_expected_json(file_name: &str) -> Value {
    serde_json::from_str(&read_expected_text(file_name)).unwrap()
}

pub fn read_expected_json_lines(file_name: &str) -> Vec<Value> {
    let lines: Vec<Value> =
        read_expected_text(file_name).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!lines.is_empty(), "{file_name} has no lines");
    lines
}

/// Returns the standard output of `command`, which must exit with status 0.
#[track_caller]
pub fn read_command_output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{:?} failed with {}: {stderr}", command.get_program(), output.status);
    String::from_utf8(output.stdout).unwrap()
}

/// Returns an app with an empty database, and the files of `input/` in its working directory.
pub fn create_app_with_inputs() -> TestApp {
    let app = TestApp::new();
    for entry in fs::read_dir(get_fixture_path("input")).unwrap().map(Result::unwrap) {
        if entry.path().is_file() {
            app.write_file(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
    }
    app
}

/// Restores the database of `scripts/record-database`. No migration has run on it yet.
pub fn restore_registry() -> TestApp {
    restore_dump("registry.sql.gz").with_env_var("PLACE_GUIDE__ENABLED", true)
}

/// Restores the database of `scripts/record-decision-defects`, and returns it with its cases. Each case has:
///
/// - `name`, `description`, `records` and `decisions`;
/// - `ids`: place ids by label;
/// - `served`: by label, the `liveId` (a label), `name`, `overview` and sorted `sourceIds` that the release serves;
/// - `remainingSteps`: requests to send after the upgrade, each `{"undo": decision id}` or `{"detach": source id}`;
/// - `expected`: the correct result after those steps, in the form of `served`.
pub fn restore_decision_defects() -> (TestApp, Vec<Value>) {
    let cases = serde_json::from_str(&read_expected_text("decision_defects.json")).unwrap();
    (restore_dump("decision_defects.sql.gz"), cases)
}

/// Restores the database of `scripts/record-regrouping`. No migration has run on it yet.
pub fn restore_regrouping() -> TestApp {
    restore_dump("regrouping.sql.gz")
}

fn restore_dump(file_name: &str) -> TestApp {
    // With the default retention, the recorded change log would be pruned once the dump is 14 days old.
    let app = create_app_with_inputs().with_env_var("PLACE_EVENTS__RETENTION_DAYS", u16::MAX);
    app.write_file("dump.sql", read_expected_text(file_name));
    read_command_output(
        Command::new(Path::new(&require_env_var("TEST_POSTGRES_BIN")).join("psql"))
            .args(["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "--dbname"])
            .arg(app.get_database_url())
            .arg("--file")
            .arg(app.get_path("dump.sql")),
    );
    app
}

/// Serves the files of `input/mock/` by request path, as the recording script does.
pub fn start_mock_server() -> MockServer {
    MockServer::start_server(|request| {
        match fs::read_to_string(get_fixture_path(&format!("input/mock{}", request.path))) {
            Ok(body) => (200, body),
            Err(_) => (404, String::new()),
        }
    })
}

/// Signs in as the member of the recorded database.
pub fn sign_in_member(api: &ApiClient) -> ApiClient {
    let credentials = json!({ "username": "walker", "password": "secret-1!" });
    api.with_bearer_token(&expect_string(
        &api.without_credentials().send_json("POST /api/login", credentials).assert_status(200).json["accessToken"],
    ))
}

/// Sends the requests recorded in `expected/{file_name}` in order, and compares each status and recorded body.
#[track_caller]
pub fn assert_recorded_responses(api: &ApiClient, file_name: &str, array_match: ArrayMatch) {
    let api = api.with_header("traceparent", TRACEPARENT);
    for recorded in read_expected_json_lines(file_name) {
        let request = expect_string(&recorded["request"]);
        let response = api.send_request(&request);
        assert_eq!(recorded["status"], response.status, "{request}: {}", response.text);
        if !recorded["body"].is_null() {
            assert_subset(&recorded["body"], &response.json, array_match, &request);
        }
    }
}
