//! Handlers for curation decisions on one place.

use std::future::{Ready, ready};

use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::web::Data;
use actix_web::{FromRequest, HttpMessage, HttpRequest, HttpResponse, delete, post};
use chrono::{DateTime, NaiveDateTime, Utc};
use place_app::curate::CurationService;
use place_domain::{PlaceField, PlaceId, convert_kst_to_utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::Services;
use crate::auth::Principal;
use crate::envelope::{Envelope, build_success_response};
use crate::error::{ApiError, ApiResult};
use crate::input::{JsonBody, Parameter, PathParameter, PlacePath, QueryParameters};

/// The query parameter that [`CuratorContext`] reads.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SeenParameter {
    /// The `updatedAt` of the place as the curator saw it; for a review pair, the later of the two. If a place has
    /// changed since, the response is 409 `PLACE_CHANGED`.
    #[param(value_type = Option<String>)]
    seen: Parameter,
}

/// The principal as a curator. `?seen=` is the expected `updatedAt`; a place that changed later is not modified.
pub struct CuratorContext {
    services: Data<Services>,
    name: String,
    expected_updated_at: Option<DateTime<Utc>>,
}

impl CuratorContext {
    pub fn create_curation_service(&self) -> CurationService<'_> {
        CurationService {
            store: &*self.services.store,
            author: &self.name,
            expected_updated_at: self.expected_updated_at,
        }
    }

    fn from_http_request(request: &HttpRequest) -> ApiResult<Self> {
        let services = request.app_data::<Data<Services>>().ok_or(ApiError::InternalError)?.clone();
        let name = request.extensions().get::<Principal>().copied().unwrap_or_default().get_author_name();
        let SeenParameter { seen } = QueryParameters::<SeenParameter>::parse_request(request)?;
        Ok(Self { services, name, expected_updated_at: seen.parse_optional()?.map(convert_kst_to_utc) })
    }
}

impl FromRequest for CuratorContext {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut actix_web::dev::Payload) -> Self::Future {
        ready(Self::from_http_request(request))
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Decided)]
pub struct DecisionBody {
    /// The id for undoing the decision.
    decision_id: Uuid,
}

pub fn build_decision_response(decision_id: Uuid) -> HttpResponse {
    add_decision_header(build_success_response(DecisionBody { decision_id }), decision_id)
}

/// Adds the `X-Decision-Id` header, for responses whose body the API contract fixes.
pub fn add_decision_header(mut response: HttpResponse, decision_id: Uuid) -> HttpResponse {
    if let Ok(value) = HeaderValue::from_str(&decision_id.to_string()) {
        response.headers_mut().insert(HeaderName::from_static("x-decision-id"), value);
    }
    response
}

pub fn build_no_content_response(decision_id: Uuid) -> HttpResponse {
    add_decision_header(HttpResponse::NoContent().finish(), decision_id)
}

/// Detach a record
///
/// The record immediately becomes a separate place, and its values move to that place.
#[utoipa::path(
    operation_id = "detach",
    tag = "curation", security(("token" = [])), params(("placeId" = Uuid, Path), ("sourceLinkId" = Uuid, Path), SeenParameter),
    responses((status = 204, headers(("X-Decision-Id" = Uuid))))
)]
#[delete("/places/{placeId}/sources/{sourceLinkId}")]
pub async fn detach_record(
    context: CuratorContext,
    PlacePath(id): PlacePath,
    PathParameter(link_id): PathParameter<Uuid>,
) -> ApiResult {
    Ok(build_no_content_response(context.create_curation_service().detach_record(id, link_id).await?))
}

/// Unlock a field
///
/// The field takes its value from the sources again.
#[utoipa::path(
    operation_id = "unlock",
    tag = "curation",
    security(("token" = [])),
    params(
        ("placeId" = Uuid, Path),
        ("field" = String, Path, description = "As in `fieldName`", example = "business_hours"),
        SeenParameter,
    ),
    responses((status = 200, body = Envelope<DecisionBody>))
)]
#[delete("/places/{placeId}/locks/{field}")]
pub async fn unlock_field(
    context: CuratorContext,
    PlacePath(id): PlacePath,
    PathParameter(field): PathParameter<PlaceField>,
) -> ApiResult {
    Ok(build_decision_response(context.create_curation_service().unlock_field(id, field).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct MergeRequest {
    /// The other place.
    place_id: Uuid,
    /// The other place's `updatedAt` as the curator saw it, like `seen`.
    #[schema(value_type = Option<String>)]
    updated_at: Option<NaiveDateTime>,
}

/// Merge two places
///
/// The older id stays live, and the other id resolves to it.
#[utoipa::path(
    operation_id = "merge",
    tag = "curation", security(("token" = [])), params(("placeId" = Uuid, Path), SeenParameter), request_body = MergeRequest,
    responses((status = 200, body = Envelope<DecisionBody>))
)]
#[post("/places/{placeId}/merge")]
pub async fn merge_places(
    context: CuratorContext,
    PlacePath(id): PlacePath,
    JsonBody(other): JsonBody<MergeRequest>,
) -> ApiResult {
    Ok(build_decision_response(
        context
            .create_curation_service()
            .merge_places([id, PlaceId(other.place_id)], other.updated_at.map(convert_kst_to_utc))
            .await?,
    ))
}

/// Approve all pending values of a place
#[utoipa::path(
    operation_id = "approve_all",
    tag = "curation",
    security(("token" = [])),
    params(("placeId" = Uuid, Path), SeenParameter),
    responses((status = 200, body = Envelope<DecisionBody>))
)]
#[post("/places/{placeId}/pending/approve")]
pub async fn approve_all_pending_values(context: CuratorContext, PlacePath(id): PlacePath) -> ApiResult {
    Ok(build_decision_response(context.create_curation_service().approve_all_pending_values(id).await?))
}

/// Undo a decision
#[utoipa::path(
    operation_id = "undo",
    tag = "curation",
    security(("token" = [])),
    params(("decisionId" = Uuid, Path), SeenParameter),
    responses((status = 204))
)]
#[post("/places/decisions/{decisionId}/undo")]
pub async fn undo_decision(context: CuratorContext, PathParameter(id): PathParameter<Uuid>) -> ApiResult {
    context.create_curation_service().undo_decision(id).await?;
    Ok(HttpResponse::NoContent().finish())
}
