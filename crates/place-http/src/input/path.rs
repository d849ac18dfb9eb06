//! Path parameters.

use std::future::{Ready, ready};
use std::str::FromStr;

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use place_domain::PlaceId;

use super::parameter::parse_parameter;
use crate::error::{ApiError, ApiResult};

/// Parses the path parameter `name`.
pub fn parse_path_parameter<T: FromStr>(request: &HttpRequest, name: &str) -> ApiResult<T> {
    parse_parameter(name, request.match_info().get(name).unwrap_or_default())
}

/// Parses the path parameter `placeId`.
pub fn parse_place_id(request: &HttpRequest) -> ApiResult<PlaceId> {
    parse_path_parameter(request, "placeId").map(PlaceId)
}

/// Extracts the path parameter `placeId`.
pub struct PlacePath(pub PlaceId);

impl FromRequest for PlacePath {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(parse_place_id(request).map(Self))
    }
}

/// Extracts the last parameter of the route's path. An error names it as the route's pattern does.
pub struct PathParameter<T>(pub T);

impl<T: FromStr> FromRequest for PathParameter<T> {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let (name, text) = request.match_info().iter().last().unwrap_or_default();
        ready(parse_parameter(name, text).map(Self))
    }
}
