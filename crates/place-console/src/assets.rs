//! Serves the scripts, style sheet and icon that are embedded in the binary.

use actix_web::http::header::CACHE_CONTROL;
use actix_web::web::Path;
use actix_web::{HttpResponse, get};
use place_http::{ApiError, ApiResult};

#[get("/assets/{name}")]
pub async fn get_asset(name: Path<String>) -> ApiResult {
    const JAVASCRIPT_MEDIA_TYPE: &str = "text/javascript; charset=utf-8";
    let (media_type, text) = match name.as_str() {
        "console.css" => ("text/css; charset=utf-8", include_str!("../assets/console.css")),
        "icon.svg" => ("image/svg+xml", include_str!("../assets/icon.svg")),
        "console.js" => (JAVASCRIPT_MEDIA_TYPE, include_str!("../assets/console.js")),
        "forms.js" => (JAVASCRIPT_MEDIA_TYPE, include_str!("../assets/forms.js")),
        "import.js" => (JAVASCRIPT_MEDIA_TYPE, include_str!("../assets/import.js")),
        "import_options.js" => (JAVASCRIPT_MEDIA_TYPE, include_str!("../assets/import_options.js")),
        "map.js" => (JAVASCRIPT_MEDIA_TYPE, include_str!("../assets/map.js")),
        "page.js" => (JAVASCRIPT_MEDIA_TYPE, include_str!("../assets/page.js")),
        "requests.js" => (JAVASCRIPT_MEDIA_TYPE, include_str!("../assets/requests.js")),
        "review.js" => (JAVASCRIPT_MEDIA_TYPE, include_str!("../assets/review.js")),
        _ => return Err(ApiError::ResourceNotFound),
    };
    Ok(HttpResponse::Ok().content_type(media_type).insert_header((CACHE_CONTROL, "max-age=300")).body(text))
}
