//! Kakao's address search.

use std::time::Duration;

use async_trait::async_trait;
use place_domain::{Position, PositionOrigin};
use place_ports::{GeocodingProvider, UpstreamError};
use serde::Deserialize;
use ureq::http::Request;

use crate::client::{HttpClient, build_query_string};

/// The `code` of a 400 response when the quota is exceeded.
const QUOTA_EXCEEDED: i64 = -10;
/// The only code of a 400 that the query causes. The others mean internal errors, maintenance, timeouts or limits.
const INVALID_PARAMETER: i64 = -2;
/// The Local API can name the same cause in `errorType`, without a code.
const INVALID_PARAMETER_TYPES: [&str; 3] = ["InvalidArgument", "MissingParameter", "ValidationError"];
const MAX_QUERY_CHARS: usize = 100;

pub struct Kakao {
    client: HttpClient,
    base_url: String,
    api_key: String,
}

#[derive(Deserialize)]
struct SearchResponse {
    documents: Vec<AddressMatch>,
}

#[derive(Deserialize)]
struct AddressMatch {
    address_type: String,
    x: String,
    y: String,
}

/// The message is not read, because it can contain the API key.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ErrorBody {
    code: Option<i64>,
    error_type: Option<String>,
}

impl ErrorBody {
    fn is_invalid_parameter(&self) -> bool {
        match self.code {
            Some(code) => code == INVALID_PARAMETER,
            None => self.error_type.as_deref().is_some_and(|name| INVALID_PARAMETER_TYPES.contains(&name)),
        }
    }
}

impl Kakao {
    pub fn new(base_url: &str, key: &str) -> Self {
        let client = HttpClient::new("Kakao", Duration::from_secs(3));
        Self { client, base_url: base_url.trim_end_matches('/').to_owned(), api_key: key.to_owned() }
    }
}

#[async_trait]
impl GeocodingProvider for Kakao {
    async fn geocode_address(&self, address: &str, timeout: Duration) -> Result<Option<Position>, UpstreamError> {
        // Kakao or a proxy always rejects a query of this length, possibly with a body that looks like a server error.
        if !(1..=MAX_QUERY_CHARS).contains(&address.chars().count()) {
            return Ok(None);
        }
        let url = format!(
            "{}/v2/local/search/address.json?{}",
            self.base_url,
            build_query_string(&[("query", address), ("size", "1")])
        );
        let response = self
            .client
            .send_without_body(Request::get(url).header("Authorization", format!("KakaoAK {}", self.api_key)), timeout)
            .await?;
        let error: ErrorBody = serde_json::from_slice(&response.body).unwrap_or_default();
        match (response.status, error.code) {
            (429, _) | (400, Some(QUOTA_EXCEEDED)) => return Err(self.client.build_error("quota exceeded")),
            // Kakao always rejects this address, and a retry would delay the other addresses.
            (400, _) if error.is_invalid_parameter() => return Ok(None),
            (400, Some(code)) => return Err(self.client.build_error(format_args!("HTTP 400 with code {code}"))),
            (401 | 403, _) => return Err(self.client.build_error("API key rejected, or Kakao Map is disabled")),
            _ => {}
        }
        // Ignore road and area matches: each has a single position, which unrelated places would then share.
        let exact_match = self
            .client
            .parse_json::<SearchResponse>(&response)?
            .documents
            .into_iter()
            .find(|candidate| candidate.address_type.ends_with("_ADDR"));
        Ok(exact_match.and_then(|candidate| Position::parse(&candidate.y, &candidate.x, PositionOrigin::Geocoded)))
    }
}
