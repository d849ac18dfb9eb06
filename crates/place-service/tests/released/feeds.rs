//! Feed pages, and the collector's output and state file.

use place_test_support::http::ApiClient;
use place_test_support::{expect_string, replay_feed};
use serde_json::Value;

use crate::fixtures::{read_command_output, read_expected_json, read_expected_text, restore_registry};
use crate::json_subset::{ArrayMatch, assert_subset};

/// The value of `feeds.hosts` in the recording. No test connects to it.
const FEED_HOST: &str = "http://feed.example";
const FEEDS: [&str; 2] = ["static", "dynamic"];

/// Removes the query of each next URL, which readers treat as opaque and which may gain parameters.
fn remove_url_queries(page: &str) -> String {
    let (entries, next_url) = page.split_once(FEED_HOST).unwrap();
    let (path, query_and_suffix) = next_url.split_once('?').unwrap();
    [entries, path, query_and_suffix.trim_start_matches(|character: char| !matches!(character, '"' | '<'))].concat()
}

/// Returns the recorded and the current text of the same page.
fn get_page_versions(api: &ApiClient, feed: &str, format: &str) -> [String; 2] {
    let query = expect_string(&read_expected_json("feeds/queries.json")[feed]);
    let response = api.send_request(&format!("GET /v1/places/r1/{feed}/list.{format}?{query}")).assert_status(200);
    [read_expected_text(&format!("feeds/{feed}.{format}")), response.text]
}

#[test]
fn json_pages_keep_released_fields() {
    let app = restore_registry().with_env_var("PLACE_FEEDS__HOSTS", FEED_HOST);
    let server = app.start_server();
    for feed in FEEDS {
        let [expected, actual] = get_page_versions(&server, feed, "json")
            .map(|page| serde_json::from_str::<Value>(&remove_url_queries(&page)).unwrap());
        assert_subset(&expected, &actual, ArrayMatch::ByIndex, feed);
    }
}

/// Readers replay these pages into a table with fixed columns, so an added column would break them.
#[test]
fn xml_and_mysql_pages_equal_released_text() {
    let app = restore_registry().with_env_var("PLACE_FEEDS__HOSTS", FEED_HOST);
    let server = app.start_server();
    for feed in FEEDS {
        for format in ["xml", "mysql"] {
            let [expected, actual] = get_page_versions(&server, feed, format).map(|page| remove_url_queries(&page));
            assert_eq!(actual, expected, "{feed} feed as {format}");
        }
    }
}

#[test]
fn released_next_url_returns_same_entries_as_current_next_url() {
    let app = restore_registry().with_env_var("PLACE_FEEDS__HOSTS", FEED_HOST);
    let server = app.start_server();
    for feed in FEEDS {
        let [from_released_url, from_current_url] = get_page_versions(&server, feed, "json").map(|page| {
            let next_url = expect_string(&serde_json::from_str::<Value>(&page).unwrap()["next_urls"][0]);
            server
                    .send_request(&format!("GET {}", next_url.strip_prefix(FEED_HOST).unwrap()))
                    .assert_status(200)
                    .json["data"]
                    .take()
        });
        assert!(from_released_url[0].is_object(), "the next page of the {feed} feed is empty");
        assert_eq!(from_released_url, from_current_url, "{feed}");
    }
}

#[test]
fn collector_resumes_from_released_state_file() {
    let app = restore_registry();
    let server = app.start_server();
    let released_copy = read_expected_text("copy.jsonl.gz");
    let recorded_url = expect_string(&read_expected_json("copy.jsonl.state")["changes"][0]);
    let recorded_origin = recorded_url.split_once("/v1/").unwrap().0;
    app.write_file("copy.jsonl", &released_copy);
    app.write_file(
        "copy.jsonl.state",
        read_expected_text("copy.jsonl.state").replace(recorded_origin, &server.base_url),
    );

    read_command_output(
        &mut app.build_command(&format!("collect {} --out copy.jsonl --exit-when-caught-up", server.base_url)),
    );

    let copy = app.read_file("copy.jsonl");
    let appended_lines = copy.strip_prefix(released_copy.as_str()).expect("the collector rewrote the released lines");
    let first_entry: Value = serde_json::from_str(appended_lines.lines().next().unwrap()).unwrap();
    assert_subset(&read_expected_json("feeds/dynamic.json")["data"][0], &first_entry, ArrayMatch::ByIndex, "entry");
    let [collected, exported] =
        [replay_feed(&copy), app.export_places()].map(|places| serde_json::to_value(places).unwrap());
    assert_subset(&collected, &exported, ArrayMatch::ByIndex, "copy");
    assert_eq!(collected.as_object().unwrap().len(), exported.as_object().unwrap().len());

    let state: Value = serde_json::from_str(&app.read_file("copy.jsonl.state")).unwrap();
    assert_eq!(state["bytes"], copy.len());
    assert_eq!(state["places"], Value::Array(Vec::new()));
    assert!(
        expect_string(&state["changes"][0])
            .starts_with(&format!("{}/v1/places/r1/dynamic/list.json?", server.base_url))
    );
}
