//! The response to a request that the middleware rejects.

use std::pin::Pin;
use std::task::{Context, Poll};

use actix_web::HttpMessage;
use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::web::Bytes;

/// Returns the response for `error`. If the body of `request` is unfinished, the connection closes afterwards.
pub fn reject_request(mut request: ServiceRequest, error: actix_web::Error) -> ServiceResponse {
    let payload = request.take_payload();
    request.error_response(error).map_body(|_, body| BoxBody::new(RejectionBody { body, _payload: payload }))
}

/// Keeps the request's payload alive until the response is sent. actix-http closes the connection of an unfinished
/// payload, but drains a chunked one that was dropped, with no timeout.
struct RejectionBody {
    body: BoxBody,
    _payload: Payload,
}

impl MessageBody for RejectionBody {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        self.body.size()
    }

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Bytes, Self::Error>>> {
        Pin::new(&mut self.get_mut().body).poll_next(context)
    }
}
