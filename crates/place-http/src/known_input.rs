//! Rejects query parameters and request bodies that a route's OpenAPI operation does not declare.
//!
//! Otherwise a request with a misspelt filter or an unsupported option, such as `dryRun`, would appear to succeed.

use actix_web::dev::ServiceRequest;
use actix_web::http::Method;
use actix_web::web::{Data, Payload};
use serde::Deserialize;
use utoipa::openapi::path::{HttpMethod, Operation, ParameterIn};
use utoipa::openapi::{OpenApi, RefOr};

use crate::error::{ApiError, ApiResult};
use crate::guide::{GuideApiError, is_guide_path};
use crate::input::{self, Query};
use crate::routes::feeds::FeedApiError;

#[derive(Deserialize)]
struct EmptyObject {}

/// Validates the query and body of `request`, and returns any error in its route's error format.
pub async fn check_input(request: &mut ServiceRequest) -> actix_web::Result<()> {
    check_query_and_body(request).await.map_err(|error| match request.path() {
        path if is_guide_path(path) && path.starts_with("/api/v1/") => GuideApiError::<true>::from(error).into(),
        path if is_guide_path(path) => GuideApiError::<false>::from(error).into(),
        path if path.starts_with("/v1/") => FeedApiError::bad_parameter(error.to_single_line()).into(),
        _ => error.into(),
    })
}

/// Reads the body only if the route declares no body. The handler's request type validates a declared body.
async fn check_query_and_body(request: &mut ServiceRequest) -> ApiResult<()> {
    let is_read = request.method() == Method::GET;
    if is_read && request.query_string().is_empty() {
        return Ok(());
    }
    let Some(operation) = find_operation(request) else { return Ok(()) };
    check_query(&Query::from_request(request.request()), operation)?;
    if is_read || operation.request_body.is_some() {
        return Ok(());
    }
    let payload = request.extract::<Payload>().await.map_err(|_| ApiError::unreadable_body())?;
    let body = input::read_body(request.request(), payload, input::MAX_BODY_BYTES).await?;
    // HTTP clients send `{}` or `null` for an absent body.
    if body.trim_ascii().is_empty() { Ok(()) } else { input::parse_json::<Option<EmptyObject>>(&body).map(drop) }
}

fn find_operation(request: &ServiceRequest) -> Option<&Operation> {
    let method = match request.method().as_str() {
        "GET" => HttpMethod::Get,
        "POST" => HttpMethod::Post,
        "PUT" => HttpMethod::Put,
        "PATCH" => HttpMethod::Patch,
        "DELETE" => HttpMethod::Delete,
        _ => return None,
    };
    request.app_data::<Data<OpenApi>>()?.paths.get_path_operation(request.match_pattern()?, method)
}

fn check_query(query: &Query, operation: &Operation) -> ApiResult<()> {
    let declared_names = operation.parameters.iter().flatten().filter_map(|parameter| match parameter {
        RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Query => Some(parameter.name.as_str()),
        _ => None,
    });
    let Some(unknown_name) = query.get_names().find(|name| !declared_names.clone().any(|declared| declared == *name))
    else {
        return Ok(());
    };
    let expected = Some(declared_names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty());
    let expected = expected.as_deref().unwrap_or("받는 매개변수 없음");
    Err(ApiError::invalid_field(unknown_name, format!("알 수 없는 매개변수입니다. ({expected})")))
}
