//! Seoul's open API for restaurant licences. The API key is part of the URL path.

use std::time::Duration;

use async_trait::async_trait;
use place_domain::Source;
use place_formats::{ReadOptions, read_items};
use place_ports::{ApiError, ROWS_PER_PAGE, SourceApiConfig, SourcePage, SourceProvider};
use serde::Deserialize;
use serde_json::value::RawValue;
use ureq::http::Request;

use crate::client::{HttpClient, HttpResponse, encode_path_segment};
use crate::xml::find_element_text;

const TIMEOUT: Duration = Duration::from_secs(60);
/// The range of the licensing authority codes of Seoul and its 25 districts.
const AUTHORITY_CODES: std::ops::RangeInclusive<&str> = "3000000"..="3240000";

pub struct SeoulRestaurants {
    client: HttpClient,
    url: String,
    worker_count: usize,
}

#[derive(Deserialize)]
struct ResponseBody<'a> {
    #[serde(rename = "LOCALDATA_072404", borrow)]
    list: Option<LicenceList<'a>>,
    #[serde(rename = "RESULT")]
    result: Option<ResultHeader>,
}

#[derive(Deserialize)]
struct LicenceList<'a> {
    list_total_count: u64,
    #[serde(rename = "RESULT")]
    result: ResultHeader,
    #[serde(borrow, default)]
    row: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct ResultHeader {
    #[serde(rename = "CODE")]
    code: String,
}

impl SeoulRestaurants {
    pub fn new(base_url: &str, key: &str, worker_count: usize) -> Self {
        let url = format!("{}/{}/json/LOCALDATA_072404", base_url.trim_end_matches('/'), encode_path_segment(key));
        Self { client: HttpClient::new("Seoul", Duration::from_secs(5)), url, worker_count }
    }
}

#[async_trait]
impl SourceProvider for SeoulRestaurants {
    fn get_config(&self) -> SourceApiConfig {
        SourceApiConfig {
            source: Source::MOIS_RESTAURANT,
            daily_call_limit: None,
            max_concurrent_calls: self.worker_count,
            has_details: false,
            covers_id: |id| id.split_once(':').is_some_and(|(authority, _)| AUTHORITY_CODES.contains(&authority)),
        }
    }

    async fn fetch_page(&self, page_index: u64) -> Result<SourcePage, ApiError> {
        let request = Request::get(format!(
            "{}/{}/{}/",
            self.url,
            page_index * ROWS_PER_PAGE + 1,
            (page_index + 1) * ROWS_PER_PAGE
        ));
        let client = self.client.clone();
        let fetch = move || {
            parse_response(
                &client.send_blocking(request, &[], TIMEOUT).map_err(|failure| ApiError::Transient(failure.error.0))?,
            )
        };
        tokio::task::spawn_blocking(fetch).await.map_err(|error| ApiError::Transient(error.to_string()))?
    }
}

fn parse_response(response: &HttpResponse) -> Result<SourcePage, ApiError> {
    let text = &*response.decode_body();
    let (list, result) =
        serde_json::from_str::<ResponseBody>(text).map_or((None, None), |body| (body.list, body.result));
    // Errors can come as XML, with status 200.
    let result = list.as_ref().map(|list| &list.result).or(result.as_ref());
    let code = result.map(|result| result.code.clone()).or_else(|| find_element_text(text, "CODE"));
    let format_message = |code: &str| format!("Seoul returned {}", code.escape_default().take(20).collect::<String>());
    match (code.as_deref(), &list) {
        (Some("INFO-000"), Some(list)) if response.status == 200 => {
            let options = ReadOptions { source: Some(Source::MOIS_RESTAURANT), ..ReadOptions::default() };
            let items: Vec<&str> = list.row.iter().map(|item| item.get()).collect();
            let rows = read_items(&items, &options).map_err(|error| ApiError::Permanent(error.to_string()))?;
            Ok(SourcePage { total_row_count: list.list_total_count, rows, items: Vec::new() })
        }
        (Some("INFO-200"), _) => Ok(SourcePage { total_row_count: 0, rows: Vec::new(), items: Vec::new() }),
        (Some("INFO-100"), _) => Err(ApiError::Permanent("Seoul rejected the API key (INFO-100)".to_owned())),
        (Some(code @ ("ERROR-500" | "ERROR-600" | "ERROR-601")), _) => Err(ApiError::Transient(format_message(code))),
        (Some(code), _) => Err(ApiError::Permanent(format_message(code))),
        (None, _) => Err(ApiError::Transient(format!("cannot parse Seoul's response (status {})", response.status))),
    }
}
