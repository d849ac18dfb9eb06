use actix_web::http::StatusCode;
use actix_web::web::{Data, Path};
use actix_web::{HttpResponse, ResponseError, delete, get};
use place_guide::live::{DetailResult, Poi};
use serde::Serialize;
use utoipa::ToSchema;

use super::Guide;
use crate::error::ApiError;

#[derive(Serialize, ToSchema)]
#[schema(as = PoiAnswer)]
struct PoiResponse<'a> {
    status: u16,
    /// `OK`, `TOUR-003` (no such item) or `TOUR-001` (the look-up failed, and the id is neither cached nor registered).
    code: &'static str,
    detail: &'a str,
    data: Option<PoiData<'a>>,
}

#[derive(Serialize, ToSchema)]
struct PoiData<'a> {
    #[serde(flatten)]
    poi: &'a Poi,
    /// True if the data is an expired cache entry or comes from the registry, because the look-up failed, exceeded the
    /// daily budget or is in flight.
    stale: bool,
}

fn build_poi_response(status: StatusCode, code: &'static str, detail: &str, data: Option<PoiData>) -> HttpResponse {
    HttpResponse::build(status).json(PoiResponse { status: status.as_u16(), code, detail, data })
}

/// Get live detail from TourAPI
#[utoipa::path(
    operation_id = "poi",
    tag = "live detail",
    params(("contentId" = String, Path, description = "TourAPI's id, or a place id")),
    responses((status = 200, body = PoiResponse), (status = "default", body = PoiResponse))
)]
#[get("/{contentId}")]
pub async fn get_poi(id: Path<String>, guide: Data<Guide>) -> HttpResponse {
    match guide.live.get_detail(&id).await.map_err(ApiError::from) {
        Ok(DetailResult::Found { poi, is_stale }) => build_poi_response(
            StatusCode::OK,
            "OK",
            "요청이 성공했습니다.",
            Some(PoiData { poi: &poi, stale: is_stale }),
        ),
        Ok(DetailResult::NotFound) => {
            build_poi_response(StatusCode::NOT_FOUND, "TOUR-003", "장소를 찾을 수 없습니다.", None)
        }
        Ok(DetailResult::Failed) => {
            build_poi_response(StatusCode::BAD_GATEWAY, "TOUR-001", "관광 정보를 지금 가져올 수 없습니다.", None)
        }
        Err(error) => build_poi_response(error.status_code(), error.get_code(), &error.to_string(), None),
    }
}

/// Clear this instance's cache of live details
#[utoipa::path(operation_id = "clear_pois", tag = "live detail", security(("token" = [])), responses((status = 204)))]
#[delete("/pois/cache")]
pub async fn clear_poi_cache(guide: Data<Guide>) -> HttpResponse {
    guide.live.cache.clear();
    HttpResponse::NoContent().finish()
}
