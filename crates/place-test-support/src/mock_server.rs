//! A mock HTTP server on loopback, and response builders for the external APIs.

use std::collections::HashMap;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug, Default)]
pub struct RecordedRequest {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    /// Keyed by lower-case header name.
    pub headers: HashMap<String, String>,
    pub body: String,
}

type Responder = Arc<dyn Fn(&RecordedRequest) -> (u16, String) + Send + Sync>;

pub struct MockServer {
    pub url: String,
    state: Arc<Mutex<(Responder, Vec<RecordedRequest>)>>,
}

impl MockServer {
    /// Starts a server with one thread per request, so `responder` may block without delaying other requests.
    pub fn start_server(responder: impl Fn(&RecordedRequest) -> (u16, String) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        // Accepted sockets inherit the option. Without it, a reused connection can wait for a delayed ACK.
        socket2::SockRef::from(&listener).set_tcp_nodelay(true).unwrap();
        let server = tiny_http::Server::from_listener(listener, None).unwrap();
        let state = Arc::new(Mutex::new((Arc::new(responder) as Responder, Vec::new())));
        let shared_state = state.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let state = shared_state.clone();
                std::thread::spawn(move || handle_request(request, &state));
            }
        });
        Self { url, state }
    }

    pub fn set_responder(&self, responder: impl Fn(&RecordedRequest) -> (u16, String) + Send + Sync + 'static) {
        self.state.lock().unwrap().0 = Arc::new(responder);
    }

    /// Returns the recorded requests whose path contains `part`.
    pub fn get_requests(&self, part: &str) -> Vec<RecordedRequest> {
        self.state.lock().unwrap().1.iter().filter(|request| request.path.contains(part)).cloned().collect()
    }
}

fn handle_request(mut incoming: tiny_http::Request, state: &Mutex<(Responder, Vec<RecordedRequest>)>) -> Option<()> {
    let body = std::io::read_to_string(incoming.as_reader()).ok()?;
    let url = url::Url::parse(&format!("http://fake{}", incoming.url())).ok()?;
    let headers = incoming.headers().iter();
    let request = RecordedRequest {
        method: incoming.method().as_str().to_owned(),
        path: url.path().to_owned(),
        query: url.query_pairs().into_owned().collect(),
        headers: headers.map(|header| (header.field.to_string().to_lowercase(), header.value.to_string())).collect(),
        body,
    };

    let responder = {
        let mut state = state.lock().unwrap();
        state.1.push(request.clone());
        state.0.clone()
    };
    let (status, body) = responder(&request);
    incoming
        .respond(tiny_http::Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX))
        .ok()
}

/// Builds a successful data.go.kr response.
pub fn build_portal_page(items: &[serde_json::Value], total_count: usize) -> (u16, String) {
    let items = if items.is_empty() { "".into() } else { serde_json::json!({ "item": items }) };
    let body = serde_json::json!({ "items": items, "totalCount": total_count });
    (
        200,
        serde_json::json!({ "response": { "header": { "resultCode": "0000", "resultMsg": "OK" }, "body": body } })
            .to_string(),
    )
}

/// Builds an error response of the data.go.kr gateway, which is XML regardless of the requested format.
pub fn build_portal_error(code: u32) -> (u16, String) {
    let header = format!("<errMsg>SERVICE ERROR</errMsg><returnReasonCode>{code}</returnReasonCode>");
    (200, format!("<OpenAPI_ServiceResponse><cmmMsgHeader>{header}</cmmMsgHeader></OpenAPI_ServiceResponse>"))
}

/// Builds the Seoul API's response for the range of `rows` in the path of `request`. The rows are inserted
/// without parsing, so they may be malformed and add no time to the benchmark.
pub fn build_seoul_page(rows: &[String], request: &RecordedRequest) -> (u16, String) {
    let range: Vec<usize> = request.path.split('/').filter_map(|part| part.parse().ok()).collect();
    let Some(page) = rows.get(range[0] - 1..range[1].min(rows.len())).filter(|page| !page.is_empty()) else {
        return (200, r#"{"RESULT":{"CODE":"INFO-200"}}"#.to_owned());
    };
    let (total_count, page) = (rows.len(), page.join(","));
    (
        200,
        format!(
            r#"{{"LOCALDATA_072404":{{"list_total_count":{total_count},"RESULT":{{"CODE":"INFO-000"}},"row":[{page}]}}}}"#
        ),
    )
}

/// Builds a page like [`build_seoul_page`], with the real API's unstable order: about 18 % of `rows` are replaced by
/// duplicates of other rows.
pub fn build_unstable_seoul_page(
    rows: &[String],
    request: &RecordedRequest,
    random: &mut fastrand::Rng,
) -> (u16, String) {
    let choose_row = |row| if random.u8(..100) < 22 { &rows[random.usize(..rows.len())] } else { row };
    build_seoul_page(&rows.iter().map(choose_row).cloned().collect::<Vec<_>>(), request)
}
