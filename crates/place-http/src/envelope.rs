//! The JSON envelope of the registry API's responses, and its pagination types.

use std::borrow::Cow;

use actix_web::{HttpResponse, HttpResponseBuilder};
use place_ports::PageRequest;
use serde::Serialize;
use utoipa::ToSchema;

use crate::trace;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope<T> {
    #[schema(example = "SUCCESS")]
    code: &'static str,
    #[schema(value_type = String)]
    message: Cow<'static, str>,
    data: T,
    trace_id: Option<String>,
}

/// Serializes as `null`.
#[derive(Serialize, ToSchema)]
#[schema(as = Nothing, value_type = Option<Object>)]
pub struct EmptyBody(pub ());

pub fn build_envelope_response(
    mut builder: HttpResponseBuilder,
    code: &'static str,
    message: Cow<'static, str>,
    data: impl Serialize,
) -> HttpResponse {
    builder.json(Envelope { code, message, data, trace_id: trace::get_trace_id() })
}

pub fn build_success_response(data: impl Serialize) -> HttpResponse {
    build_envelope_response(HttpResponse::Ok(), "SUCCESS", "요청이 성공적으로 처리되었습니다.".into(), data)
}

#[derive(Serialize, ToSchema)]
pub struct Paged<T> {
    content: Vec<T>,
    page: PageInfo,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    number: u32,
    size: u32,
    total_elements: u64,
    total_pages: u64,
}

impl<T> Paged<T> {
    pub fn new(request: PageRequest, total: u64, content: impl Iterator<Item = T>) -> Self {
        let total_pages = total.div_ceil(request.size.into());
        Self {
            content: content.collect(),
            page: PageInfo { number: request.number, size: request.size, total_elements: total, total_pages },
        }
    }
}
