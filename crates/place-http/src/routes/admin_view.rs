//! The admin view of a place.

use actix_web::get;
use actix_web::web::Data;
use chrono::NaiveDateTime;
use place_app::inspect::{self, FieldOrigin, LinkedRecord};
use place_domain::curation::DecisionKind;
use place_domain::{Code, PlaceField, Record, convert_utc_to_kst};
use place_formats::{PlaceDetail, SourceLabel};
use place_ports::{Change, ReviewPairFilter, StoredDecision};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::queues::{Pending, ReviewPair, ReviewParameters};
use crate::Services;
use crate::envelope::{Envelope, build_success_response};
use crate::error::{ApiError, ApiResult};
use crate::input::{PlacePath, QueryParameters};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct AdminView<'a> {
    #[serde(flatten)]
    place: PlaceDetail<'a>,
    #[schema(value_type = String)]
    updated_at: NaiveDateTime,
    /// The retired ids that resolve to this place.
    retired_ids: Vec<Uuid>,
    records: Vec<RecordView<'a>>,
    origins: Vec<OriginView<'a>>,
    pending: Vec<Pending<'a>>,
    review: Vec<ReviewPair<'a>>,
    /// Newest first, undone ones included.
    decisions: Vec<DecisionView<'a>>,
    /// Newest first, limited to the entries that the change log retains.
    changes: Vec<ChangeView>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RecordView<'a> {
    /// The id for detaching this record.
    source_link_id: Uuid,
    #[serde(flatten)]
    source: SourceLabel<'a>,
    source_id: &'a str,
    /// The reason that the record is linked to this place.
    reason: String,
    /// The stable code of the matching rule behind `reason`. Absent if no rule applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = "EQUAL_NAME_AT_ADDRESS")]
    rule_code: Option<&'a str>,
    #[schema(value_type = String)]
    received_at: NaiveDateTime,
    /// The record as stored.
    #[schema(value_type = Object)]
    record: &'a Record,
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct OriginView<'a> {
    field_name: &'a str,
    /// `RECORD`, `DECISION` (the field is locked), or `LAST_KNOWN` for a position that no record has any more.
    kind: &'a str,
    source: Option<&'a str>,
    source_id: Option<&'a str>,
    decision_id: Option<Uuid>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct DecisionView<'a> {
    decision_id: Uuid,
    author: &'a str,
    #[schema(value_type = String)]
    made_at: NaiveDateTime,
    #[schema(value_type = Object)]
    ruling: &'a DecisionKind,
    place_ids: Vec<Uuid>,
    undone_by: Option<&'a str>,
    #[schema(value_type = Option<String>)]
    undone_at: Option<NaiveDateTime>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ChangeView {
    event_id: Uuid,
    place_id: Uuid,
    #[schema(value_type = String)]
    at: NaiveDateTime,
    /// `CREATED`, `UPDATED`, `RETIRED`, `RESTORED` or `ADOPTED`.
    kind: &'static str,
    field_names: Vec<&'static str>,
}

/// Get a place with its records, link reasons and history
#[utoipa::path(
    operation_id = "anatomy",
    tag = "curation",
    security(("token" = [])),
    params(("placeId" = Uuid, Path), ReviewParameters),
    responses((status = 200, body = Envelope<AdminView>))
)]
#[get("/places/{placeId}")]
pub async fn get_place_details(
    PlacePath(id): PlacePath,
    QueryParameters(parameters): QueryParameters<ReviewParameters>,
    services: Data<Services>,
) -> ApiResult {
    let includes_unlocated = parameters.parse_filter()? == ReviewPairFilter::All;
    let details = inspect::get_place_details(&*services.store, id).await?.ok_or(ApiError::PlaceNotFound)?;
    let history = details.read_history(&*services.curation).await?;
    Ok(build_success_response(AdminView {
        place: PlaceDetail::new(details.stored.id, &details.stored.place),
        updated_at: convert_utc_to_kst(details.stored.updated_at),
        retired_ids: details.retired_ids.iter().map(|id| id.0).collect(),
        records: details.records.iter().map(build_record_view).collect(),
        origins: details.field_origins.iter().map(build_origin_view).collect(),
        pending: details
            .pending_values
            .iter()
            .map(|pending| Pending::new(pending, Some(&details.stored.place.name)))
            .collect(),
        review: details
            .review_pairs
            .iter()
            .filter(|pair| includes_unlocated || pair.find_unlocated_side().is_none())
            .map(ReviewPair::from)
            .collect(),
        decisions: history.decisions.iter().map(build_decision_view).collect(),
        changes: history.changes.iter().map(build_change_view).collect(),
    }))
}

fn build_record_view(linked: &LinkedRecord) -> RecordView<'_> {
    let link = linked.link.as_ref();
    RecordView {
        source_link_id: linked.link_id,
        source: SourceLabel::from(&linked.record.key.source),
        source_id: &linked.record.key.id,
        reason: link.map_or_else(|| place_formats::FIRST_RECORD_REASON.to_owned(), ToString::to_string),
        rule_code: link.and_then(|link| link.reason.get_evidence()).map(|evidence| evidence.rule.code()),
        received_at: convert_utc_to_kst(linked.received_at),
        record: &linked.record,
    }
}

fn build_origin_view((field, origin): &(PlaceField, FieldOrigin)) -> OriginView<'_> {
    let default_view = OriginView { field_name: field.code(), ..OriginView::default() };
    match origin {
        FieldOrigin::Record(key) => {
            OriginView { kind: "RECORD", source: Some(key.source.get_name()), source_id: Some(&key.id), ..default_view }
        }
        FieldOrigin::Decision { id, .. } => OriginView { kind: "DECISION", decision_id: Some(*id), ..default_view },
        FieldOrigin::LastKnown => OriginView { kind: "LAST_KNOWN", ..default_view },
    }
}

fn build_decision_view(stored: &StoredDecision) -> DecisionView<'_> {
    DecisionView {
        decision_id: stored.decision.id,
        author: &stored.decision.author,
        made_at: convert_utc_to_kst(stored.decision.created_at),
        ruling: &stored.decision.kind,
        place_ids: stored.places.iter().map(|id| id.0).collect(),
        undone_by: stored.undone.as_ref().map(|undone| undone.author.as_str()),
        undone_at: stored.undone.as_ref().map(|undone| convert_utc_to_kst(undone.at)),
    }
}

fn build_change_view(change: &Change) -> ChangeView {
    let field_names = change.fields.iter().map(|field| field.code()).collect();
    ChangeView {
        event_id: change.event_id,
        place_id: change.place.0,
        at: convert_utc_to_kst(change.at),
        kind: change.kind.into(),
        field_names,
    }
}
