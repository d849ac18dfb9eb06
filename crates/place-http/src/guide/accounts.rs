use std::future::{Ready, ready};

use actix_web::cookie::time::Duration;
use actix_web::cookie::{Cookie, SameSite};
use actix_web::http::header::{CACHE_CONTROL, ContentType};
use actix_web::web::{Data, Payload};
use actix_web::{FromRequest, HttpRequest, HttpResponse, HttpResponseBuilder, delete, dev, get, post, put};
use place_guide::digest::{DigestSubscription, Webhook};
use place_guide::members::{Login, Member};
use place_ports::Point;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Guide;
use super::error::GuideResponse;
use super::extractors::{AuthenticatedMember, ClientAddress, GuideJson, MAX_BODY_BYTES};
use crate::error::{ApiError, ApiResult};
use crate::input::{self, Parameter, QueryParameters};

const REFRESH_COOKIE: &str = "REFRESH_TOKEN";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SignUp {
    #[schema(min_length = 3, max_length = 20)]
    username: String,
    /// With a digit, a Latin letter and one of `!@#$%^&*+=()`.
    #[schema(min_length = 8, max_length = 200)]
    password: String,
    #[schema(min_length = 1, max_length = 50)]
    name: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Credentials {
    username: String,
    password: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = NewName)]
struct RenameRequest {
    #[schema(min_length = 1, max_length = 50)]
    name: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schema(as = LunchRequest)]
struct DigestSubscriptionRequest {
    web_hook_url: String,
    latitude: f64,
    longitude: f64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct LoginBody {
    access_token: String,
    name: String,
    lunch_recommendation_enabled: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Profile {
    username: String,
    name: String,
    latitude: Option<f64>,
    longitude: Option<f64>,
    web_hook_url: Option<String>,
}

fn build_refresh_cookie(token: String, lifetime: Duration) -> Cookie<'static> {
    Cookie::build(REFRESH_COOKIE, token)
        .http_only(true)
        .secure(true)
        .same_site(SameSite::Strict)
        .path("/")
        .max_age(lifetime)
        .finish()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UsernameParameter {
    #[param(value_type = String)]
    username: Parameter,
}

/// Extracts the value of the `REFRESH_TOKEN` cookie, if the request has one.
struct RefreshToken(Option<String>);

impl FromRequest for RefreshToken {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut dev::Payload) -> Self::Future {
        ready(Ok(Self(request.cookie(REFRESH_COOKIE).map(|cookie| cookie.value().to_owned()))))
    }
}

fn build_sign_in_response(
    mut response: HttpResponseBuilder,
    Login { member, access_token, refresh_token }: Login,
) -> GuideResponse {
    let body =
        LoginBody { access_token, name: member.name, lunch_recommendation_enabled: member.subscription.is_some() };
    Ok(response
        .cookie(build_refresh_cookie(refresh_token, Duration::hours(4)))
        .insert_header((CACHE_CONTROL, "no-store"))
        .json(body))
}

fn build_sign_out_response() -> GuideResponse {
    Ok(HttpResponse::NoContent().cookie(build_refresh_cookie(String::new(), Duration::ZERO)).finish())
}

fn build_profile_response(Member { id, name, account, subscription }: Member) -> GuideResponse {
    let username = account.map_or_else(|| id.0.to_string(), |account| account.username);
    let (latitude, longitude) =
        subscription.as_ref().map(|subscription| (subscription.location.lat, subscription.location.lon)).unzip();
    Ok(HttpResponse::Ok().json(Profile {
        username,
        name,
        latitude,
        longitude,
        web_hook_url: subscription.map(|subscription| subscription.webhook.to_url()),
    }))
}

/// Sign up
#[utoipa::path(
    operation_id = "sign_up",
    tag = "members",
    request_body = SignUp,
    responses((status = 201, body = LoginBody))
)]
#[post("")]
pub async fn create_account(
    body: ApiResult<GuideJson<SignUp>>,
    guide: Data<Guide>,
    ClientAddress(address): ClientAddress,
) -> GuideResponse {
    let SignUp { username, password, name } = body?.0;
    build_sign_in_response(HttpResponse::Created(), guide.members.sign_up(&username, password, &name, &address).await?)
}

/// Check that a username is available
#[utoipa::path(tag = "members", params(UsernameParameter), responses((status = 200, body = String)))]
#[get("/username")]
pub async fn check_username(
    QueryParameters(parameters): QueryParameters<UsernameParameter>,
    request: HttpRequest,
    payload: Payload,
    guide: Data<Guide>,
) -> GuideResponse {
    let body = input::read_body(&request, payload, MAX_BODY_BYTES).await?;
    let candidate = parameters.username.get_text().or(std::str::from_utf8(&body).ok()).unwrap_or_default();
    Ok(HttpResponse::Ok()
        .insert_header(ContentType::plaintext())
        .body(guide.members.check_username_available(candidate).await?))
}

/// Sign in
#[utoipa::path(
    operation_id = "sign_in",
    tag = "members",
    request_body = Credentials,
    responses((status = 200, body = LoginBody))
)]
#[post("/login")]
pub async fn create_session(
    body: ApiResult<GuideJson<Credentials>>,
    guide: Data<Guide>,
    ClientAddress(address): ClientAddress,
) -> GuideResponse {
    let Credentials { username, password } = body?.0;
    build_sign_in_response(HttpResponse::Ok(), guide.members.sign_in(&username, password, &address).await?)
}

/// Issue a new access token for the `REFRESH_TOKEN` cookie
#[utoipa::path(operation_id = "refresh", tag = "members", responses((status = 200, body = String)))]
#[post("/token")]
pub async fn refresh_access_token(RefreshToken(refresh_token): RefreshToken, guide: Data<Guide>) -> GuideResponse {
    let token = guide.members.refresh_access_token(&refresh_token.unwrap_or_default()).await?;
    Ok(HttpResponse::Ok()
        .insert_header(ContentType::plaintext())
        .insert_header((CACHE_CONTROL, "no-store"))
        .body(token))
}

/// End the session of the `REFRESH_TOKEN` cookie
#[utoipa::path(operation_id = "sign_out", tag = "members", responses((status = 204)))]
#[post("/logout")]
pub async fn delete_session(RefreshToken(refresh_token): RefreshToken, guide: Data<Guide>) -> GuideResponse {
    guide.members.sign_out(&refresh_token.unwrap_or_default()).await?;
    build_sign_out_response()
}

/// Get my profile
#[utoipa::path(
    operation_id = "profile",
    tag = "members",
    security(("member" = [])),
    responses((status = 200, body = Profile))
)]
#[get("")]
pub async fn get_profile(current_member: AuthenticatedMember, guide: Data<Guide>) -> GuideResponse {
    build_profile_response(guide.members.get_member(current_member.0).await?)
}

/// Change my name
#[utoipa::path(
    operation_id = "rename",
    tag = "members",
    security(("member" = [])),
    request_body = RenameRequest,
    responses((status = 200, body = Profile))
)]
#[put("")]
pub async fn rename_member(
    current_member: AuthenticatedMember,
    body: ApiResult<GuideJson<RenameRequest>>,
    guide: Data<Guide>,
) -> GuideResponse {
    let RenameRequest { name } = body?.0;
    build_profile_response(guide.members.rename_member(current_member.0, &name).await?)
}

/// Delete my account and reviews
///
/// Also needs the `REFRESH_TOKEN` cookie.
#[utoipa::path(tag = "members", security(("member" = [])), responses((status = 204)))]
#[delete("")]
pub async fn delete_account(
    current_member: AuthenticatedMember,
    RefreshToken(refresh_token): RefreshToken,
    guide: Data<Guide>,
) -> GuideResponse {
    guide.members.delete_member(current_member.0, refresh_token.as_deref()).await?;
    build_sign_out_response()
}

/// Subscribe to the lunch digest
#[utoipa::path(
    operation_id = "subscribe",
    tag = "members",
    security(("member" = [])),
    request_body = DigestSubscriptionRequest,
    responses((status = 204))
)]
#[put("/lunch")]
pub async fn subscribe_to_digest(
    current_member: AuthenticatedMember,
    body: ApiResult<GuideJson<DigestSubscriptionRequest>>,
    guide: Data<Guide>,
) -> GuideResponse {
    let DigestSubscriptionRequest { web_hook_url, latitude, longitude } = body?.0;
    let location = Point::new(latitude, longitude).ok_or_else(|| ApiError::coordinates_out_of_range("latitude"))?;
    guide
        .digest
        .update_subscription(
            current_member.0,
            Some(&DigestSubscription { webhook: Webhook::parse(&web_hook_url)?, location }),
        )
        .await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Unsubscribe from the lunch digest
#[utoipa::path(operation_id = "unsubscribe", tag = "members", security(("member" = [])), responses((status = 204)))]
#[delete("/lunch")]
pub async fn unsubscribe_from_digest(current_member: AuthenticatedMember, guide: Data<Guide>) -> GuideResponse {
    guide.digest.update_subscription(current_member.0, None).await?;
    Ok(HttpResponse::NoContent().finish())
}
