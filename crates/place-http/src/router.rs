//! Mounts routes in scopes, each with the access policy of its audience.

use actix_web::dev::ResourceDef;
use actix_web::http::header::{ALLOW, HeaderValue};
use actix_web::middleware::from_fn;
use actix_web::web::{self, Data};
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use utoipa_actix_web::service_config::ServiceConfig;

use crate::admission::admit_request;
use crate::auth::AccessPolicy;
use crate::error::ApiError;

/// Accepts routes only inside a scope, so that no route can be registered without an [`AccessPolicy`].
pub struct Router<'a, 'b>(&'a mut ServiceConfig<'b>);

impl<'a, 'b> Router<'a, 'b> {
    pub fn new(config: &'a mut ServiceConfig<'b>) -> Self {
        Self(config)
    }

    /// Mounts the routes that `register_routes` adds, with paths relative to `prefix`. `policy` applies to every
    /// request under `prefix`, even one with an unknown path or method. The first scope that matches a request handles
    /// it, so a longer prefix must be mounted before a shorter one that contains it.
    pub fn mount_scope(
        &mut self,
        prefix: &str,
        policy: AccessPolicy,
        register_routes: impl FnOnce(&mut ServiceConfig),
    ) {
        let scope = utoipa_actix_web::scope(prefix)
            .configure(register_routes)
            .app_data(policy)
            .default_service(web::to(handle_unmatched_request))
            .wrap(from_fn(admit_request));
        self.0.service(scope);
    }
}

/// The path and method of every documented operation.
pub struct KnownRoutes(pub Vec<(ResourceDef, &'static str)>);

/// Returns 405 if the path has a route for another method, and otherwise 404.
pub async fn handle_unmatched_request(request: HttpRequest, known_routes: Data<KnownRoutes>) -> HttpResponse {
    let mut methods: Vec<&str> =
        known_routes.0.iter().filter(|(route, _)| route.is_match(request.path())).map(|(_, method)| *method).collect();
    methods.sort_unstable();
    methods.dedup();
    let Some(allow) = HeaderValue::from_str(&methods.join(", ")).ok().filter(|allow| !allow.is_empty()) else {
        return ApiError::ResourceNotFound.error_response();
    };
    let mut response = ApiError::MethodNotAllowed.error_response();
    response.headers_mut().insert(ALLOW, allow);
    response
}
