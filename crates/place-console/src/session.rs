//! Signing in with the operator's token. A session is a signed cookie and a database row, so that signing out ends
//! it on every instance.

use place_http::input::{self, Query};
use place_http::{ApiError, ApiResult, Principal, Services};
use std::time::Duration;

use actix_web::cookie::{Cookie, SameSite};
use actix_web::web::{Payload, ReqData};
use actix_web::{HttpRequest, HttpResponse, get, post};
use askama::Template;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use place_domain::clean_text;
use place_ports::{AttemptLimit, StoreResult};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::context::{PageContext, Session};
use crate::extractors::Form;
use crate::navigation::{build_redirect, sanitize_return_path};
use crate::page::Section;

const COOKIE_NAME: &str = "place_console";
const SESSION_LIFETIME: Duration = Duration::from_hours(12);
const MAX_FAILURES_PER_ADDRESS: i32 = 10;
const MAX_NAME_CHARS: usize = 40;

#[derive(Deserialize, Serialize)]
struct Claims {
    #[serde(flatten)]
    session: Session,
    /// The id of the session's database row.
    jti: Uuid,
    exp: i64,
}

/// Derives the cookie's signing key from the operator's token, so changing the token invalidates all sessions.
fn derive_signing_key(services: &Services) -> Vec<u8> {
    Sha256::new_with_prefix(COOKIE_NAME).chain_update(&services.auth.token).finalize().to_vec()
}

/// Returns the claims of the request's cookie, if its signature is valid and it has not expired.
fn decode_claims(request: &HttpRequest, services: &Services) -> Option<Claims> {
    let key = DecodingKey::from_secret(&derive_signing_key(services)).ok()?;
    let token =
        jsonwebtoken::decode::<Claims>(request.cookie(COOKIE_NAME)?.value(), &key, &Validation::new(Algorithm::HS256));
    Some(token.ok()?.claims)
}

/// Returns whether the request has a validly signed cookie. It queries no database, so a signed-out cookie also passes:
/// use it for load shedding, never for authorization.
pub fn has_session_cookie(request: &HttpRequest, services: &Services) -> bool {
    decode_claims(request, services).is_some()
}

/// Deletes the session of the request's cookie, which invalidates every copy of that cookie.
async fn revoke_session(request: &HttpRequest, services: &Services) -> StoreResult<()> {
    match decode_claims(request, services) {
        Some(claims) => services.console_sessions.delete_session(claims.jti).await,
        None => Ok(()),
    }
}

impl Session {
    pub async fn from_cookie(request: &HttpRequest, services: &Services) -> StoreResult<Option<Self>> {
        let Some(claims) = decode_claims(request, services) else { return Ok(None) };
        Ok(services.console_sessions.is_session_active(claims.jti).await?.then_some(claims.session))
    }

    fn encode_jwt(self, id: Uuid, services: &Services) -> jsonwebtoken::errors::Result<String> {
        let claims = Claims { session: self, jti: id, exp: (services.clock.get_time() + SESSION_LIFETIME).timestamp() };
        jsonwebtoken::encode(
            &Header::new(Algorithm::HS256),
            &claims,
            &EncodingKey::from_secret(&derive_signing_key(services))?,
        )
    }
}

fn build_cookie(request: &HttpRequest, value: String) -> Cookie<'static> {
    let is_secure = request.connection_info().scheme() == "https";
    Cookie::build(COOKIE_NAME, value)
        .path("/console")
        .http_only(true)
        .same_site(SameSite::Strict)
        .secure(is_secure)
        .finish()
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    context: &'a PageContext,
    next: &'a str,
    error_message: Option<String>,
}

pub fn render_sign_in_page(context: &PageContext, next: Option<&str>, error: Option<ApiError>) -> ApiResult {
    let error_message = error.as_ref().map(|error| context.language.format_error(error));
    let content = SignInPage { context, next: sanitize_return_path(next), error_message };
    let builder = error.unwrap_or(ApiError::AuthenticationFailed).create_response_builder();
    context.render_page_with_builder(builder, Section::None, &context.translate_text("common.sign_in"), None, &content)
}

#[post("/sign-in")]
pub async fn create_session(request: HttpRequest, payload: Payload, context: ReqData<PageContext>) -> ApiResult {
    let body = input::read_body(&request, payload, input::MAX_BODY_BYTES).await?;
    let (fields, services) = (Query::from_form(&body), &context.services);
    let key = format!("console from {}", services.auth.get_client_address(&request));
    let limits = [AttemptLimit { key, limit: MAX_FAILURES_PER_ADDRESS }];
    if !services.rate_limits.try_acquire_attempt(&limits).await? {
        return render_sign_in_page(&context, fields.get_text("next"), Some(ApiError::TooManyRequests));
    }
    if !services.auth.is_operator_token(fields.get_text("password").unwrap_or_default().trim()) {
        return render_sign_in_page(&context, fields.get_text("next"), Some(ApiError::AuthenticationFailed));
    }
    services.rate_limits.release_attempt(&limits).await?;

    let name = fields.get_text("name").and_then(clean_text).map(|name| name.chars().take(MAX_NAME_CHARS).collect());
    let csrf_token = Some(Uuid::new_v4().simple().to_string());
    let session = Session { name: name.unwrap_or_else(|| Principal::Operator.get_author_name()), csrf_token };
    let session_id = Uuid::new_v4();
    let value = session.encode_jwt(session_id, services).map_err(|error| ApiError::InternalError.log_cause(error))?;
    // The new cookie replaces the browser's previous one, whose session could then not be signed out.
    revoke_session(&request, services).await?;
    services.console_sessions.create_session(session_id, SESSION_LIFETIME).await?;
    Ok(build_redirect(sanitize_return_path(fields.get_text("next"))).cookie(build_cookie(&request, value)).finish())
}

#[post("/sign-out")]
pub async fn delete_session(request: HttpRequest, submission: Form) -> ApiResult {
    revoke_session(&request, &submission.context.services).await?;
    let mut removal = build_cookie(&request, String::new());
    removal.make_removal();
    Ok(build_redirect("/console").cookie(removal).finish())
}

/// Returns the CSRF token. Scripts call this before they submit input. Without a session, the middleware returns 401.
#[get("/session")]
pub async fn get_session(context: ReqData<PageContext>) -> HttpResponse {
    HttpResponse::Ok().json(json!({ "formToken": context.get_csrf_token() }))
}
