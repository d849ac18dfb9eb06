//! The outermost middleware: the trace id, metrics and the log line of every request.

use std::time::Instant;

use actix_web::Error;
use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::{Method, header};
use actix_web::middleware::Next;
use actix_web::web::Data;

use crate::metrics::{Metrics, RequestLabels};
use crate::trace::{self, TRACE_ID};

/// Calls `next` with the request's trace id set, and records the response in `metrics` and the log.
pub async fn observe_request(
    metrics: Data<Metrics>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> Result<ServiceResponse, Error> {
    let (start_time, trace_id) = (Instant::now(), trace::get_or_create_trace_id(request.headers()));
    let response_future = async {
        let mut response = next.call(request).await?;
        response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, header::HeaderValue::from_static("nosniff"));
        record_request(&metrics, &response, start_time);
        Ok(response)
    };
    TRACE_ID.scope(trace_id, response_future).await
}

fn record_request(metrics: &Metrics, response: &ServiceResponse, start_time: Instant) {
    const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
    let (request, duration) = (response.request(), start_time.elapsed());
    let labels = RequestLabels {
        method: METHODS.into_iter().find(|method| request.method() == *method).unwrap_or("OTHER"),
        uri: request.match_pattern().unwrap_or_else(|| "UNKNOWN".to_owned()),
        status: response.status().as_u16(),
    };
    metrics.observe_request(&labels, duration);
    let (RequestLabels { method, uri, status }, millis) = (labels, duration.as_millis() as u64);
    if request.method() == Method::GET {
        tracing::debug!(traceId = trace::get_trace_id(), method, uri, status, millis, "request completed");
    } else {
        tracing::info!(traceId = trace::get_trace_id(), method, uri, status, millis, "request completed");
    }
}
