use actix_web::web::Data;
use actix_web::{HttpResponse, delete, get, patch, post, put};
use chrono::{DateTime, Utc};
use place_domain::PlaceId;
use place_guide::members::MemberId;
use place_guide::rooms::{Room, RoomEdit, RoomSummary};
use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::Guide;
use super::data_body::{DataBody, OkBody, build_data_response, build_list_response, build_ok_response};
use super::error::GuideResponse;
use super::extractors::{AuthenticatedMember, GuideJson};
use super::paging::{RoomPageParameters, skip_to_page};
use crate::error::ApiResult;
use crate::input::{Parameter, PathParameter, QueryParameters};

/// A new room requires `name` and `color`. In an edit, an absent key leaves its field unchanged.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RoomRequest {
    #[schema(min_length = 1, max_length = 15)]
    name: Option<String>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>, max_length = 20)]
    description: Option<Option<String>>,
    #[schema(min_length = 1, max_length = 7)]
    color: Option<String>,
}

impl RoomRequest {
    fn as_edit(&self) -> RoomEdit<'_> {
        let description = self.description.as_ref().map(Option::as_deref);
        RoomEdit { name: self.name.as_deref(), description, color: self.color.as_deref() }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RoomBody {
    id: Uuid,
    /// `personal` or `shared`.
    #[serde(rename = "type")]
    kind: &'static str,
    name: String,
    description: Option<String>,
    color: String,
    owner_id: Uuid,
    created_at: DateTime<Utc>,
}

impl From<Room> for RoomBody {
    fn from(Room { id, is_personal, name, description, color, owner, created_at }: Room) -> Self {
        let kind = if is_personal { "personal" } else { "shared" };
        Self { id, kind, name, description, color, owner_id: owner.0, created_at }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = CountedRoom)]
struct RoomSummaryBody {
    #[serde(flatten)]
    room: RoomBody,
    pin_count: i64,
    member_count: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    has_place: Option<bool>,
}

fn build_summary_body(
    RoomSummary { room: found, pin_count, member_count, has_place }: RoomSummary,
    requested_place_id: Option<PlaceId>,
) -> RoomSummaryBody {
    RoomSummaryBody { room: found.into(), pin_count, member_count, has_place: requested_place_id.map(|_| has_place) }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RoomMember {
    user_id: Uuid,
    nickname: String,
    /// Always null.
    avatar: Option<String>,
    is_owner: bool,
    joined_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
struct Invitation {
    code: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct JoinRequest {
    invite_code: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schema(as = HandOverRequest)]
struct TransferOwnershipRequest {
    next_owner_id: Uuid,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
struct RoomListParameters {
    /// Adds `hasPlace` for this place
    #[param(value_type = Option<Uuid>)]
    show_has_place_id: Parameter,
}

/// Create a room
#[utoipa::path(
    tag = "rooms",
    security(("member" = [])),
    request_body = RoomRequest,
    responses((status = 201, body = DataBody<RoomBody>))
)]
#[post("")]
pub async fn create_room(
    current_member: AuthenticatedMember<true>,
    body: ApiResult<GuideJson<RoomRequest>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    let fields = body?.0;
    Ok(HttpResponse::Created().json(DataBody {
        data: RoomBody::from(guide.rooms.create_room(current_member.0, fields.as_edit()).await?),
        pagination: None,
    }))
}

/// List my rooms
///
/// Returns the whole list unless a page is requested.
#[utoipa::path(
    operation_id = "rooms",
    tag = "rooms",
    security(("member" = [])),
    params(RoomListParameters, RoomPageParameters),
    responses((status = 200, body = DataBody<Vec<RoomSummaryBody>>))
)]
#[get("")]
pub async fn list_rooms(
    current_member: AuthenticatedMember<true>,
    QueryParameters(parameters): QueryParameters<RoomListParameters>,
    QueryParameters(paging): QueryParameters<RoomPageParameters>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    let (requested_place_id, page) =
        (parameters.show_has_place_id.parse_optional()?.map(PlaceId), paging.parse_optional_page()?);
    let summaries = skip_to_page(guide.rooms.list_rooms(current_member.0, requested_place_id).await?, page);
    build_list_response(
        summaries.map(|summary| build_summary_body(summary, requested_place_id)).collect::<Vec<_>>(),
        page,
    )
}

/// Get one of my rooms
#[utoipa::path(
    operation_id = "room",
    tag = "rooms",
    security(("member" = [])),
    params(("roomId" = Uuid, Path)),
    responses((status = 200, body = DataBody<RoomSummaryBody>))
)]
#[get("/{roomId}")]
pub async fn get_room(
    current_member: AuthenticatedMember<true>,
    room_id: ApiResult<PathParameter<Uuid>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    build_data_response(build_summary_body(guide.rooms.get_room_summary(current_member.0, room_id?.0).await?, None))
}

/// Edit a room that I own
#[utoipa::path(
    tag = "rooms",
    security(("member" = [])),
    params(("roomId" = Uuid, Path)),
    request_body = RoomRequest,
    responses((status = 200, body = DataBody<RoomBody>))
)]
#[patch("/{roomId}")]
pub async fn edit_room(
    current_member: AuthenticatedMember<true>,
    room_id: ApiResult<PathParameter<Uuid>>,
    body: ApiResult<GuideJson<RoomRequest>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    let fields = body?.0;
    build_data_response(RoomBody::from(guide.rooms.update_room(current_member.0, room_id?.0, fields.as_edit()).await?))
}

/// List a room's members
///
/// Returns the whole list unless a page is requested.
#[utoipa::path(
    operation_id = "room_members",
    tag = "rooms",
    security(("member" = [])),
    params(("roomId" = Uuid, Path), RoomPageParameters),
    responses((status = 200, body = DataBody<Vec<RoomMember>>))
)]
#[get("/{roomId}/members")]
pub async fn list_room_members(
    current_member: AuthenticatedMember<true>,
    room_id: ApiResult<PathParameter<Uuid>>,
    QueryParameters(paging): QueryParameters<RoomPageParameters>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    let page = paging.parse_optional_page()?;
    let state = guide.rooms.require_membership(current_member.0, room_id?.0).await?;
    let members = skip_to_page(state.memberships, page).map(|membership| RoomMember {
        user_id: membership.member.0,
        nickname: membership.name,
        avatar: None,
        is_owner: membership.member == state.room.owner,
        joined_at: membership.joined_at,
    });
    build_list_response(members.collect::<Vec<_>>(), page)
}

/// Get my invitation code for a room
#[utoipa::path(
    operation_id = "invite",
    tag = "rooms",
    security(("member" = [])),
    params(("roomId" = Uuid, Path)),
    responses((status = 200, body = DataBody<Invitation>))
)]
#[post("/{roomId}/invitations")]
pub async fn create_invitation(
    current_member: AuthenticatedMember<true>,
    room_id: ApiResult<PathParameter<Uuid>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    build_data_response(Invitation { code: guide.rooms.get_or_create_invite_code(current_member.0, room_id?.0).await? })
}

/// Join a room
#[utoipa::path(
    operation_id = "join",
    tag = "rooms",
    security(("member" = [])),
    params(("roomId" = Uuid, Path)),
    request_body = JoinRequest,
    responses((status = 200, body = DataBody<OkBody>))
)]
#[post("/{roomId}/members")]
pub async fn join_room(
    current_member: AuthenticatedMember<true>,
    room_id: ApiResult<PathParameter<Uuid>>,
    body: ApiResult<GuideJson<JoinRequest>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    let JoinRequest { invite_code } = body?.0;
    guide.rooms.join_room(current_member.0, room_id?.0, &invite_code).await?;
    build_ok_response()
}

/// Transfer ownership of a room
#[utoipa::path(
    operation_id = "hand_over",
    tag = "rooms",
    security(("member" = [])),
    params(("roomId" = Uuid, Path)),
    request_body = TransferOwnershipRequest,
    responses((status = 200, body = DataBody<OkBody>))
)]
#[put("/{roomId}/owner")]
pub async fn transfer_ownership(
    current_member: AuthenticatedMember<true>,
    room_id: ApiResult<PathParameter<Uuid>>,
    body: ApiResult<GuideJson<TransferOwnershipRequest>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    let TransferOwnershipRequest { next_owner_id } = body?.0;
    guide.rooms.transfer_ownership(current_member.0, room_id?.0, MemberId(next_owner_id)).await?;
    build_ok_response()
}

/// Leave a room
///
/// The room is deleted when its last member leaves.
#[utoipa::path(
    operation_id = "leave",
    tag = "rooms",
    security(("member" = [])),
    params(("roomId" = Uuid, Path)),
    responses((status = 200, body = DataBody<OkBody>))
)]
#[delete("/{roomId}/members/me")]
pub async fn leave_room(
    current_member: AuthenticatedMember<true>,
    room_id: ApiResult<PathParameter<Uuid>>,
    guide: Data<Guide>,
) -> GuideResponse<true> {
    guide.rooms.leave_room(current_member.0, room_id?.0).await?;
    build_ok_response()
}
