//! The OpenAPI document, and the routes that serve it.

use actix_web::HttpResponse;
use actix_web::dev::ResourceDef;
use actix_web::web::{self, Data};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{ContentBuilder, OpenApi, Ref, ResponseBuilder};
use utoipa_swagger_ui::{Config, SwaggerUi};

use crate::auth::AccessPolicy;
use crate::envelope::Envelope;
use crate::error::Problems;
use crate::guide::{GuideProblem, is_guide_path};
use crate::router::{KnownRoutes, Router};

const DOCUMENT_PATH: &str = "/openapi.json";

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "place-service", description = "One registry of Korean places, merged from public data."),
    components(schemas(Envelope<Problems>, GuideProblem))
)]
struct Document;

/// Returns the document without operations. Mounting a route adds its operation.
pub fn create_document() -> OpenApi {
    <Document as utoipa::OpenApi>::openapi()
}

/// Adds the security schemes and the default error response to `document`. Returns the path and method of every
/// operation.
pub fn complete_document(document: &mut OpenApi) -> KnownRoutes {
    for name in ["token", "member"] {
        let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
        document.components.get_or_insert_default().add_security_scheme(name, bearer);
    }
    let build_error_response = |path: &str| {
        let schema = Ref::from_schema_name(if is_guide_path(path) { "GuideProblem" } else { "Envelope_Problems" });
        ResponseBuilder::new()
            .description("An error")
            .content("application/json", ContentBuilder::new().schema(Some(schema)).build())
            .build()
    };
    let mut known_routes = Vec::new();
    for (path, item) in &mut document.paths.paths {
        let operations = [
            ("GET", &mut item.get),
            ("POST", &mut item.post),
            ("PUT", &mut item.put),
            ("PATCH", &mut item.patch),
            ("DELETE", &mut item.delete),
        ];
        for (method, operation) in operations {
            let Some(operation) = operation else { continue };
            operation
                .responses
                .responses
                .entry("default".to_owned())
                .or_insert_with(|| build_error_response(path).into());
            known_routes.push((ResourceDef::new(path.as_str()), method));
        }
    }
    KnownRoutes(known_routes)
}

pub fn mount_scopes(router: &mut Router<'_, '_>) {
    router.mount_scope(DOCUMENT_PATH, AccessPolicy::Open, |scope| {
        scope.route("", web::get().to(get_document));
    });
    router.mount_scope("/docs", AccessPolicy::Open, |scope| {
        let swagger_ui = SwaggerUi::new("/{_:.*}").config(Config::new([DOCUMENT_PATH]));
        scope.map(|config| config.service(web::redirect("", "/docs/")).service(swagger_ui));
    });
}

async fn get_document(document: Data<OpenApi>) -> HttpResponse {
    HttpResponse::Ok().json(document.get_ref())
}
