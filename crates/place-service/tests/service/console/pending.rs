use place_test_support::test_app::{Server, TestApp};
use place_test_support::{build_bulk_item, merge_json};
use serde_json::{Value, json};

use super::open_signed_in_browser;

/// Starts a server with three places, each with a pending phone number.
fn start_server(app: &TestApp) -> Server {
    let create_items = |prefix: &str| -> [Value; 3] {
        [1_u32, 2, 3].map(|index| {
            let record = build_bulk_item("PET_TOUR", &index.to_string(), &format!("솔숲{index}"), index * 9);
            merge_json(record, json!({ "tel": format!("{prefix}{index}") }))
        })
    };
    let server = app.start_server();
    for id in server.load_items(create_items("02-555-010")) {
        server
            .send_json(&format!("PATCH /api/v1/admin/places/{id}"), json!({ "tel": "02-555-0199" }))
            .assert_status(200);
    }
    server.post_bulk(&create_items("02-555-011"));
    server
}

#[test]
fn enter_on_selected_row_approves_that_row() {
    let app = TestApp::new();
    let server = start_server(&app);
    let browser = open_signed_in_browser(&app, &server, "en", "pending");
    let values = browser.get_texts(".new .value");

    let checkbox = ".pending tbody tr:nth-child(3) [name=ticked]";
    browser.click_element(checkbox);
    browser.type_text(checkbox, "\n");

    browser.wait_for_text("Approved.");
    assert_eq!(browser.get_texts(".new .value"), json!([values[0], values[1]]));
}

#[test]
fn row_button_applies_to_its_row_regardless_of_selection() {
    let app = TestApp::new();
    let server = start_server(&app);
    let browser = open_signed_in_browser(&app, &server, "en", "pending");
    let values = browser.get_texts(".new .value");

    browser.click_element(".pending tbody tr:nth-child(3) [name=ticked]");
    browser.click_element(".pending tbody tr:nth-child(2) [formaction$=reject]");

    browser.wait_for_text("Rejected");
    assert_eq!(browser.get_texts(".new .value"), json!([values[0], values[2]]));
}

#[test]
fn approving_empty_selection_is_reported() {
    let app = TestApp::new();
    let server = app.start_server();
    let location = server.send_request("POST /console/pending/approve").assert_status(303).get_header("location");
    assert!(server.send_request(&format!("GET {location}")).assert_status(200).text.contains("No row was selected"));
}

#[test]
fn page_number_out_of_range_shows_last_page() {
    let app = TestApp::new();
    let server = start_server(&app);
    assert!(server.send_request("GET /console/pending?page=1").assert_status(200).text.contains("02-555-0113"));
}

#[test]
fn approving_all_selected_rows_applies_every_source_value() {
    let app = TestApp::new();
    let server = start_server(&app);
    let browser = open_signed_in_browser(&app, &server, "en", "find");
    browser.click_element("nav [href$=pending]");
    browser.wait_for_text("02-555-0199");

    browser.click_element("[data-tick-all]");
    browser.click_element("p.actions .primary");

    browser.wait_for_text("Nothing waits");
    assert_eq!(app.count_rows("places WHERE tel IN ('02-555-0111', '02-555-0112', '02-555-0113')"), 3);
}
