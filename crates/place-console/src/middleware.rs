//! The console's middleware: session lookup, the same-origin check, and rendering of errors as HTML pages.

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderValue};
use actix_web::middleware::Next;
use actix_web::web::Data;
use actix_web::{Error, HttpMessage, HttpRequest, HttpResponse};
use place_http::{ApiError, ApiResult, AuthMode, Principal, Services};

use crate::context::{PageContext, Session};
use crate::language::Language;
use crate::map_settings::MapSettings;
use crate::session::render_sign_in_page;

pub async fn handle_request(
    services: Data<Services>,
    map_settings: Data<MapSettings>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> Result<ServiceResponse, Error> {
    let principal = request.extensions().get::<Principal>().copied().unwrap_or_default();
    let lookup = match (principal, services.auth.mode) {
        (Principal::Operator | Principal::Admin(_), _) => {
            Ok(Some(Session { name: principal.get_author_name(), csrf_token: None }))
        }
        // Assets need no session, so error pages keep their style while the database is unavailable.
        (_, AuthMode::Token) if !is_asset(request.request()) => {
            Session::from_cookie(request.request(), &services).await
        }
        _ => Ok(None),
    };
    let session = lookup.as_ref().ok().cloned().flatten();
    let context = PageContext { language: Language::from_request(request.request()), session, services, map_settings };
    request.extensions_mut().insert(context.clone());

    let authorization =
        lookup.map_err(ApiError::from).and_then(|_| authorize_request(request.request(), &context, principal));
    let mut response = match authorization {
        Ok(()) => next.call(request).await?,
        Err(error) => request.error_response(error),
    };
    let page = response
        .response()
        .error()
        .and_then(Error::as_error)
        .map(|error| render_error(response.request(), &context, error));
    if let Some(page) = page {
        response = response.into_response(page?);
    }

    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, context.map_settings.build_content_security_policy().try_into()?);
    headers.insert(header::VARY, HeaderValue::from_static("accept-language"));
    if !headers.contains_key(header::CACHE_CONTROL) {
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    Ok(response)
}

fn is_asset(request: &HttpRequest) -> bool {
    request.match_info().as_str().starts_with("/console/assets/")
}

fn authorize_request(request: &HttpRequest, context: &PageContext, principal: Principal) -> ApiResult<()> {
    if !request.method().is_safe() && !is_same_origin(request) {
        return Err(ApiError::AccessDenied);
    }
    let path = request.match_info().as_str();
    let is_open = is_asset(request) || (path == "/console/sign-in" && context.has_password());
    match principal {
        _ if is_open || context.session.is_some() => Ok(()),
        Principal::User(_) => Err(ApiError::AccessDenied),
        _ => Err(ApiError::AuthenticationFailed),
    }
}

/// Checks `Sec-Fetch-Site`, or else `Origin`. Browsers send one of them with every form, so a request with neither
/// cannot be a cross-site request forgery.
fn is_same_origin(request: &HttpRequest) -> bool {
    let get_header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    match (get_header("sec-fetch-site"), get_header("origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| host == request.connection_info().host())
        }
        (None, None) => true,
    }
}

fn render_error(request: &HttpRequest, context: &PageContext, error: &ApiError) -> ApiResult<HttpResponse> {
    if matches!(error, ApiError::AuthenticationFailed) && context.has_password() {
        let requested_path = request.uri().path_and_query().filter(|_| request.method().is_safe());
        return render_sign_in_page(context, requested_path.map(|path| path.as_str()), None);
    }
    context.render_error_page(error)
}
