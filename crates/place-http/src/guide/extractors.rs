//! The extractors of the guide's handlers.
//!
//! A handler takes any fallible extractor but [`AuthenticatedMember`] as `ApiResult<Extractor>`, so that its error has
//! the guide's format and never precedes an authentication error.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::web::Data;
use actix_web::{FromRequest, HttpMessage, HttpRequest};
use futures_util::future::LocalBoxFuture;
use place_guide::members::MemberId;
use place_guide::{GuideError, GuideResult};
use serde::de::DeserializeOwned;

use super::Guide;
use super::error::GuideApiError;
use crate::Services;
use crate::auth::{AuthMode, Principal, get_bearer_token};
use crate::error::{ApiError, ApiResult};
use crate::input::extract_body;

pub const MAX_BODY_BYTES: usize = 64 << 10;

/// The authenticated member. `CODED` selects the error format, as for [`GuideApiError`].
pub struct AuthenticatedMember<const CODED: bool = false>(pub MemberId);

impl<const CODED: bool> FromRequest for AuthenticatedMember<CODED> {
    type Error = GuideApiError<CODED>;
    type Future = LocalBoxFuture<'static, Result<Self, Self::Error>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move { Ok(Self(authenticate_member(&request).await?)) })
    }
}

async fn authenticate_member(request: &HttpRequest) -> GuideResult<MemberId> {
    let principal = request.extensions().get::<Principal>().copied().unwrap_or_default();
    let parts = request.app_data::<Data<Guide>>().zip(request.app_data::<Data<Services>>());
    let (guide, services) = parts.ok_or(GuideError::NotSignedIn)?;
    match (principal, get_bearer_token(request.headers())) {
        (Principal::User(id) | Principal::Admin(id), _) => guide.members.get_or_create_member(MemberId(id)).await,
        (_, Some(token)) if services.auth.mode == AuthMode::Token => guide.members.authenticate_token(token).await,
        _ => Err(GuideError::NotSignedIn),
    }
}

/// Extracts a JSON body of at most [`MAX_BODY_BYTES`]. `T` must deny unknown fields, so that an error names them.
pub struct GuideJson<T>(pub T);

impl<T: DeserializeOwned + 'static> FromRequest for GuideJson<T> {
    type Error = ApiError;
    type Future = LocalBoxFuture<'static, ApiResult<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let body_future = extract_body(request, payload, MAX_BODY_BYTES);
        Box::pin(async move {
            let body = body_future.await?;
            serde_json::from_slice(&body).map(Self).map_err(|error| ApiError::invalid_field("body", error.to_string()))
        })
    }
}

/// Extracts the client's address, which is the key of the limits on sign-up and sign-in attempts.
pub struct ClientAddress(pub String);

impl FromRequest for ClientAddress {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let services = request.app_data::<Data<Services>>().ok_or(ApiError::InternalError);
        ready(services.map(|services| Self(services.auth.get_client_address(request).to_string())))
    }
}
