//! The static and dynamic feeds.

use std::time::Duration;

use actix_web::http::header::CACHE_CONTROL;
use actix_web::web::{self, Data};
use actix_web::{HttpRequest, HttpResponse, ResponseError, get, http::StatusCode};
use place_app::feed::{FeedCursor, FeedError, FeedPage, FeedQuery, read_dynamic_page, read_static_page};
use place_domain::PlaceId;
use place_formats::{FeedBody, FeedFormat, FeedItem};
use place_ports::{Checkpoint, FeedContent, FeedEntry};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::{IntoParams, ToSchema};

use crate::Services;
use crate::auth::is_forwarded;
use crate::error::ApiError;
use crate::input::{Parameter, Query, QueryParameters};

const REVISION: &str = "r1";
const DEFAULT_COUNT: i64 = 100;
const MAX_COUNT: i64 = 1000;
const MAX_WAIT_SECONDS: i64 = 60;
const MAX_IDS_PER_REQUEST: usize = 100;

#[derive(Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{message}")]
#[schema(as = FeedFailure)]
pub struct FeedApiError {
    #[serde(skip)]
    status: StatusCode,
    code: &'static str,
    message: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FeedParameters {
    /// Inclusive
    #[param(value_type = Option<u64>)]
    from: Parameter,
    /// Inclusive
    #[param(value_type = Option<u64>)]
    to: Parameter,
    /// 100 by default, and at most 1,000
    #[param(value_type = Option<u64>, minimum = 1)]
    count: Parameter,
    /// Seconds, at most 60, for which a dynamic feed waits for a change
    #[param(value_type = Option<u64>)]
    wait: Parameter,
    /// As in `next_urls`. 410 if the database has lost it
    #[param(value_type = Option<String>)]
    checkpoint: Parameter,
    #[param(value_type = Option<Vec<String>>, max_items = 100)]
    docid: Parameter,
    /// The same as `docid`
    #[param(value_type = Option<Vec<String>>, max_items = 100)]
    id: Parameter,
}

/// Get a page of the feed of all places, or of their changes
///
/// `list` without parameters gives only `next_urls`; follow them. `each` gives the places named by `docid`.
#[utoipa::path(
    operation_id = "feed",
    tag = "feeds",
    security(("token" = [])),
    params(
        ("revision" = String, Path, description = "`r1` or `current`", example = "current"),
        ("feed" = String, Path, description = "`static` or `dynamic`", example = "static"),
        ("operation" = String, Path, description = "`list` or `each`", example = "list"),
        ("format" = String, Path, description = "`json`, `xml` or `mysql`", example = "json"),
        FeedParameters,
    ),
    responses(
        (status = 200, content((FeedBody = "application/json"), (String = "application/xml"), (String = "text/plain"))),
        (status = "default", body = FeedApiError),
    )
)]
#[get("/places/{revision}/{feed}/{operation}.{format}")]
pub async fn get_feed_page(
    request: HttpRequest,
    QueryParameters(parameters): QueryParameters<FeedParameters>,
    services: Data<Services>,
) -> Result<HttpResponse, FeedApiError> {
    let [revision, feed, operation, suffix] =
        ["revision", "feed", "operation", "format"].map(|name| request.match_info().query(name));
    let is_known = [REVISION, "current"].contains(&revision) && ["static", "dynamic"].contains(&feed);
    let format = FeedFormat::from_suffix(suffix).filter(|_| is_known).ok_or(ApiError::ResourceNotFound)?;
    let count = parse_integer(&parameters.count, 1)?.unwrap_or(DEFAULT_COUNT).min(MAX_COUNT);
    let (from, to, source) = (parse_integer(&parameters.from, 0)?, parse_integer(&parameters.to, 0)?, &*services.feeds);
    let wait =
        Duration::from_secs(parse_integer(&parameters.wait, 0)?.unwrap_or(0).min(MAX_WAIT_SECONDS).cast_unsigned());
    let checkpoint = parameters.checkpoint.get_text().map(str::parse::<Checkpoint>).transpose();
    let checkpoint = checkpoint.map_err(|error| FeedApiError::bad_parameter(error.to_string()))?;
    let hosts = match &services.feed_hosts[..] {
        [] => vec![get_request_origin(&request)?],
        hosts => hosts.to_vec(),
    };

    let feed_query = FeedQuery { from, to, count, checkpoint };
    let page = match (feed, operation) {
        ("static", "list") => read_static_page(source, feed_query).await?,
        (_, "list") => {
            let timeout = async { drop(tokio::time::timeout(wait, services.shutdown_token.cancelled()).await) };
            read_dynamic_page(source, feed_query, timeout).await?
        }
        (_, "each") => FeedPage {
            entries: source
                .find_feed_entries(&parse_document_ids(&request, &parameters)?)
                .await
                .map_err(ApiError::from)?,
            ..FeedPage::default()
        },
        _ => Err(ApiError::ResourceNotFound)?,
    };

    let url = |host: &String| {
        let FeedCursor { from, to } = page.next?;
        let to = to.map(|to| format!("&to={to}")).unwrap_or_default();
        let wait = if wait.is_zero() { String::new() } else { format!("&wait={}", wait.as_secs()) };
        let query_string = format!("from={from}{to}&count={count}{wait}&checkpoint={}", page.checkpoint?);
        Some(format!("{host}/v1/places/{REVISION}/{feed}/list.{suffix}?{query_string}"))
    };
    let mut next_urls: Vec<_> = hosts.iter().map(url).collect();
    next_urls.dedup();
    let mut response = HttpResponse::Ok();
    // `next_urls` can depend on the request's headers, so no cache may serve the page to another reader.
    response.content_type(format.get_media_type()).insert_header((CACHE_CONTROL, "no-store"));
    // The last page has no next URL to carry its checkpoint.
    if let Some(checkpoint) = page.checkpoint {
        response.insert_header(("x-feed-checkpoint", checkpoint.to_string()));
    }
    // Encodes on the blocking pool, so that a page of about a megabyte does not block this worker's other requests.
    let encode_task = web::block(move || {
        let data = page.entries.iter().map(build_feed_item).collect();
        FeedBody { data, caught_up: page.is_caught_up, next_urls }.encode_page(format)
    });
    let body = encode_task
        .await
        .map_err(std::io::Error::other)
        .flatten()
        .map_err(|error| ApiError::InternalError.log_cause(error))?;
    Ok(response.body(body))
}

/// Returns the origin for `next_urls`: the listen address, if the client connected directly. Behind a wildcard address
/// or a proxy, only the request has the scheme, host and port that the client uses.
fn get_request_origin(request: &HttpRequest) -> Result<String, FeedApiError> {
    let listen_address = request.app_config().local_addr();
    if !listen_address.ip().is_unspecified() && !is_forwarded(request.headers()) {
        return Ok(format!("http://{listen_address}"));
    }
    let connection = request.connection_info();
    let scheme = if connection.scheme() == "https" { "https" } else { "http" };
    match Url::parse(&format!("{scheme}://{}", connection.host())) {
        Ok(url) => Ok(url.origin().ascii_serialization()),
        Err(error) => Err(FeedApiError::bad_parameter(format!("the Host header is invalid: {error}"))),
    }
}

fn parse_integer(parameter: &Parameter, minimum: i64) -> Result<Option<i64>, FeedApiError> {
    let name = parameter.get_name();
    let number = parameter.parse_optional::<i64>().ok().filter(|number| number.is_none_or(|number| number >= minimum));
    number.ok_or_else(|| FeedApiError::bad_parameter(format!("{name} must be a whole number, {minimum} or more")))
}

/// Parses `docid` and `id` in query string order. A value that is not a place id is omitted, like an unknown id.
fn parse_document_ids(request: &HttpRequest, parameters: &FeedParameters) -> Result<Vec<PlaceId>, FeedApiError> {
    let (query, names) = (Query::from_request(request), [parameters.docid.get_name(), parameters.id.get_name()]);
    let requested_ids: Vec<&str> = query.get_list(&names).collect();
    if !(1..=MAX_IDS_PER_REQUEST).contains(&requested_ids.len()) {
        return Err(FeedApiError::bad_parameter(format!("docid must name 1 to {MAX_IDS_PER_REQUEST} documents")));
    }
    Ok(requested_ids.iter().filter_map(|id| id.parse().ok()).map(PlaceId).collect())
}

impl FeedApiError {
    pub fn bad_parameter(message: String) -> Self {
        Self { message, ..ApiError::ValidationFailed(Vec::new()).into() }
    }
}

impl From<ApiError> for FeedApiError {
    fn from(error: ApiError) -> Self {
        Self { status: error.status_code(), code: error.get_code(), message: error.to_string() }
    }
}

impl From<FeedError> for FeedApiError {
    fn from(error: FeedError) -> Self {
        match error {
            FeedError::Store(error) => ApiError::from(error).into(),
            position_error => {
                Self { status: StatusCode::GONE, code: "POSITION_GONE", message: position_error.to_string() }
            }
        }
    }
}

impl ResponseError for FeedApiError {
    fn error_response(&self) -> HttpResponse {
        HttpResponse::build(self.status).json(self)
    }
}

fn build_feed_item(entry: &FeedEntry) -> FeedItem<'_> {
    match &entry.content {
        FeedContent::Live(place) => FeedItem::new_upsert(entry.sid, entry.id, place),
        FeedContent::Retired { successor } => FeedItem::new_delete(entry.sid, entry.id, *successor),
    }
}
