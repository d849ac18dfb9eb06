//! The `{data}` response bodies of rooms, pins and notifications.

use actix_web::HttpResponse;
use place_ports::PageRequest;
use serde::Serialize;
use utoipa::ToSchema;

use super::error::GuideResponse;

#[derive(Serialize, ToSchema)]
#[schema(as = Wrapped)]
pub struct DataBody<T> {
    pub data: T,
    /// Present if a page of a list was requested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pagination: Option<Pagination>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Done)]
pub struct OkBody {
    pub ok: bool,
}

pub fn build_data_response(data: impl Serialize) -> GuideResponse<true> {
    Ok(HttpResponse::Ok().json(DataBody { data, pagination: None }))
}

pub fn build_ok_response() -> GuideResponse<true> {
    build_data_response(OkBody { ok: true })
}

#[derive(Serialize, ToSchema)]
#[schema(as = Listed)]
pub struct ListBody<T> {
    data: Vec<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pagination: Option<Pagination>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pagination {
    page: u32,
    page_size: u32,
    has_next: bool,
}

/// Returns `items` as a list response. If a next page exists, `items` must be longer than the size of `page`.
pub fn build_list_response(mut items: Vec<impl Serialize>, page: Option<PageRequest>) -> GuideResponse<true> {
    let pagination = page.map(|PageRequest { number, size }| {
        let has_next = items.len() > size as usize;
        items.truncate(size as usize);
        Pagination { page: number, page_size: size, has_next }
    });
    Ok(HttpResponse::Ok().json(ListBody { data: items, pagination }))
}
