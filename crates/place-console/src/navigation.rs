//! Paths within the console, and redirects to them.

use actix_web::http::header::LOCATION;
use actix_web::{HttpResponse, HttpResponseBuilder};
use place_domain::PlaceId;
use place_http::ApiResult;
use uuid::Uuid;

pub fn build_place_path(id: PlaceId) -> String {
    format!("/console/places/{id}")
}

pub fn build_redirect(path: &str) -> HttpResponseBuilder {
    let mut builder = HttpResponse::SeeOther();
    builder.insert_header((LOCATION, path));
    builder
}

/// Redirects to `path` with a notice. `notice_code` must be a key of the catalogues' `notice` table.
pub fn redirect_with_notice(path: &str, notice_code: &str, decision: Option<Uuid>) -> ApiResult {
    let separator = if path.contains('?') { '&' } else { '?' };
    let decision = decision.map(|id| format!("&decision={id}")).unwrap_or_default();
    Ok(build_redirect(&format!("{path}{separator}done={notice_code}{decision}")).finish())
}

/// Returns `submitted` if it is a path within the console, and otherwise `/console`. Prevents open redirects.
pub fn sanitize_return_path(submitted: Option<&str>) -> &str {
    submitted
        .filter(|path| path.starts_with("/console/") && path.bytes().all(|byte| byte.is_ascii_graphic()))
        .unwrap_or("/console")
}
