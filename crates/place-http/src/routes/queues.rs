//! The curation queues: pending values and review pairs.

use actix_web::web::Data;
use actix_web::{get, post};
use chrono::NaiveDateTime;
use place_domain::{Code, convert_utc_to_kst};
use place_ports::{PageRequest, PendingValue, ReviewPairFilter, StoredReviewPair};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::curation::{
    CuratorContext, DecisionBody, SeenParameter, build_decision_response, build_no_content_response,
};
use crate::Services;
use crate::envelope::{Envelope, Paged, build_success_response};
use crate::error::ApiResult;
use crate::input::{Paging, Parameter, PathParameter, QueryParameters};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pending<'a> {
    pending_id: Uuid,
    place_id: Uuid,
    place_name: Option<&'a str>,
    field_name: &'a str,
    current_value: Option<&'a str>,
    new_value: String,
    source: &'a str,
    #[schema(value_type = String)]
    detected_at: NaiveDateTime,
}

impl<'a> Pending<'a> {
    pub fn new(pending: &'a PendingValue, place_name: Option<&'a str>) -> Self {
        Self {
            pending_id: pending.id,
            place_id: pending.place.0,
            place_name,
            field_name: pending.field.code(),
            current_value: pending.current_text.as_deref(),
            new_value: pending.value.to_text().unwrap_or_default(),
            source: pending.source.get_name(),
            detected_at: convert_utc_to_kst(pending.detected_at),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewPair<'a> {
    review_id: Uuid,
    reason: String,
    /// The stable code of the matching rule behind `reason`. Absent if no rule applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = "EQUAL_NAME_AT_ADDRESS")]
    rule_code: Option<&'a str>,
    /// The match score of the two records, from 0 to 1. Absent if `ruleCode` is absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = 0.62)]
    score: Option<f64>,
    a: ReviewSide<'a>,
    /// Its `placeId` equals that of `a` when an adopted link is under review.
    b: ReviewSide<'a>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ReviewSide<'a> {
    /// Never `null`, unless the request has `includeUnlocated=true` and this side's record has no position.
    #[schema(value_type = Uuid, required = true)]
    place_id: Option<Uuid>,
    source: &'a str,
    source_id: &'a str,
    name: &'a str,
}

impl<'a> From<&'a StoredReviewPair> for ReviewPair<'a> {
    fn from(review_pair: &'a StoredReviewPair) -> Self {
        let [a, b] = [0, 1].map(|side| ReviewSide {
            place_id: review_pair.places[side].map(|id| id.0),
            source: review_pair.records[side].source.get_name(),
            source_id: &review_pair.records[side].id,
            name: &review_pair.names[side],
        });
        let rule_code = review_pair.reason.get_evidence().map(|evidence| evidence.rule.code());
        let score = review_pair.reason.get_evidence().map(|evidence| evidence.get_score());
        Self { review_id: review_pair.id, reason: review_pair.reason.to_string(), rule_code, score, a, b }
    }
}

/// The query parameter of the routes that return review pairs.
#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct ReviewParameters {
    /// If `true`, also returns the review pairs of a place and a record without a position. The `placeId` of that
    /// record's side is `null`.
    #[param(value_type = Option<bool>)]
    include_unlocated: Parameter,
}

impl ReviewParameters {
    pub fn parse_filter(&self) -> ApiResult<ReviewPairFilter> {
        let includes_unlocated = self.include_unlocated.parse_optional::<bool>()?.unwrap_or(false);
        Ok(if includes_unlocated { ReviewPairFilter::All } else { ReviewPairFilter::PlacesOnly })
    }
}

/// List pending values
///
/// Returns new source values for locked fields, newest first.
#[utoipa::path(
    operation_id = "pending_values",
    tag = "curation",
    security(("token" = [])),
    params(Paging),
    responses((status = 200, body = Envelope<Paged<Pending>>))
)]
#[get("/places/pending")]
pub async fn list_pending_values(paging: Paging, services: Data<Services>) -> ApiResult {
    let page_request = PageRequest::from(paging);
    let page = services.curation.list_pending_values(page_request).await?;
    Ok(build_success_response(Paged::new(
        page_request,
        page.total,
        page.items.iter().map(|(pending, name)| Pending::new(pending, name.as_deref())),
    )))
}

/// Approve a pending value
#[utoipa::path(
    operation_id = "approve",
    tag = "curation",
    security(("token" = [])),
    params(("pendingId" = Uuid, Path), SeenParameter),
    responses((status = 204, headers(("X-Decision-Id" = Uuid))))
)]
#[post("/places/pending/{pendingId}/approve")]
pub async fn approve_pending_value(context: CuratorContext, PathParameter(id): PathParameter<Uuid>) -> ApiResult {
    Ok(build_no_content_response(context.create_curation_service().approve_pending_value(id).await?))
}

/// Reject a pending value
///
/// The value never becomes pending again.
#[utoipa::path(
    operation_id = "reject",
    tag = "curation",
    security(("token" = [])),
    params(("pendingId" = Uuid, Path), SeenParameter),
    responses((status = 204, headers(("X-Decision-Id" = Uuid))))
)]
#[post("/places/pending/{pendingId}/reject")]
pub async fn reject_pending_value(context: CuratorContext, PathParameter(id): PathParameter<Uuid>) -> ApiResult {
    Ok(build_no_content_response(context.create_curation_service().reject_pending_value(id).await?))
}

/// List review pairs
///
/// Returns pairs of places that may be duplicates, the most likely first.
#[utoipa::path(
    operation_id = "review_queue",
    tag = "curation",
    security(("token" = [])),
    params(Paging, ReviewParameters),
    responses((status = 200, body = Envelope<Paged<ReviewPair>>))
)]
#[get("/places/review")]
pub async fn list_review_pairs(
    paging: Paging,
    QueryParameters(parameters): QueryParameters<ReviewParameters>,
    services: Data<Services>,
) -> ApiResult {
    let page_request = PageRequest::from(paging);
    let page = services.curation.list_review_pairs(parameters.parse_filter()?, page_request).await?;
    Ok(build_success_response(Paged::new(page_request, page.total, page.items.iter().map(ReviewPair::from))))
}

/// Decide that a review pair is the same place
#[utoipa::path(
    operation_id = "judge_same",
    tag = "curation",
    security(("token" = [])),
    params(("reviewId" = Uuid, Path), SeenParameter),
    responses((status = 200, body = Envelope<DecisionBody>))
)]
#[post("/places/review/{reviewId}/same")]
pub async fn decide_pair_same(context: CuratorContext, PathParameter(id): PathParameter<Uuid>) -> ApiResult {
    Ok(build_decision_response(context.create_curation_service().decide_review_pair(id, true).await?))
}

/// Decide that a review pair is two different places
#[utoipa::path(
    operation_id = "judge_different",
    tag = "curation",
    security(("token" = [])),
    params(("reviewId" = Uuid, Path), SeenParameter),
    responses((status = 200, body = Envelope<DecisionBody>))
)]
#[post("/places/review/{reviewId}/different")]
pub async fn decide_pair_different(context: CuratorContext, PathParameter(id): PathParameter<Uuid>) -> ApiResult {
    Ok(build_decision_response(context.create_curation_service().decide_review_pair(id, false).await?))
}
