//! Builds the HTTP server from the routes and their OpenAPI document.

use std::net::TcpListener;
use std::sync::Arc;

use actix_web::dev::Server;
use actix_web::middleware::from_fn;
use actix_web::web::{self, Data};
use actix_web::{App, HttpServer};
use utoipa_actix_web::AppExt;

use crate::admission::{Admission, admit_request};
use crate::auth::AccessPolicy;
use crate::console::ConsoleProvider;
use crate::metrics::Metrics;
use crate::router::{Router, handle_unmatched_request};
use crate::telemetry::observe_request;
use crate::{Services, guide, openapi, routes};

/// The time that in-flight requests have to finish at shutdown. Equals the timeout of a bulk client.
const SHUTDOWN_TIMEOUT_SECONDS: u64 = 120;

/// Returns a server on `listener` for the API and `console`. It runs when awaited, and stops through its handle.
pub fn create_server(
    listener: TcpListener,
    services: Services,
    console: Arc<dyn ConsoleProvider>,
) -> std::io::Result<Server> {
    let services = Data::new(services);
    let admission = Data::new(Admission::new(services.clone(), console.clone()));
    let metrics = Data::new(Metrics::default());
    let runtime = Data::new(tokio::runtime::Handle::current());
    let app = move || {
        let (mut app, mut document) = App::new()
            .into_utoipa_app()
            .openapi(openapi::create_document())
            .configure(|config| mount_scopes(&mut Router::new(config), &services, &*console))
            .split_for_parts();
        let known_routes = openapi::complete_document(&mut document);
        if let Some(guide) = &services.guide {
            app = app.app_data(Data::from(guide.clone()));
        }
        app.app_data(services.clone())
            .app_data(admission.clone())
            .app_data(metrics.clone())
            .app_data(runtime.clone())
            .app_data(Data::new(known_routes))
            .app_data(Data::new(document))
            .default_service(web::to(handle_unmatched_request).wrap(from_fn(admit_request)))
            .wrap(from_fn(observe_request))
    };
    Ok(HttpServer::new(app)
        .disable_signals()
        .tcp_nodelay(true)
        .shutdown_timeout(SHUTDOWN_TIMEOUT_SECONDS)
        .listen(listener)?
        .run())
}

fn mount_scopes(router: &mut Router<'_, '_>, services: &Services, console: &dyn ConsoleProvider) {
    routes::mount_scopes(router, services);
    // After the registry's scopes, because the guide's `/api` scope contains their prefixes.
    guide::mount_scopes(router, services);
    openapi::mount_scopes(router);
    router.mount_scope(console.get_path_prefix(), AccessPolicy::RouteChecked, |scope| {
        scope.map(|config| config.configure(|config| console.register_routes(config)));
    });
}
