//! The Korea Tourism Organization's APIs on data.go.kr: one request format and five error formats.

use std::time::Duration;

use place_ports::ApiError;
use serde_json::Value;
use ureq::http::Request;

use crate::client::{HttpClient, HttpResponse, build_query_string};
use crate::xml::find_element_text;

#[derive(Clone)]
pub struct DataPortal {
    client: HttpClient,
    base_url: String,
    api_key: String,
}

#[derive(Default)]
pub struct PortalPage {
    pub total_count: u64,
    pub items: Vec<Value>,
}

pub struct PortalError {
    pub error: ApiError,
    /// True if the short-term rate limit was exceeded, as opposed to the daily quota.
    pub is_throttled: bool,
}

impl From<ApiError> for PortalError {
    fn from(error: ApiError) -> Self {
        Self { error, is_throttled: false }
    }
}

impl From<PortalError> for ApiError {
    fn from(error: PortalError) -> Self {
        error.error
    }
}

impl DataPortal {
    /// Accepts `key` either plain or percent-encoded, and decodes it so that requests encode it exactly once.
    pub fn new(base_url: &str, key: &str) -> Self {
        Self {
            client: HttpClient::new("data.go.kr", Duration::from_secs(3)),
            base_url: base_url.trim_end_matches('/').to_owned(),
            api_key: percent_encoding::percent_decode_str(key.trim()).decode_utf8_lossy().into_owned(),
        }
    }

    /// Calls `operation`, such as `GoCamping/basedList`, and returns one page of items.
    pub async fn call_operation(
        &self,
        operation: &str,
        parameters: &[(&str, &str)],
        timeout: Duration,
    ) -> Result<PortalPage, PortalError> {
        let common_parameters =
            [("serviceKey", &*self.api_key), ("MobileOS", "ETC"), ("MobileApp", "place-service"), ("_type", "json")];
        let request = Request::get(format!(
            "{}/{operation}?{}",
            self.base_url,
            build_query_string(&[&common_parameters, parameters].concat())
        ));
        parse_response(
            &self.client.send_without_body(request, timeout).await.map_err(|error| ApiError::Transient(error.0))?,
        )
    }
}

fn parse_response(response: &HttpResponse) -> Result<PortalPage, PortalError> {
    let body = &*response.decode_body();
    let mut json: Value = serde_json::from_str(body).unwrap_or_default();
    let code = ["/response/header/resultCode", "/resultCode", "/OpenAPI_ServiceResponse/cmmMsgHeader/returnReasonCode"]
        .into_iter()
        .find_map(|path| parse_number(json.pointer(path)?))
        .or_else(|| find_element_text(body, "returnReasonCode")?.parse().ok())
        .or_else(|| find_element_text(body, "resultCode")?.parse().ok());
    let format_message = || {
        format!(
            "data.go.kr returned {}",
            code.map_or(format!("status {}", response.status), |code| format!("code {code}"))
        )
    };
    Err(match (code, response.status) {
        (Some(0), 200) if json["response"]["body"].is_object() => {
            let body = &mut json["response"]["body"];
            let items = match body.pointer_mut("/items/item").map(Value::take) {
                Some(Value::Array(items)) => items,
                Some(item @ Value::Object(_)) => vec![item],
                _ => Vec::new(),
            };
            return Ok(PortalPage { total_count: parse_number(&body["totalCount"]).unwrap_or_default(), items });
        }
        (Some(3), 200) if !body.contains("OpenAPI_ServiceResponse") => return Ok(PortalPage::default()),
        (Some(22), _) => ApiError::QuotaExceeded.into(),
        (None, status) if body.contains("quota exceeded") => {
            PortalError { error: ApiError::QuotaExceeded, is_throttled: status == 429 }
        }
        (Some(23), _) | (_, 429) => PortalError { error: ApiError::Transient(format_message()), is_throttled: true },
        (Some(20 | 29..=32), _) | (None, 401 | 403) => {
            ApiError::Permanent(format!("{}: the API key was rejected", format_message())).into()
        }
        (Some(10..=12), _) => ApiError::Permanent(format_message()).into(),
        _ => ApiError::Transient(format_message()).into(),
    })
}

/// Returns a number or a non-blank string as text. The API uses both types for the same fields.
pub fn get_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn parse_number(value: &Value) -> Option<u64> {
    get_text(value)?.trim().parse().ok()
}
