//! Buffers an unprivileged request's body before the request acquires a permit, so that a slow client holds no permit.

use std::time::Duration;

use actix_web::HttpMessage;
use actix_web::dev::{Payload, ServiceRequest};
use actix_web::error::PayloadError;
use actix_web::http::header::ContentLength;
use actix_web::web::{Bytes, BytesMut};
use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;

use crate::error::{ApiError, ApiResult};
use crate::input::MAX_BODY_BYTES;

/// A body up to this size needs no permit while it arrives. Sign-in forms and the guide's bodies are within it.
const SMALL_BODY_BYTES: usize = 64 << 10;
/// Bounds the memory of the larger bodies that are still arriving.
const MAX_CONCURRENT_LARGE_BODIES: usize = 128;

type Chunks = Vec<Result<Bytes, PayloadError>>;

pub struct BodyBuffer {
    timeout: Duration,
    large_body_permits: Semaphore,
}

impl BodyBuffer {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, large_body_permits: Semaphore::new(MAX_CONCURRENT_LARGE_BODIES) }
    }

    /// Replaces the payload of `request` with one that never blocks. A body over [`MAX_BODY_BYTES`] ends in an overflow
    /// error, so that the route chooses the status and format of the response.
    pub async fn buffer_body(&self, request: &mut ServiceRequest) -> ApiResult<()> {
        let chunks = if request.get_header::<ContentLength>().is_some_and(|length| length.0 > MAX_BODY_BYTES) {
            vec![Err(PayloadError::Overflow)]
        } else {
            let read_future = tokio::time::timeout(self.timeout, self.read_chunks(request.parts_mut().1));
            read_future.await.map_err(|_| ApiError::RequestTimeout)??
        };
        request.set_payload(Payload::Stream { payload: stream::iter(chunks).boxed_local() });
        Ok(())
    }

    async fn read_chunks(&self, payload: &mut Payload) -> ApiResult<Chunks> {
        let (mut body, mut permit) = (BytesMut::new(), None);
        while let Some(chunk) = payload.next().await {
            body.extend_from_slice(&chunk.map_err(|_| ApiError::unreadable_body())?);
            if body.len() > MAX_BODY_BYTES {
                return Ok(vec![Ok(body.freeze()), Err(PayloadError::Overflow)]);
            }
            if body.len() > SMALL_BODY_BYTES && permit.is_none() {
                permit = Some(self.large_body_permits.try_acquire().map_err(|_| ApiError::ServiceUnavailable)?);
            }
        }
        Ok(vec![Ok(body.freeze())])
    }
}
