use place_test_support::test_app::{Server, TestApp};
use place_test_support::{build_bulk_item, expect_string, wait_until};
use serde_json::json;

use super::{open_signed_in_browser, sign_in_again};
use crate::browser::Browser;
use crate::unlocated_review::create_unlocated_pair;

/// Returns the place ids of a new review pair. The first is the older.
fn create_pair(server: &Server, index: u32) -> [String; 2] {
    let [first] =
        server.load_items([build_bulk_item("PET_TOUR", &format!("a{index}"), &format!("별다방{index}"), index * 9)]);
    let [second] = server.load_items([build_bulk_item(
        "CULTURE_CSV",
        &format!("b{index}"),
        &format!("별다방{index} 약국"),
        index * 9,
    )]);
    [first, second]
}

fn start_server(app: &TestApp, pair_count: u32) -> Server {
    let server = app.start_server();
    for index in 0..pair_count {
        create_pair(&server, index);
    }
    server
}

fn wait_until_idle(browser: &Browser) {
    wait_until("no request is in flight", || {
        browser.evaluate_script("document.querySelector('#deck').ariaBusy") == "false"
    });
}

fn get_pair_id(browser: &Browser) -> String {
    expect_string(&browser.evaluate_script("document.querySelector('article').dataset.id"))
}

#[test]
fn pair_with_locks_shows_served_places_and_merge_result() {
    let app = TestApp::new();
    let server = app.start_server();
    let [live, duplicate] = create_pair(&server, 0);
    let edit = json!({ "name": "중복 항목", "status": "CLOSED" });
    server.send_json(&format!("PATCH /api/v1/admin/places/{duplicate}"), edit).assert_status(200);
    let browser = open_signed_in_browser(&app, &server, "en", "review");

    let mut previews = Vec::new();
    for path in ["review".to_owned(), format!("places/{live}/compare?with={duplicate}")] {
        browser.open_url(&format!("{}/console/{path}", server.base_url));
        let [names, statuses] = ["thead a", "[data-field=status] td:not(.merged)"].map(|selector| {
            let mut texts: Vec<String> = serde_json::from_value(browser.get_texts(selector)).unwrap();
            texts.sort();
            texts
        });
        assert_eq!(names, ["별다방0", "중복 항목"], "{path}");
        assert_eq!(statuses, ["Closed\nLocked", "Open"], "{path}");
        previews.push([
            browser.evaluate_script("document.querySelector('thead .merged').lastChild.textContent"),
            browser.get_texts("[data-field=status] .merged")[0].clone(),
        ]);
    }

    browser.click_element(".toolbar .primary");
    browser.wait_for_text("Every id keeps resolving");
    let expected = [server.get_place(&live)["name"].clone(), browser.get_texts("h1 .chip:last-child")[0].clone()];
    assert_eq!(previews, [expected.clone(), expected]);
}

#[test]
fn unlocated_record_is_shown_without_link_or_marker_and_joins_place() {
    let app = TestApp::new();
    let server = app.start_server();
    let id = create_unlocated_pair(&server);
    let browser = open_signed_in_browser(&app, &server, "en", &format!("places/{id}"));
    browser.wait_for_text("CULTURE_CSV · 서울특별시 종로구 감나무9길 4 · 02-555-0103");

    browser.open_url(&format!("{}/console/review", server.base_url));
    browser.wait_for_text("No position, so no place yet");
    browser.wait_for_text("감나무9길 4");
    let element_counts = [".side-name", "a.side-name", ".map g[data-lat]"]
        .map(|selector| browser.evaluate_script(&format!("document.querySelectorAll('{selector}').length")));
    assert_eq!(element_counts, [2, 1, 1]);
    assert!(expect_string(&browser.get_texts(".reason .score")[0]).ends_with('%'));

    browser.press_key('s');

    browser.wait_for_text("Nothing more to review");
    assert_eq!(app.get_place_id("listing"), id);
}

#[test]
fn merging_from_compare_page_is_rejected_if_other_place_changed() {
    let app = TestApp::new();
    let server = app.start_server();
    let [first, second] = create_pair(&server, 0);
    let browser = open_signed_in_browser(&app, &server, "en", &format!("places/{first}/compare?with={second}"));
    server.send_json(&format!("PATCH /api/v1/admin/places/{second}"), json!({ "status": "CLOSED" })).assert_status(200);

    browser.click_element(".toolbar .primary");

    browser.wait_for_text("Someone changed this place");
    assert_eq!(app.count_rows("retired_ids"), 0);
}

#[test]
fn answer_to_stale_pair_is_rejected_and_pair_is_shown_again() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id, _] = create_pair(&server, 0);
    let browser = open_signed_in_browser(&app, &server, "en", "review");
    server.send_json(&format!("PATCH /api/v1/admin/places/{id}"), json!({ "tel": "02-555-0199" })).assert_status(200);

    browser.press_key('s');

    browser.wait_for_text("Someone changed this place");
    browser.wait_for_text("02-555-0199");
    assert_eq!(app.count_rows("retired_ids"), 0);
}

#[test]
fn double_clicking_same_answers_one_pair() {
    let app = TestApp::new();
    let server = start_server(&app, 3);
    let browser = open_signed_in_browser(&app, &server, "en", "review");

    browser.double_click_element("[data-act=same]");

    wait_until_idle(&browser);
    assert_eq!((app.count_rows("retired_ids"), app.count_rows("review_pairs")), (1, 2));
}

#[test]
fn answer_given_offline_pauses_review_and_is_saved_on_reconnection() {
    let app = TestApp::new();
    let server = start_server(&app, 3);
    let browser = open_signed_in_browser(&app, &server, "en", "review");
    let pair_id = get_pair_id(&browser);

    browser.set_offline(true);
    browser.press_key('s');
    browser.wait_for_text("The server did not answer. Review is paused");
    "ddd".chars().for_each(|key| browser.press_key(key));
    assert_eq!((get_pair_id(&browser), app.count_rows("decisions")), (pair_id, 0));

    browser.set_offline(false);
    wait_until("the answer is saved", || app.count_rows("retired_ids") == 1);
    wait_until_idle(&browser);
    assert_eq!(app.count_rows("review_pairs"), 2);
}

#[test]
fn answer_given_without_session_is_saved_after_signing_in() {
    let app = TestApp::new();
    let server = start_server(&app, 1);
    let browser = open_signed_in_browser(&app, &server, "en", "review");
    app.run_sql("DELETE FROM console_sessions");

    browser.press_key('s');
    browser.wait_for_text("Your session has ended");
    assert_eq!(browser.evaluate_script("document.querySelector('#finished').hidden"), true);

    sign_in_again(&browser);
    browser.click_element("#failure button");
    browser.wait_for_text("Nothing more to review");
    assert_eq!(app.count_rows("retired_ids"), 1);
}

#[test]
fn keystrokes_merge_undo_separate_and_skip_one_pair_each() {
    let app = TestApp::new();
    let server = start_server(&app, 9);
    let browser = open_signed_in_browser(&app, &server, "ko", "review");
    browser.wait_for_text("지점이나 구역이 불분명함");
    let first_pair_id = get_pair_id(&browser);

    browser.press_key('s');
    assert_ne!(get_pair_id(&browser), first_pair_id);
    browser.press_key('u');
    assert_eq!(get_pair_id(&browser), first_pair_id);
    "dks".chars().for_each(|key| browser.press_key(key));

    wait_until_idle(&browser);
    let row_counts =
        ["review_pairs", "retired_ids", "decisions WHERE undone_at IS NOT NULL"].map(|rows| app.count_rows(rows));
    assert_eq!(row_counts, [7, 1, 1]);
}

#[test]
fn answer_to_pair_decided_elsewhere_is_reported_and_review_continues_to_end() {
    let app = TestApp::new();
    // The queue exceeds the 6 pairs of one page.
    let server = start_server(&app, 9);
    let browser = open_signed_in_browser(&app, &server, "ko", "review");
    browser.press_key('k');
    wait_until_idle(&browser);
    let pair_id = get_pair_id(&browser);
    server.send_request(&format!("POST /api/v1/admin/places/review/{pair_id}/different")).assert_status(200);

    browser.press_key('s');
    browser.wait_for_text("이미 처리되었을 수 있습니다");
    for _ in 0..7 {
        wait_until_idle(&browser);
        browser.press_key('d');
    }

    browser.wait_for_text("더 검토할 쌍이 없습니다");
    assert_eq!((app.count_rows("review_pairs"), app.count_rows("retired_ids")), (1, 0));
}
