//! Timeouts and concurrency limits for slow request bodies.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use place_test_support::build_bulk_item;
use place_test_support::http::{ApiClient, TOKEN};
use place_test_support::test_app::TestApp;

/// Exceeds an instance's limit of concurrent write requests.
const STALLED_REQUEST_COUNT: usize = 260;

/// Sends the head of a POST, and returns once the server waits for the body.
fn start_post(api: &ApiClient, path: &str, headers: &str) -> TcpStream {
    let mut socket = TcpStream::connect(api.base_url.trim_start_matches("http://")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    write!(socket, "POST {path} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n{headers}\r\n\r\n").unwrap();
    let mut interim_response = [0; 25];
    socket.read_exact(&mut interim_response).unwrap();
    assert_eq!(&interim_response, b"HTTP/1.1 100 Continue\r\n\r\n");
    socket
}

fn read_status(socket: &mut TcpStream) -> u16 {
    let mut status_line = [0; 12];
    socket.read_exact(&mut status_line).unwrap();
    str::from_utf8(&status_line[9..]).unwrap().parse().unwrap()
}

#[test]
fn stalled_anonymous_bodies_block_neither_operator_nor_members() {
    let app =
        TestApp::new().with_env_var("PLACE_GUIDE__ENABLED", true).with_env_var("PLACE_HTTP__BODY_TIMEOUT_SECONDS", 600);
    let server = app.start_server();
    let _sockets: Vec<_> =
        (0..STALLED_REQUEST_COUNT).map(|_| start_post(&server, "/api/login", "Content-Length: 9")).collect();
    server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    server.sign_up("member");
}

#[test]
fn stalled_anonymous_body_returns_408_and_closed_connection() {
    let app = TestApp::new().with_env_var("PLACE_HTTP__BODY_TIMEOUT_SECONDS", 1);
    let server = app.start_server();
    let sockets = ["Content-Length: 9", "Transfer-Encoding: chunked"]
        .map(|headers| start_post(&server, "/console/sign-in", headers));
    for mut socket in sockets {
        assert_eq!(read_status(&mut socket), 408);
        socket.read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn console_session_is_exempt_from_anonymous_body_timeout() {
    let app = TestApp::new().with_env_var("PLACE_HTTP__BODY_TIMEOUT_SECONDS", 1);
    let (server, body) = (app.start_server(), format!("password={TOKEN}"));
    let cookie = server
        .without_credentials()
        .try_send_bytes("POST /console/sign-in", body.as_bytes())
        .unwrap()
        .assert_status(303)
        .get_cookie();
    let headers = format!("Cookie: {cookie}\r\nContent-Length: {}", body.len());
    let mut session_socket = start_post(&server, "/console/sign-in", &headers);

    assert_eq!(read_status(&mut start_post(&server, "/console/sign-in", "Content-Length: 9")), 408);
    session_socket.write_all(body.as_bytes()).unwrap();
    assert_eq!(read_status(&mut session_socket), 303);
}

#[test]
fn oversized_anonymous_body_returns_413_before_it_is_sent() {
    let app = TestApp::new().with_env_var("PLACE_GUIDE__ENABLED", true);
    let server = app.start_server();
    assert_eq!(read_status(&mut start_post(&server, "/api/login", "Content-Length: 9999999")), 413);
}
