use actix_web::web::Data;
use actix_web::{HttpResponse, delete, get, post};
use chrono::{DateTime, Utc};
use place_domain::PlaceId;
use place_formats::PlaceDetail;
use place_guide::rooms::{Notification, Pin};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::Guide;
use super::data_body::{DataBody, ListBody, OkBody, build_data_response, build_list_response, build_ok_response};
use super::error::GuideResponse;
use super::extractors::{AuthenticatedMember, GuideJson};
use super::paging::RoomPageParameters;
use crate::envelope::{Envelope, build_success_response};
use crate::error::{ApiError, ApiResult};
use crate::input::{Parameter, PathParameter, QueryParameters};
use crate::routes::dead_letters::{self, ReplayResult};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct SaveRequest {
    #[schema(min_items = 1, max_items = 10)]
    room_ids: Vec<Uuid>,
    #[schema(min_items = 1, max_items = 100)]
    place_ids: Vec<Uuid>,
    /// The URL at which the member found the places.
    url: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PinBody<'a> {
    id: Uuid,
    room_id: Uuid,
    place: PlaceDetail<'a>,
    images: &'a [String],
    /// Null once that member has deleted their account.
    created_by: Option<Uuid>,
    created_at: DateTime<Utc>,
    source_url: Option<&'a str>,
}

impl<'a> From<&'a Pin> for PinBody<'a> {
    fn from(found: &'a Pin) -> Self {
        Self {
            id: found.id,
            room_id: found.room,
            place: PlaceDetail::new(found.place.id, &found.place.place),
            images: found.place.place.image_url.as_slice(),
            created_by: found.created_by.map(|member| member.0),
            created_at: found.created_at,
            source_url: found.source_url.as_deref(),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct NotificationBody<'a> {
    id: Uuid,
    #[serde(rename = "type")]
    kind: &'static str,
    type_label: &'static str,
    target_name: &'a str,
    thumbnail_url: Option<&'a str>,
    payload: DuplicatePinPayload,
    created_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Duplicate)]
struct DuplicatePinPayload {
    place_id: Uuid,
    pin_id: Uuid,
}

impl<'a> From<&'a Notification> for NotificationBody<'a> {
    fn from(found: &'a Notification) -> Self {
        Self {
            id: found.id,
            kind: "PIN_DUPLICATED",
            type_label: "이미 저장해둔 곳이에요",
            target_name: &found.place.place.name,
            thumbnail_url: found.place.place.image_url.as_deref(),
            payload: DuplicatePinPayload { place_id: found.place.id.0, pin_id: found.pin },
            created_at: found.created_at,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
struct PinParameters {
    #[param(value_type = Uuid)]
    room_id: Parameter,
}

/// Save places to rooms
///
/// Responds once the broker has stored the request. The pins are created asynchronously, shortly after.
#[utoipa::path(
    operation_id = "save",
    tag = "pins",
    security(("member" = [])),
    request_body = SaveRequest,
    responses((status = 202, body = DataBody<OkBody>))
)]
#[post("/pins")]
pub async fn save_places(
    current_member: AuthenticatedMember<true>,
    body: ApiResult<GuideJson<SaveRequest>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    let SaveRequest { room_ids, place_ids, url } = body?.0;
    guide
        .saves
        .request_save(current_member.0, room_ids, place_ids.into_iter().map(PlaceId).collect(), url.as_deref())
        .await?;
    Ok(HttpResponse::Accepted().json(DataBody { data: OkBody { ok: true }, pagination: None }))
}

/// List a room's pins, newest first
///
/// Returns all pins unless a page is requested.
#[utoipa::path(
    operation_id = "pins",
    tag = "pins",
    security(("member" = [])),
    params(PinParameters, RoomPageParameters),
    responses((status = 200, body = ListBody<PinBody>))
)]
#[get("")]
pub async fn list_pins(
    current_member: AuthenticatedMember<true>,
    QueryParameters(parameters): QueryParameters<PinParameters>,
    QueryParameters(paging): QueryParameters<RoomPageParameters>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    let room =
        parameters.room_id.parse_optional()?.ok_or_else(|| ApiError::missing_field(parameters.room_id.get_name()))?;
    let page = paging.parse_optional_page()?;
    build_list_response(
        guide.rooms.list_pins(current_member.0, room, page).await?.iter().map(PinBody::from).collect(),
        page,
    )
}

/// Get a pin
#[utoipa::path(
    operation_id = "pin",
    tag = "pins",
    security(("member" = [])),
    params(("pinId" = Uuid, Path)),
    responses((status = 200, body = DataBody<PinBody>))
)]
#[get("/{pinId}")]
pub async fn get_pin(
    current_member: AuthenticatedMember<true>,
    pin_id: ApiResult<PathParameter<Uuid>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    build_data_response(PinBody::from(&guide.rooms.get_pin(current_member.0, pin_id?.0).await?))
}

/// Remove a pin
#[utoipa::path(
    operation_id = "unpin",
    tag = "pins",
    security(("member" = [])),
    params(("pinId" = Uuid, Path)),
    responses((status = 200, body = DataBody<OkBody>))
)]
#[delete("/{pinId}")]
pub async fn delete_pin(
    current_member: AuthenticatedMember<true>,
    pin_id: ApiResult<PathParameter<Uuid>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    guide.rooms.delete_pin(current_member.0, pin_id?.0).await?;
    build_ok_response()
}

/// List my notifications, newest first
#[utoipa::path(
    operation_id = "notifications",
    tag = "pins",
    security(("member" = [])),
    params(RoomPageParameters),
    responses((status = 200, body = ListBody<NotificationBody>))
)]
#[get("")]
pub async fn list_notifications(
    current_member: AuthenticatedMember<true>,
    QueryParameters(paging): QueryParameters<RoomPageParameters>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    let page = paging.parse_page()?;
    build_list_response(
        guide
            .rooms
            .store
            .list_notifications(current_member.0, page)
            .await?
            .iter()
            .map(NotificationBody::from)
            .collect(),
        Some(page),
    )
}

#[derive(Serialize, ToSchema)]
struct DeadSaves {
    count: u32,
    /// The first hundred messages.
    saves: Vec<serde_json::Value>,
}

/// List the saves in the dead-letter queue
#[utoipa::path(
    operation_id = "dead_saves",
    tag = "events",
    security(("token" = [])),
    responses((status = 200, body = Envelope<DeadSaves>))
)]
#[get("/saves/dead")]
pub async fn list_dead_saves(guide: Data<Guide>) -> ApiResult {
    let (count, saves) = dead_letters::list_messages(guide.saves.get_queue()?.get_dead_letter_queue()).await?;
    Ok(build_success_response(DeadSaves { count, saves }))
}

/// Move the dead saves back to the save queue
#[utoipa::path(
    operation_id = "replay_saves",
    tag = "events",
    security(("token" = [])),
    responses((status = 200, body = Envelope<ReplayResult>))
)]
#[post("/saves/dead/replay")]
pub async fn replay_dead_saves(guide: Data<Guide>) -> ApiResult {
    dead_letters::replay_messages(guide.saves.get_queue()?.get_dead_letter_queue()).await
}
