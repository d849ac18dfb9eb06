//! The interface through which the server mounts the curators' console.

use actix_web::HttpRequest;
use actix_web::web::ServiceConfig;

use crate::Services;

/// Provides the routes under one path prefix. The server does not require credentials for that prefix, so the
/// implementation must authorize each request.
pub trait ConsoleProvider: Send + Sync {
    /// Returns the path prefix of the console's scope.
    fn get_path_prefix(&self) -> &'static str;

    /// Adds the console's routes to `config`, with paths relative to the prefix. Called once per worker.
    ///
    /// The routes run inside the server's admission middleware. They can extract `Data<Services>`, the main runtime as
    /// `Data<tokio::runtime::Handle>`, and the request's [`Principal`](crate::Principal).
    fn register_routes(&self, config: &mut ServiceConfig);

    /// Returns whether `request` has a validly signed session cookie, and so counts against the privileged concurrency
    /// limits. Called before load shedding, so it must not query the database.
    fn has_session_cookie(&self, request: &HttpRequest, services: &Services) -> bool;
}
