//! Request bodies.

use std::time::Duration;

use actix_web::http::header::CONTENT_LENGTH;
use actix_web::web::{Bytes, Payload};
use actix_web::{FromRequest, HttpRequest, dev};
use futures_util::future::LocalBoxFuture;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{ApiError, ApiResult};

/// The default size limit of a request body.
pub const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// Reads all of `payload`. Returns an error if it exceeds `max_bytes` or does not arrive within `BODY_TIMEOUT`.
pub async fn read_body(request: &HttpRequest, payload: Payload, max_bytes: usize) -> ApiResult<Bytes> {
    let content_length =
        request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if content_length.is_some_and(|length| length > max_bytes) {
        return Err(ApiError::PayloadTooLarge);
    }
    let received = tokio::time::timeout(BODY_TIMEOUT, payload.to_bytes_limited(max_bytes))
        .await
        .map_err(|_| ApiError::unreadable_body())?;
    received.map_err(|_| ApiError::PayloadTooLarge)?.map_err(|_| ApiError::unreadable_body())
}

/// Parses `body` as JSON. Rejects a key that `T` does not declare, because it would be silently ignored.
pub fn parse_json<'a, T: Deserialize<'a>>(body: &'a [u8]) -> ApiResult<T> {
    let text = simdutf8::basic::from_utf8(body).map_err(|_| ApiError::unreadable_body())?;
    let (mut deserializer, mut unknown_key) =
        (serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')), None);
    let record_unknown_key =
        |path: serde_ignored::Path| unknown_key = unknown_key.take().or_else(|| Some(path.to_string()));
    let parsed = serde_ignored::deserialize(&mut deserializer, record_unknown_key)
        .and_then(|value| deserializer.end().map(|()| value));
    let value = parsed.map_err(|_| ApiError::unreadable_body())?;
    match unknown_key {
        Some(key) => Err(ApiError::invalid_field(key.chars().take(100).collect::<String>(), "알 수 없는 항목입니다.")),
        None => Ok(value),
    }
}

/// Takes `payload`, and returns a future that reads it with [`read_body`]. For use in an extractor.
pub fn extract_body(
    request: &HttpRequest,
    payload: &mut dev::Payload,
    max_bytes: usize,
) -> LocalBoxFuture<'static, ApiResult<Bytes>> {
    let (payload_future, request) = (Payload::from_request(request, payload), request.clone());
    Box::pin(async move {
        let payload = payload_future.await.map_err(|_| ApiError::unreadable_body())?;
        read_body(&request, payload, max_bytes).await
    })
}

/// Extracts a body of at most [`MAX_BODY_BYTES`] with [`parse_json`].
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned + 'static> FromRequest for JsonBody<T> {
    type Error = ApiError;
    type Future = LocalBoxFuture<'static, ApiResult<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut dev::Payload) -> Self::Future {
        let body_future = extract_body(request, payload, MAX_BODY_BYTES);
        Box::pin(async move {
            let body = body_future.await?;
            parse_json(&body).map(Self)
        })
    }
}
