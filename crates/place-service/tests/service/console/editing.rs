use place_test_support::test_app::{Server, TestApp};
use place_test_support::{build_bulk_item, expect_string, merge_json, pluck_field};
use serde_json::{Value, json};

use super::{open_signed_in_browser, sign_in_again};
use crate::browser::Browser;

/// Returns the id of a new place, and a browser with that place's edit form open.
fn open_edit_form(app: &TestApp, server: &Server) -> (String, Browser) {
    // Browsers submit a line break as CRLF, which must not count as a change.
    let details = json!({ "tel": "02-555-0100", "overview": "첫 줄\n둘째 줄" });
    let [id] = server.load_items([merge_json(build_bulk_item("PET_TOUR", "1", "솔숲", 0), details)]);
    let browser = open_signed_in_browser(app, server, "en", &format!("places/{id}"));
    browser.click_element("#edit summary");
    browser.type_text("[name=closed_days]", "월요일");
    (id, browser)
}

fn get_position(browser: &Browser) -> Value {
    browser.evaluate_script("document.querySelector('[name=position]').value")
}

#[test]
fn double_clicking_map_keeps_position() {
    let app = TestApp::new();
    let server = app.start_server();
    let (_, browser) = open_edit_form(&app, &server);
    let original_position = get_position(&browser);

    browser.double_click_element(".map .scale");

    assert_eq!(get_position(&browser), original_position);
}

#[test]
fn double_clicking_save_stores_one_edit() {
    let app = TestApp::new();
    let server = app.start_server();
    let (_, browser) = open_edit_form(&app, &server);

    browser.double_click_element("#edit .primary");

    browser.wait_for_text("Saved.");
    assert_eq!(app.count_rows("decisions"), 1);
}

#[test]
fn edit_submitted_without_session_is_saved_after_sign_in() {
    let app = TestApp::new();
    let server = app.start_server();
    let (id, browser) = open_edit_form(&app, &server);
    app.run_sql("DELETE FROM console_sessions");

    browser.click_element("#edit .primary");
    browser.wait_for_text("Your session has ended");
    sign_in_again(&browser);
    browser.type_text("[name=closed_days]", "\n");

    browser.wait_for_text("Saved.");
    assert_eq!(server.get_data(&format!("/api/v1/admin/places/{id}"))["closedDays"], "월요일");
}

#[test]
fn edit_after_concurrent_change_keeps_input_and_overwrites_no_other_field() {
    let app = TestApp::new();
    let server = app.start_server();
    let (id, browser) = open_edit_form(&app, &server);
    browser.click_element(".map svg");
    server.send_json(&format!("PATCH /api/v1/admin/places/{id}"), json!({ "tel": "02-555-0199" })).assert_status(200);

    browser.click_element("#edit .primary");
    browser.wait_for_text("Someone changed this place");
    browser.click_element("#edit .primary");
    browser.wait_for_text("Saved.");

    let view = server.get_data(&format!("/api/v1/admin/places/{id}"));
    assert_eq!(
        (&view["closedDays"], &view["tel"], &view["decisions"][0]["author"]),
        (&json!("월요일"), &json!("02-555-0199"), &json!("curator"))
    );
    let locked_fields = pluck_field(&view["decisions"][0]["ruling"]["locks"], "/field");
    assert!(
        locked_fields.iter().all(|field| ["closed_days", "position"].contains(&expect_string(field).as_str())),
        "{locked_fields:?}"
    );
}

#[test]
fn unlocked_field_returns_to_source_value() {
    let app = TestApp::new();
    let server = app.start_server();
    let (id, browser) = open_edit_form(&app, &server);
    browser.click_element("#edit .primary");
    browser.wait_for_text("Saved.");

    browser.click_element("[formaction$='unlock/closed_days']");

    browser.wait_for_text("follows the sources again");
    assert_eq!(server.get_data(&format!("/api/v1/admin/places/{id}"))["closedDays"], Value::Null);
}
