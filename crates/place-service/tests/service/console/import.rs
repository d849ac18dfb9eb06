use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, merge_json};
use serde_json::json;

use super::open_signed_in_browser;

const MAPPING: &str = "source = \"CITY_SHOPS\"\n[columns]\nname = \"야영장명\"\naddress_road = \"주소\"";

fn create_json_line(source: &str, name: &str, site_index: u32) -> String {
    format!("{}\n", build_bulk_item(source, &site_index.to_string(), name, site_index))
}

#[test]
fn dropped_files_are_previewed_with_their_sources_and_all_loaded() {
    let app = TestApp::new();
    let server = app.start_server();
    let browser = open_signed_in_browser(&app, &server, "en", "import");

    browser.drop_files(&[
        ("a.jsonl", create_json_line("PET_TOUR", "솔숲", 0)),
        ("b.jsonl", create_json_line("CULTURE_CSV", "달빛", 9)),
    ]);
    browser.wait_for_text("What would change");
    assert_eq!(
        browser.get_texts(".files :is(tbody td:first-child, strong)"),
        json!(["a.jsonl", "PET_TOUR", "b.jsonl", "CULTURE_CSV"])
    );
    browser.click_element("[data-confirm]");

    browser.wait_for_text("Loaded");
    assert_eq!(app.count_rows("places"), 2);
}

#[test]
fn rejected_file_is_named_and_no_file_of_its_load_is_stored() {
    let app = TestApp::new();
    let server = app.start_server();
    let line = create_json_line("PET_TOUR", "솔숲", 0);
    let manifest = json!([{ "name": "a.jsonl", "size": line.len() }, { "name": "empty.csv", "size": 0 }]);

    let body = format!("{manifest}\n{line}");
    let response =
        server.try_send_bytes("POST /console/import?confirmed=on", body.as_bytes()).unwrap().assert_status(200);

    assert!(response.text.contains("empty.csv: the file is empty"), "{}", response.text);
    assert_eq!(app.count_rows("records"), 0);
}

#[test]
fn upload_shorter_than_its_manifest_is_rejected() {
    let app = TestApp::new();
    let server = app.start_server();
    let line = create_json_line("PET_TOUR", "솔숲", 0);
    let body = format!("{}\n{line}", json!([{ "name": "a.jsonl", "size": line.len() + 1 }]));
    server.try_send_bytes("POST /console/import?confirmed=on", body.as_bytes()).unwrap().assert_status(400);
}

#[test]
fn mapping_applies_only_to_previewed_file() {
    let app = TestApp::new();
    let server = app.start_server();
    let browser = open_signed_in_browser(&app, &server, "en", "import");
    let row = "솔숲 야영장,서울특별시 종로구 감나무1길 4,서울,02,555,0100,,,";
    let header = "야영장명,주소,도,연락처 앞자리,연락처 중간자리,연락처 끝자리,부대시설,주변이용가능시설,반려동물출입";
    let drop_file = |name: &str| browser.drop_files(&[(name, format!("{header}\n{row}\n"))]);
    let assert_source = |expected: &str| {
        browser.wait_for_text("What would change");
        assert_eq!(browser.get_texts(".files strong"), json!([expected]));
    };
    browser.click_element("#import summary");
    browser.type_text("[name=mapping]", MAPPING);
    drop_file("shops.csv");
    assert_source("CITY_SHOPS");
    browser.click_element("#import summary");

    drop_file("campsites.csv");
    assert_source("KTO_CAMPSITES");

    drop_file("shops.csv");
    assert_source("CITY_SHOPS");
}

#[test]
fn chosen_file_is_stored_only_after_confirmation_and_its_problems_appear_on_source_page() {
    let app = TestApp::new();
    let server = app.start_server();
    let browser = open_signed_in_browser(&app, &server, "en", "import");
    let unlocated = merge_json(build_bulk_item("PET_TOUR", "2", "달빛", 9), json!({ "lat": null }));
    app.write_items(
        "items.jsonl",
        &[build_bulk_item("PET_TOUR", "1", "솔숲", 0), json!({ "source": "PET_TOUR" }), unlocated],
    );

    browser.type_text("[type=file]", app.get_path("items.jsonl").to_str().unwrap());
    browser.wait_for_text("items.jsonl:2: sourceId is missing");
    assert_eq!(app.count_rows("records"), 0);
    browser.click_element("[data-confirm]");
    browser.wait_for_text("Loaded");
    assert_eq!(app.count_rows("places"), 1);

    browser.click_element("nav a");
    browser.click_element("[href$='sources/PET_TOUR']");
    browser.wait_for_text("items.jsonl:2");
    browser.wait_for_text("달빛");
}

#[test]
fn file_of_unknown_layout_is_reported_and_next_file_is_previewed() {
    let app = TestApp::new();
    let server = app.start_server();
    let browser = open_signed_in_browser(&app, &server, "en", "import");
    app.write_file("unknown.csv", "가게,어디\n솔숲,서울\n");
    app.write_items("items.jsonl", &[build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);

    browser.type_text("[type=file]", app.get_path("unknown.csv").to_str().unwrap());
    browser.wait_for_text("no known layout fits");

    browser.type_text("[type=file]", app.get_path("items.jsonl").to_str().unwrap());
    browser.wait_for_text("What would change");
}
