//! The handler for a curator's edit of a place.

use actix_web::patch;
use actix_web::web::Data;
use place_app::edit::{Patch, PlaceEdit};
use place_domain::{BusinessStatus, Facilities, PlaceType};
use place_formats::PlaceDetail;
use serde::Deserialize;
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::curation::{CuratorContext, SeenParameter, add_decision_header};
use crate::Services;
use crate::auth::Principal;
use crate::envelope::{Envelope, build_success_response};
use crate::error::{ApiError, ApiResult};
use crate::input::{JsonBody, PlacePath};

/// An absent key leaves its field unchanged, null clears it, and a value replaces it.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct EditRequest {
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    name: Patch<String>,
    /// Send both addresses or neither.
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    address_road: Patch<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    address_jibun: Patch<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    tel: Patch<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    homepage: Patch<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    reservation_url: Patch<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    image_url: Patch<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    overview: Patch<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    business_hours: Patch<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    closed_days: Patch<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    status: Patch<BusinessStatus>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    place_type: Patch<PlaceType>,
    /// Send both `lat` and `lon` or neither.
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<f64>)]
    lat: Patch<f64>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<f64>)]
    lon: Patch<f64>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<Vec<String>>)]
    facilities: Patch<Facilities>,
}

impl From<EditRequest> for PlaceEdit {
    fn from(request: EditRequest) -> Self {
        Self {
            name: request.name,
            address_road: request.address_road,
            address_jibun: request.address_jibun,
            tel: request.tel,
            homepage: request.homepage,
            reservation_url: request.reservation_url,
            image_url: request.image_url,
            overview: request.overview,
            business_hours: request.business_hours,
            closed_days: request.closed_days,
            status: request.status,
            place_type: request.place_type,
            lat: request.lat,
            lon: request.lon,
            facilities: request.facilities,
        }
    }
}

/// Edit a place
///
/// Locks only the fields in the request.
#[utoipa::path(
    operation_id = "edit",
    tag = "curation", security(("token" = [])), params(("placeId" = Uuid, Path), SeenParameter), request_body = EditRequest,
    responses((status = 200, body = Envelope<PlaceDetail>, headers(("X-Decision-Id" = Uuid))))
)]
#[patch("/places/{placeId}")]
pub async fn update_place(
    context: CuratorContext,
    PlacePath(id): PlacePath,
    JsonBody(edit): JsonBody<EditRequest>,
    principal: Principal,
    services: Data<Services>,
) -> ApiResult {
    let decision_id = context.create_curation_service().edit_place(id, PlaceEdit::from(edit).into_values()?).await?;
    let stored = services.create_place_queries(principal).find_place(id).await?.ok_or(ApiError::PlaceNotFound)?;
    Ok(add_decision_header(build_success_response(PlaceDetail::new(stored.id, &stored.place)), decision_id))
}
