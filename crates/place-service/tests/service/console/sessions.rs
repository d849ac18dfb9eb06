use place_test_support::http::{ApiClient, TOKEN};
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string};

/// Returns the cookie and the CSRF token of a new session.
fn create_session(client: &ApiClient) -> (String, String) {
    let response = client.try_send_bytes("POST /console/sign-in", format!("password={TOKEN}").as_bytes()).unwrap();
    let cookie = response.assert_status(303).get_cookie();
    let session = client.with_header("Cookie", &cookie).send_request("GET /console/session").assert_status(200);
    (cookie, expect_string(&session.json["formToken"]))
}

#[test]
fn signed_out_cookie_is_rejected_on_every_instance() {
    let app = TestApp::new();
    let servers = [app.start_server(), app.start_server()];
    let [id] = servers[0].load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    let (cookie, form_token) = create_session(&servers[0].without_credentials());
    let clients = servers.each_ref().map(|server| server.without_credentials().with_header("Cookie", &cookie));
    clients[1].send_request("GET /console").assert_status(200);

    clients[0]
        .try_send_bytes("POST /console/sign-out", format!("token={form_token}").as_bytes())
        .unwrap()
        .assert_status(303);

    let edit = format!("token={form_token}&was_name=a&name=b");
    for client in &clients {
        client.send_request("GET /console").assert_status(401);
        client.try_send_bytes(&format!("POST /console/places/{id}"), edit.as_bytes()).unwrap().assert_status(401);
    }
    assert_eq!(app.count_rows("decisions"), 0);
}

#[test]
fn signing_in_again_ends_only_that_browsers_previous_session() {
    let app = TestApp::new();
    let server = app.start_server();
    let create_client = |cookie: &str| server.without_credentials().with_header("Cookie", cookie);
    let (other_cookie, _) = create_session(&server.without_credentials());
    let (previous_cookie, _) = create_session(&server.without_credentials());

    let (new_cookie, _) = create_session(&create_client(&previous_cookie));

    let statuses = [previous_cookie, new_cookie, other_cookie]
        .map(|cookie| create_client(&cookie).send_request("GET /console").status);
    assert_eq!(statuses, [401, 200, 200]);
}
