//! The HTTP API and its server. Only this crate maps errors to status codes.
//!
//! The binary builds [`Services`] and calls [`create_server`]. The console is a separate crate that implements
//! [`ConsoleProvider`], and shares [`Principal`], [`ApiError`], [`input`] and [`republish_event`] with the API.

mod admission;
mod auth;
mod body_buffer;
mod console;
mod envelope;
mod error;
mod guide;
pub mod input;
mod known_input;
mod metrics;
mod openapi;
mod rejection;
mod router;
mod routes;
mod server;
mod telemetry;
mod trace;

use std::sync::Arc;

use place_app::geocode::GeocodingService;
use place_app::queries::{PlaceQueries, Replica};
use place_app::relay::Relay;
use place_domain::Source;
use place_ports::{
    ClockProvider, ConsoleSessionRepository, CurationRepository, DiscoveryProvider, DocumentProvider, FeedRepository,
    OutboxRepository, PlaceRepository, PlaceSearchRepository, RateLimitRepository, RegistryRepository,
};
use tokio_util::sync::CancellationToken;

pub use actix_web::dev::Server;
pub use auth::{Auth, AuthMode, Principal};
pub use console::ConsoleProvider;
pub use error::{ApiError, ApiResult};
pub use guide::Guide;
pub use routes::outbox::republish_event;
pub use server::create_server;

/// The dependencies and settings of the request handlers.
pub struct Services {
    pub auth: Auth,
    /// The rate limit per client address, for anonymous clients outside the trusted networks.
    pub requests_per_second: std::num::NonZeroU32,
    /// The time in which the body of an unprivileged request must arrive.
    pub body_timeout: std::time::Duration,
    pub store: Arc<dyn RegistryRepository>,
    pub places: Arc<dyn PlaceRepository>,
    pub search: Arc<dyn PlaceSearchRepository>,
    pub replica: Option<Replica>,
    pub feeds: Arc<dyn FeedRepository>,
    /// The origins of `next_urls`, such as `http://127.0.0.1:8084`. If empty, the request's origin is used.
    pub feed_hosts: Vec<String>,
    pub rate_limits: Arc<dyn RateLimitRepository>,
    pub console_sessions: Arc<dyn ConsoleSessionRepository>,
    pub clock: Arc<dyn ClockProvider>,
    pub curation: Arc<dyn CurationRepository>,
    pub outbox: Arc<dyn OutboxRepository>,
    pub relay: Option<Arc<Relay>>,
    pub geocoding: Option<Arc<GeocodingService>>,
    pub archive: Option<Arc<dyn DocumentProvider>>,
    pub discovery: Option<Arc<dyn DiscoveryProvider>>,
    pub declared_sources: Vec<Source>,
    pub all_rows: bool,
    pub guide: Option<Arc<Guide>>,
    /// Cancelled at shutdown. Ends long-polling feed requests, and stops the claiming of digests.
    pub shutdown_token: CancellationToken,
}

impl Services {
    fn create_place_queries(&self, principal: Principal) -> PlaceQueries<'_> {
        PlaceQueries {
            places: &*self.places,
            search: &*self.search,
            replica: self.replica.as_ref(),
            reader: principal.into(),
        }
    }
}
