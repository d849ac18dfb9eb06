use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use crate::{expect_string, pluck_field};

pub const TOKEN: &str = "the-operators-token";

/// An HTTP client of one server. A new client sends the operator's token.
#[derive(Clone)]
pub struct ApiClient {
    pub base_url: String,
    headers: Vec<(String, String)>,
    agent: ureq::Agent,
}

#[derive(Debug)]
pub struct ApiResponse {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl ApiClient {
    pub fn new(address: &str) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(120))).build().into();
        Self { base_url: format!("http://{address}"), headers: Vec::new(), agent }.with_bearer_token(TOKEN)
    }

    pub fn without_credentials(&self) -> Self {
        Self { headers: Vec::new(), ..self.clone() }
    }

    pub fn with_bearer_token(&self, token: &str) -> Self {
        self.without_credentials().with_header("Authorization", &format!("Bearer {token}"))
    }

    /// Returns a client that sends `id` and `role` in the gateway's identity headers, and no token.
    pub fn with_identity_headers(&self, id: &str, role: &str) -> Self {
        self.without_credentials().with_header("X-User-Id", id).with_header("X-User-Role", role)
    }

    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.retain(|(existing_name, _)| existing_name != name);
        api.headers.push((name.to_owned(), value.to_owned()));
        api
    }

    /// Sends `body`. `request_line` is a method and a path; Hangul and spaces in the path are percent-encoded.
    pub fn try_send_bytes(&self, request_line: &str, body: &[u8]) -> Result<ApiResponse, ureq::Error> {
        let (method, path) = request_line.split_once(' ').unwrap();
        let url = url::Url::parse(&self.base_url).unwrap().join(path).unwrap();
        let request = Request::builder().method(method).uri(url.as_str());
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let mut response = match method {
            "GET" | "DELETE" => self.agent.run(request.body(())?)?,
            _ => self.agent.run(request.header("Content-Type", "application/json").body(body)?)?,
        };
        let text = String::from_utf8_lossy(&response.body_mut().with_config().read_to_vec()?).into_owned();
        let json = serde_json::from_str(&text).unwrap_or_default();
        Ok(ApiResponse { status: response.status().as_u16(), headers: response.headers().clone(), text, json })
    }

    #[track_caller]
    pub fn send_json(&self, request_line: &str, body: Value) -> ApiResponse {
        self.try_send_bytes(request_line, body.to_string().as_bytes()).unwrap()
    }

    #[track_caller]
    pub fn send_request(&self, request_line: &str) -> ApiResponse {
        self.try_send_bytes(request_line, b"").unwrap()
    }

    /// Sends a GET to `path`, asserts status 200, and returns the `data` field of the body.
    #[track_caller]
    pub fn get_data(&self, path: &str) -> Value {
        self.send_request(&format!("GET {path}")).assert_status(200).json["data"].take()
    }

    #[track_caller]
    pub fn get_place(&self, id: &str) -> Value {
        self.get_data(&format!("/api/v1/places/{id}"))
    }

    #[track_caller]
    pub fn post_bulk(&self, items: &[Value]) -> Value {
        self.send_json("POST /internal/places/bulk", json!({ "items": items })).assert_status(200).json["data"].take()
    }

    /// Posts `items` to the bulk endpoint, and returns the place id of each item.
    #[track_caller]
    pub fn load_items<const N: usize>(&self, items: [Value; N]) -> [String; N] {
        pluck_field(&self.post_bulk(&items)["links"], "/placeId")
            .iter()
            .map(expect_string)
            .collect::<Vec<_>>()
            .try_into()
            .unwrap()
    }

    /// Merges the two places, and returns the id of the decision.
    #[track_caller]
    pub fn merge_places(&self, place_id: &str, other_place_id: &str) -> String {
        self.send_json(&format!("POST /api/v1/admin/places/{place_id}/merge"), json!({ "placeId": other_place_id }))
            .assert_status(200)
            .get_header("x-decision-id")
    }

    #[track_caller]
    pub fn undo_decision(&self, decision_id: &str) {
        self.send_request(&format!("POST /api/v1/admin/places/decisions/{decision_id}/undo")).assert_status(204);
    }

    /// Creates the guide member `username`, and returns a client with its access token and cookie.
    #[track_caller]
    pub fn sign_up(&self, username: &str) -> Self {
        let account = json!({ "username": username, "password": "secret-1!", "name": username });
        let response = self.without_credentials().send_json("POST /api/user", account).assert_status(201);
        self.with_bearer_token(&expect_string(&response.json["accessToken"]))
            .with_header("Cookie", &response.get_cookie())
    }
}

impl ApiResponse {
    #[track_caller]
    pub fn assert_status(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn assert_error(self, status: u16, code: &str) -> Self {
        assert_eq!(self.json.get("errorCode").unwrap_or(&self.json["code"]), code, "{}", self.text);
        self.assert_status(status)
    }

    #[track_caller]
    pub fn get_header(&self, name: &str) -> String {
        self.headers[name].to_str().unwrap().to_owned()
    }

    /// Returns the `name=value` pair of the `Set-Cookie` header.
    #[track_caller]
    pub fn get_cookie(&self) -> String {
        self.get_header("set-cookie").split(';').next().unwrap().to_owned()
    }
}
