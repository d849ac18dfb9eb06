//! Trace id propagation.

use actix_web::http::header::HeaderMap;

tokio::task_local! {
    /// Set for the duration of a request, so that its response and log lines can include the trace id.
    pub static TRACE_ID: String;
}

/// Returns the trace id from the W3C or Zipkin `headers`, or generates one.
pub fn get_or_create_trace_id(headers: &HeaderMap) -> String {
    let get_header_part = |name: &str, index: usize| headers.get(name)?.to_str().ok()?.split('-').nth(index);
    let is_valid = |id: &&str| {
        matches!(id.len(), 16 | 32)
            && id.bytes().all(|byte| byte.is_ascii_hexdigit())
            && id.bytes().any(|byte| byte != b'0')
    };
    let incoming_id = [get_header_part("traceparent", 1), get_header_part("x-b3-traceid", 0), get_header_part("b3", 0)]
        .into_iter()
        .flatten()
        .find(is_valid);
    incoming_id.map_or_else(|| format!("{:032x}", fastrand::u128(1..)), str::to_ascii_lowercase)
}

pub fn get_trace_id() -> Option<String> {
    TRACE_ID.try_get().ok()
}

/// Returns the headers that propagate the current trace to another service.
pub fn build_outgoing_headers() -> Vec<(String, String)> {
    let span_id = fastrand::u64(1..);
    let headers = |id| {
        [
            ("traceparent".to_owned(), format!("00-{id:0>32}-{span_id:016x}-01")),
            ("b3".to_owned(), format!("{id}-{span_id:016x}")),
        ]
    };
    get_trace_id().into_iter().flat_map(headers).collect()
}
