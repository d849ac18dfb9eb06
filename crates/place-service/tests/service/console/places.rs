use place_test_support::test_app::{Server, TestApp};
use place_test_support::{build_bulk_item, wait_until};
use serde_json::json;

use super::open_signed_in_browser;

const NAME_WITH_MARKUP: &str = "솔숲 <img src=x onerror=\"document.title='run'\">";

/// Returns the ids of a new place with two records, and of a neighbouring place.
fn create_places(server: &Server) -> [String; 2] {
    let [id, _, neighbour_id] = server.load_items([
        build_bulk_item("PET_TOUR", "1", NAME_WITH_MARKUP, 0),
        build_bulk_item("CULTURE_CSV", "2", NAME_WITH_MARKUP, 0),
        build_bulk_item("PET_TOUR", "3", "달빛 정원", 1),
    ]);
    [id, neighbour_id]
}

#[test]
fn place_found_by_address_shows_link_reason_and_escaped_name() {
    let app = TestApp::new();
    let server = app.start_server();
    create_places(&server);
    let browser = open_signed_in_browser(&app, &server, "en", "find");

    browser.type_text("[name=q]", "종로구 감나무0길 4\n");
    wait_until("one place is found", || browser.evaluate_script("document.querySelectorAll('.hits li').length") == 1);
    browser.click_element(".hits a");

    browser.wait_for_text("equal name at one address");
    browser.wait_for_text(NAME_WITH_MARKUP);
    assert_eq!(browser.evaluate_script("document.querySelectorAll('main img').length"), 0);
    assert_eq!(browser.evaluate_script("document.querySelectorAll('svg .marker').length"), 3);
    assert_eq!(browser.evaluate_script("document.cookie"), "");
}

#[test]
fn detached_record_returns_to_its_place_after_undo() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id, _] = create_places(&server);
    let browser = open_signed_in_browser(&app, &server, "en", &format!("places/{id}"));

    browser.click_element("td:last-child > [formaction*=detach]");
    browser.wait_for_text("a place of its own");
    assert_eq!(browser.get_texts(".records .badge.a"), json!(["A"]));

    browser.click_element("#notice button");
    browser.wait_for_text("Undone.");
    assert_eq!(browser.get_texts(".records .badge.a"), json!(["A", "B"]));
}

#[test]
fn place_merged_with_neighbour_is_found_by_neighbours_id() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id, neighbour_id] = create_places(&server);
    let browser = open_signed_in_browser(&app, &server, "en", &format!("places/{id}"));

    browser.click_element(&format!("[href$='with={neighbour_id}']"));
    browser.click_element(".toolbar .primary");
    browser.wait_for_text("Every id keeps resolving");

    browser.open_url(&format!("{}/console/find?q={neighbour_id}", server.base_url));
    browser.wait_for_text(NAME_WITH_MARKUP);
}
