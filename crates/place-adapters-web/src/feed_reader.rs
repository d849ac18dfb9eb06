//! A blocking client that follows a feed's `next_urls` and fails over between hosts.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use place_ports::{FeedProvider, FeedReadError, RemoteFeedPage};
use serde::Deserialize;
use serde_json::value::RawValue;
use ureq::http::Request;
use url::{Origin, Url};

use crate::client::HttpClient;

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new().with_max_delay(Duration::from_secs(60));

pub struct FeedReader {
    client: HttpClient,
    /// Requests go only to these origins, so that no other origin receives `token`.
    allowed_origins: Vec<Origin>,
    token: Option<String>,
    timeout: Duration,
    retry_rounds: Option<usize>,
    /// Tried first, so that an unreachable host causes one timeout rather than one per page.
    last_successful_origin: Option<Origin>,
}

enum FetchError {
    Transient(String),
    Permanent(u16, String),
}

#[derive(Deserialize)]
struct PageBody<'a> {
    #[serde(borrow)]
    data: Vec<&'a RawValue>,
    #[serde(default)]
    caught_up: bool,
    next_urls: Vec<Option<String>>,
}

impl FeedReader {
    pub fn new(allowed_urls: &[Url], token: Option<String>, timeout: Duration, retry_rounds: Option<usize>) -> Self {
        let client = HttpClient::new("the feed", Duration::from_secs(5)).with_body_limit(512 << 20);
        Self {
            client,
            allowed_origins: allowed_urls.iter().map(Url::origin).collect(),
            token,
            timeout,
            retry_rounds,
            last_successful_origin: None,
        }
    }

    fn request_page(&self, url: &Url, wait: Duration) -> Result<RemoteFeedPage, FetchError> {
        let request = Request::get(url.as_str());
        let request = self
            .token
            .iter()
            .fold(request, |request, token| request.header("Authorization", format!("Bearer {token}")));
        let response = self
            .client
            .send_blocking(request, &[], self.timeout + wait)
            .map_err(|failure| FetchError::Transient(failure.error.0))?;
        match response.status {
            200 => {}
            401 => return Err(FetchError::Permanent(401, "HTTP 401; set PLACE_AUTH__TOKEN to the token".to_owned())),
            status @ (429 | 500..) => return Err(FetchError::Transient(format!("HTTP {status}"))),
            status => return Err(FetchError::Permanent(status, format!("HTTP {status}"))),
        }
        let body = serde_json::from_slice::<PageBody>(&response.body).ok().filter(|body| !body.next_urls.is_empty());
        let body = body.ok_or_else(|| FetchError::Transient("the response body is not a feed page".to_owned()))?;
        let mut lines = Vec::with_capacity(response.body.len());
        for entry in &body.data {
            // In JSON, a line break can only be whitespace between tokens.
            entry.get().split('\n').for_each(|part| lines.extend(part.trim_ascii().as_bytes()));
            lines.push(b'\n');
        }
        let next_urls = body.next_urls.into_iter().flatten().collect();
        let checkpoint = response.headers.get("x-feed-checkpoint").and_then(|value| value.to_str().ok());
        let checkpoint = checkpoint.map(str::to_owned);
        Ok(RemoteFeedPage {
            lines,
            entry_count: body.data.len() as u64,
            caught_up: body.caught_up,
            next_urls,
            checkpoint,
        })
    }
}

impl FeedProvider for FeedReader {
    fn fetch_page(
        &mut self,
        urls: &[String],
        checkpoint: Option<&str>,
        wait: Duration,
    ) -> Result<RemoteFeedPage, FeedReadError> {
        let parsed = urls.iter().filter_map(|url| Url::parse(url).ok());
        let (mut candidate_urls, disallowed_urls): (Vec<Url>, Vec<Url>) =
            parsed.partition(|url| self.allowed_origins.contains(&url.origin()));
        if candidate_urls.is_empty() {
            let hosts: Vec<String> = disallowed_urls.iter().map(|url| url.origin().ascii_serialization()).collect();
            let advice = "name one with --allow-host, or set feeds.hosts on the server";
            return Err(FeedReadError::Failed(format!(
                "the feed leads only to {hosts:?}, which are not allowed; {advice}"
            )));
        }
        candidate_urls.sort_by_key(|url| Some(url.origin()) != self.last_successful_origin);
        let wait_seconds = (!wait.is_zero()).then(|| wait.as_secs().to_string());
        for url in &mut candidate_urls {
            set_query_parameter(url, "wait", wait_seconds.as_deref());
            if checkpoint.is_some() {
                set_query_parameter(url, "checkpoint", checkpoint);
            }
        }

        let mut retry_delays = BACKOFF.with_max_times(self.retry_rounds.unwrap_or(usize::MAX)).build();
        loop {
            let (mut causes, mut permanent_statuses) = (Vec::new(), Vec::new());
            for url in &candidate_urls {
                let cause = match self.request_page(url, wait) {
                    Ok(page) => {
                        self.last_successful_origin = Some(url.origin());
                        return Ok(page);
                    }
                    Err(FetchError::Transient(cause)) => cause,
                    Err(FetchError::Permanent(status, cause)) => {
                        permanent_statuses.push(status);
                        cause
                    }
                };
                causes.push(format!("{}: {cause}", url.origin().ascii_serialization()));
            }
            let (causes, are_all_permanent) = (causes.join("; "), permanent_statuses.len() == candidate_urls.len());
            match retry_delays.next() {
                // All hosts read one database, so a host that is down would answer 410 too.
                _ if permanent_statuses.contains(&410) => return Err(FeedReadError::Gone),
                Some(delay) if !are_all_permanent => {
                    tracing::warn!(causes, retry_in = ?delay, "feed request failed on every host");
                    std::thread::sleep(delay);
                }
                _ => return Err(FeedReadError::Failed(causes)),
            }
        }
    }
}

/// Sets the query parameter `name` of `url`, or removes it if `value` is `None`.
fn set_query_parameter(url: &mut Url, name: &str, value: Option<&str>) {
    let others: Vec<_> = url.query_pairs().into_owned().filter(|(other, _)| other != name).collect();
    url.query_pairs_mut().clear().extend_pairs(others).extend_pairs(value.map(|value| (name, value)));
}
