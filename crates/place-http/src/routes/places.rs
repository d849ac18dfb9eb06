//! Public read endpoints for places.

use actix_web::get;
use actix_web::web::Data;
use chrono::NaiveDateTime;
use place_formats::{PlaceDetail, SourceLabel};
use serde::Serialize;
use utoipa::ToSchema;

use crate::auth::Principal;
use crate::envelope::{Envelope, build_success_response};
use crate::error::{ApiError, ApiResult};
use crate::input::PlacePath;
use crate::{Services, trace};

/// Get a place
///
/// A retired id returns the place that it was merged into, under that place's `placeId`.
#[utoipa::path(
    operation_id = "detail",
    tag = "places",
    params(("placeId" = Uuid, Path)),
    responses((status = 200, body = Envelope<PlaceDetail>))
)]
#[get("/{placeId}")]
pub async fn get_place(PlacePath(id): PlacePath, principal: Principal, services: Data<Services>) -> ApiResult {
    let stored = services.create_place_queries(principal).find_place(id).await?.ok_or(ApiError::PlaceNotFound)?;
    Ok(build_success_response(PlaceDetail::new(stored.id, &stored.place)))
}

#[derive(Serialize, ToSchema)]
struct Documents<'a> {
    documents: Vec<Document<'a>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    #[serde(flatten)]
    source: SourceLabel<'a>,
    title: Option<&'a str>,
    body: Option<&'a str>,
    #[schema(value_type = Option<String>)]
    source_modified_at: Option<NaiveDateTime>,
    #[schema(value_type = Option<String>)]
    fetched_at: Option<NaiveDateTime>,
}

/// List the sources' documents about bringing a pet
///
/// An empty list means that no document exists. Returns 503 if the ingest service is unavailable.
#[utoipa::path(
    operation_id = "documents",
    tag = "places",
    params(("placeId" = Uuid, Path)),
    responses((status = 200, body = Envelope<Documents>))
)]
#[get("/{placeId}/documents")]
pub async fn list_documents(PlacePath(id): PlacePath, principal: Principal, services: Data<Services>) -> ApiResult {
    let headers = [principal.get_identity_headers(), trace::build_outgoing_headers()].concat();
    let found =
        place_app::documents::list_documents(&*services.store, services.archive.as_deref(), id, &headers).await?;
    let document_bodies = found.iter().map(|document| Document {
        source: SourceLabel::from(&document.source),
        title: document.title.as_deref(),
        body: document.body.as_deref(),
        source_modified_at: document.source_modified_at,
        fetched_at: document.fetched_at,
    });
    Ok(build_success_response(Documents { documents: document_bodies.collect() }))
}
