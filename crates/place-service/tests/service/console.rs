mod editing;
mod import;
mod pending;
mod places;
mod review;
mod sessions;

use place_test_support::build_bulk_item;
use place_test_support::http::{ApiResponse, TOKEN};
use place_test_support::test_app::{Server, TestApp};

use crate::browser::Browser;

fn open_signed_in_browser(app: &TestApp, server: &Server, language: &str, path: &str) -> Browser {
    let browser = Browser::launch_chromium(app, language);
    browser.open_url(&format!("{}/console/{path}", server.base_url));
    browser.type_text("[name=name]", "curator");
    browser.type_text("[name=password]", &format!("{TOKEN}\n"));
    browser.wait_for_text("curator");
    browser
}

/// Replaces the browser's cookie and CSRF token without leaving the page, as a sign-in in another tab does.
fn sign_in_again(browser: &Browser) {
    let options = format!("{{ method: 'POST', body: new URLSearchParams({{ password: {TOKEN:?} }}) }}");
    assert_eq!(
        browser.evaluate_script(&format!("fetch('/console/sign-in', {options}).then(response => response.status)")),
        200
    );
}

fn post_sign_in(server: &Server, password: &str) -> ApiResponse {
    let body = format!("password={password}&next=//example.org");
    server.without_credentials().try_send_bytes("POST /console/sign-in", body.as_bytes()).unwrap()
}

#[test]
fn console_without_session_returns_401_with_sign_in_form() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    let anonymous_client = server.without_credentials();
    for path in ["", "/find", "/tiles/5/27/12.mvt", &format!("/places/{id}")] {
        assert!(
            anonymous_client
                .send_request(&format!("GET /console{path}"))
                .assert_status(401)
                .text
                .contains("type=\"password\"")
        );
    }
}

#[test]
fn sign_in_sets_restricted_cookie_that_authorizes_only_console() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);

    let sign_in_response = post_sign_in(&server, TOKEN).assert_status(303);
    assert_eq!(sign_in_response.get_header("location"), "/console");
    assert!(
        ["HttpOnly", "SameSite=Strict"].iter().all(|flag| sign_in_response.get_header("set-cookie").contains(flag))
    );
    let curator = server.without_credentials().with_header("Cookie", &sign_in_response.get_cookie());
    let page = curator.send_request(&format!("GET /console/places/{id}")).assert_status(200);
    assert!(
        page.get_header("content-security-policy").starts_with("default-src 'none'")
            && page.text.contains("integrity=\"sha384-")
    );
    assert!(curator.send_request("GET /console/tiles/5/27/12.mvt").assert_status(200).text.contains("places"));
    curator.send_request("GET /api/v1/admin/places/pending").assert_status(401);
}

#[test]
fn forms_require_same_origin_and_csrf_token() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    let cookie = post_sign_in(&server, TOKEN).assert_status(303).get_cookie();
    let curator = server.without_credentials().with_header("Cookie", &cookie);
    let page = curator.send_request(&format!("GET /console/places/{id}")).assert_status(200);

    let token = page.text.split("name=\"token\" value=\"").nth(1).unwrap().split('"').next().unwrap();
    let submit_edit = |origin_header: (&str, &str), token: &str| {
        let body = format!("token={token}&was_name=a&name=b");
        curator
            .with_header(origin_header.0, origin_header.1)
            .try_send_bytes(&format!("POST /console/places/{id}"), body.as_bytes())
            .unwrap()
            .status
    };
    let same_origin = ("Origin", server.base_url.as_str());
    assert_eq!(
        [
            submit_edit(same_origin, ""),
            submit_edit(("Origin", "http://example.org"), token),
            submit_edit(("Sec-Fetch-Site", "same-site"), token)
        ],
        [403; 3]
    );
    assert_eq!(submit_edit(same_origin, token), 303);
}

#[test]
fn sign_in_after_ten_wrong_passwords_returns_429() {
    let app = TestApp::new();
    let server = app.start_server();
    // A successful sign-in does not count as an attempt.
    post_sign_in(&server, TOKEN).assert_status(303);
    for _ in 0..10 {
        post_sign_in(&server, "wrong").assert_status(401);
    }
    post_sign_in(&server, "wrong").assert_status(429);
}

#[test]
fn console_behind_gateway_requires_admin_role() {
    const USER_ID: &str = "01a09015-7c00-7000-8000-0000000000aa";
    let app = TestApp::new().with_env_var("PLACE_AUTH__MODE", "gateway");
    let server = app.start_server();
    let get_status = |role| server.with_identity_headers(USER_ID, role).send_request("GET /console").status;
    assert_eq!(["ADMIN", "USER", ""].map(get_status), [200, 403, 401]);
}
