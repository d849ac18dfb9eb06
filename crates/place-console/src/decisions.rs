//! Handlers for the unlock, detach, merge and undo forms of the place page.

use actix_web::post;
use actix_web::web::Path;
use place_domain::PlaceId;
use place_http::{ApiResult, input};

use crate::extractors::Form;
use crate::navigation::{build_place_path, redirect_with_notice, sanitize_return_path};

#[post("/places/{placeId}/unlock/{field}")]
pub async fn unlock_field(path: Path<(String, String)>, form: Form) -> ApiResult {
    let (place_id, field) = path.into_inner();
    let id = PlaceId(input::parse_parameter("placeId", &place_id)?);
    redirect_with_notice(
        &build_place_path(id),
        "unlocked",
        Some(form.create_curation_service()?.unlock_field(id, input::parse_parameter("field", &field)?).await?),
    )
}

#[post("/places/{placeId}/detach/{link}")]
pub async fn detach_record(path: Path<(String, String)>, form: Form) -> ApiResult {
    let (place_id, link) = path.into_inner();
    let id = PlaceId(input::parse_parameter("placeId", &place_id)?);
    redirect_with_notice(
        &build_place_path(id),
        "detached",
        Some(form.create_curation_service()?.detach_record(id, input::parse_parameter("link", &link)?).await?),
    )
}

#[post("/places/{placeId}/merge/{other}")]
pub async fn merge_places(path: Path<(String, String)>, form: Form) -> ApiResult {
    let (place_id, other) = path.into_inner();
    let ids =
        [PlaceId(input::parse_parameter("placeId", &place_id)?), PlaceId(input::parse_parameter("other", &other)?)];
    let other_updated_at = form.parse_timestamp("other_seen")?;
    redirect_with_notice(
        &build_place_path(ids[0]),
        "merged",
        Some(form.create_curation_service()?.merge_places(ids, other_updated_at).await?),
    )
}

#[post("/decisions/{id}/undo")]
pub async fn undo_decision(id: Path<String>, form: Form) -> ApiResult {
    form.create_curation_service()?.undo_decision(input::parse_parameter("id", &id)?).await?;
    redirect_with_notice(sanitize_return_path(form.parse_fields().get_text("next")), "undone", None)
}
