//! The shared HTTP client: no redirects, and limits on time and body size. Errors omit the URL, which can contain an
//! API key.

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use place_ports::UpstreamError;
use ureq::http::{HeaderMap, Request, request};
use ureq::{Agent, Error, Timeout};

const MAX_BODY_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub struct HttpClient {
    /// The prefix of every error message.
    service_name: &'static str,
    agent: Agent,
    body_limit: u64,
}

pub struct HttpResponse {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub retry_after_seconds: Option<f64>,
}

pub struct TransportError {
    pub error: UpstreamError,
    /// True if the request cannot have reached the service.
    pub was_unsent: bool,
}

impl From<TransportError> for UpstreamError {
    fn from(failure: TransportError) -> Self {
        failure.error
    }
}

impl HttpResponse {
    /// Decodes the body as lossy UTF-8, so that the readers reject only the row that contains an invalid byte.
    pub fn decode_body(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }
}

impl HttpClient {
    pub fn new(service_name: &'static str, connect_timeout: Duration) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(connect_timeout))
            .max_idle_connections_per_host(16)
            .max_idle_connections(32)
            .user_agent(concat!("place-service/", env!("CARGO_PKG_VERSION")));
        Self { service_name, agent: config.build().into(), body_limit: MAX_BODY_BYTES }
    }

    pub fn with_body_limit(self, body_limit: u64) -> Self {
        Self { body_limit, ..self }
    }

    pub async fn send_request(
        &self,
        request: request::Builder,
        body: Vec<u8>,
        timeout: Duration,
    ) -> Result<HttpResponse, TransportError> {
        let client = self.clone();
        let call = tokio::task::spawn_blocking(move || client.send_blocking(request, &body, timeout));
        call.await.map_err(|_| TransportError { error: self.build_error("request task aborted"), was_unsent: false })?
    }

    pub async fn send_without_body(
        &self,
        request: request::Builder,
        timeout: Duration,
    ) -> Result<HttpResponse, UpstreamError> {
        Ok(self.send_request(request, Vec::new(), timeout).await?)
    }

    pub fn send_blocking(
        &self,
        request: request::Builder,
        body: &[u8],
        timeout: Duration,
    ) -> Result<HttpResponse, TransportError> {
        let call = || {
            let mut response = if body.is_empty() {
                self.execute_request(request.body(())?, timeout)?
            } else {
                self.execute_request(request.body(body)?, timeout)?
            };
            let body = response.body_mut().with_config().limit(self.body_limit).read_to_vec()?;
            let (head, _) = response.into_parts();
            let retry_after_seconds =
                head.headers.get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
            Ok(HttpResponse { status: head.status.as_u16(), headers: head.headers, body, retry_after_seconds })
        };
        call()
            .map_err(|error| TransportError { was_unsent: is_before_sending(&error), error: self.convert_error(error) })
    }

    fn convert_error(&self, error: Error) -> UpstreamError {
        match error {
            Error::Timeout(_) => self.build_error("the request timed out"),
            Error::Io(error) => self.build_error(error.kind()),
            Error::BadUri(_) | Error::Http(_) => self.build_error("the request URL or API key is malformed"),
            Error::RequireHttpsOnly(_) | Error::RedirectFailed => {
                self.build_error("the redirect or HTTPS check failed")
            }
            error => self.build_error(error),
        }
    }

    fn execute_request(
        &self,
        request: Request<impl ureq::AsSendBody>,
        timeout: Duration,
    ) -> Result<ureq::http::Response<ureq::Body>, Error> {
        self.agent.run(self.agent.configure_request(request).timeout_global(Some(timeout)).build())
    }

    pub fn build_error(&self, cause: impl std::fmt::Display) -> UpstreamError {
        UpstreamError(format!("{}: {cause}", self.service_name))
    }

    /// Parses the body of `response` as JSON. Fails unless the status is 200.
    pub fn parse_json<T: serde::de::DeserializeOwned>(&self, response: &HttpResponse) -> Result<T, UpstreamError> {
        if response.status != 200 {
            return Err(self.build_error(format_args!("unexpected HTTP status {}", response.status)));
        }
        serde_json::from_slice(&response.body).map_err(|_| self.build_error("cannot parse the response body"))
    }
}

fn is_before_sending(error: &Error) -> bool {
    use std::io::ErrorKind::{ConnectionRefused, HostUnreachable, NetworkUnreachable};
    match error {
        Error::Io(error) => matches!(error.kind(), ConnectionRefused | HostUnreachable | NetworkUnreachable),
        error => matches!(
            error,
            Error::Timeout(Timeout::Resolve | Timeout::Connect) | Error::HostNotFound | Error::ConnectionFailed
        ),
    }
}

pub fn build_query_string(pairs: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

pub fn encode_path_segment(segment: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(segment, RESERVED)
}
