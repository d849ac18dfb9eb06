//! Health and metrics, at the paths that Spring's tooling expects.

use std::collections::BTreeMap;
use std::time::Duration;

use actix_web::web::Data;
use actix_web::{HttpResponse, get};
use place_ports::{DeadLetterProvider, PageRequest, ReviewPairFilter, StoreResult};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::Services;
use crate::error::{ApiError, ApiResult};
use crate::metrics::Metrics;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Serialize, ToSchema)]
struct Health {
    /// `UP`, or `DOWN` if any component is.
    status: &'static str,
    components: BTreeMap<&'static str, Component>,
}

#[derive(Serialize, ToSchema)]
struct Component {
    status: &'static str,
}

fn build_health_response(components: impl IntoIterator<Item = (&'static str, Option<bool>)>) -> HttpResponse {
    let format_status = |is_up| if is_up { "UP" } else { "DOWN" };
    let configured: Vec<_> = components.into_iter().filter_map(|(name, is_up)| Some((name, is_up?))).collect();
    let is_up = configured.iter().all(|(_, is_up)| *is_up);
    let components =
        configured.into_iter().map(|(name, is_up)| (name, Component { status: format_status(is_up) })).collect();
    if is_up { HttpResponse::Ok() } else { HttpResponse::ServiceUnavailable() }
        .json(Health { status: format_status(is_up), components })
}

/// Returns whether `ping` succeeds within `PROBE_TIMEOUT`, or `None` if the component is not configured.
async fn probe_component<E>(ping: Option<impl Future<Output = Result<(), E>>>) -> Option<bool> {
    Some(matches!(tokio::time::timeout(PROBE_TIMEOUT, ping?).await, Ok(Ok(()))))
}

/// Get the health of the database and, where configured, the replica, the broker and Eureka
#[utoipa::path(
    operation_id = "health",
    tag = "operation",
    responses((status = 200, body = Health), (status = 503, body = Health))
)]
#[get("")]
pub async fn get_health(services: Data<Services>) -> HttpResponse {
    let (db, replica, rabbit) = tokio::join!(
        probe_component(Some(services.places.check_connection())),
        probe_component(services.replica.as_ref().map(|replica| replica.places.check_connection())),
        probe_component(services.relay.as_ref().map(|relay| relay.publisher.check_connection())),
    );
    let eureka = services.discovery.as_ref().map(|discovery| discovery.check_registration().is_ok());
    build_health_response([("db", db), ("replica", replica), ("rabbit", rabbit), ("eureka", eureka)])
}

/// Check that the process is running
#[utoipa::path(operation_id = "liveness", tag = "operation", responses((status = 200, body = Health)))]
#[get("/liveness")]
pub async fn get_liveness() -> HttpResponse {
    build_health_response([])
}

/// Check that the instance can serve requests, which requires only the database
#[utoipa::path(
    operation_id = "readiness",
    tag = "operation",
    responses((status = 200, body = Health), (status = 503, body = Health))
)]
#[get("/readiness")]
pub async fn get_readiness(services: Data<Services>) -> HttpResponse {
    build_health_response([("db", probe_component(Some(services.places.check_connection())).await)])
}

/// Get the version
#[utoipa::path(operation_id = "info", tag = "operation", responses((status = 200, body = Object)))]
#[get("")]
pub async fn get_info() -> HttpResponse {
    HttpResponse::Ok().json(json!({ "build": { "name": "place-service", "version": env!("CARGO_PKG_VERSION") } }))
}

/// Get Prometheus metrics
#[utoipa::path(
    operation_id = "prometheus",
    tag = "operation",
    security(("token" = [])),
    responses((status = 200, body = String, content_type = "application/openmetrics-text"))
)]
#[get("/prometheus")]
pub async fn get_metrics(services: Data<Services>, metrics: Data<Metrics>) -> ApiResult {
    // A database error must not fail this request: the request metrics matter most during a database outage.
    let dead_events = services.relay.as_ref().and_then(|relay| relay.publisher.get_dead_letter_queue());
    let save_queue = services.guide.as_ref().and_then(|guide| guide.saves.queue.as_deref());
    let (queues, dead_event_count, dead_save_count) = tokio::join!(
        tokio::time::timeout(PROBE_TIMEOUT, get_queue_sizes(&services)),
        count_dead_letters(dead_events),
        count_dead_letters(save_queue.map(|queue| queue.get_dead_letter_queue())),
    );
    let queues = queues.ok().and_then(Result::ok);
    let mut gauges = vec![("place_database_up", "Whether the database answers", u64::from(queues.is_some()))];
    gauges.extend(queues.into_iter().flatten());
    gauges.extend(dead_event_count.map(|count| ("place_events_dead", "Events in the dead-letter queue", count)));
    gauges.extend(dead_save_count.map(|count| ("place_saves_dead", "Saves in the dead-letter queue", count)));
    let metrics_text = metrics.render_metrics(&gauges).map_err(|error| ApiError::InternalError.log_cause(error))?;
    Ok(HttpResponse::Ok().content_type("application/openmetrics-text; version=1.0.0; charset=utf-8").body(metrics_text))
}

/// Returns the message count of `queue`, or `None` if it is not configured or the broker does not respond.
async fn count_dead_letters(queue: Option<&dyn DeadLetterProvider>) -> Option<u64> {
    tokio::time::timeout(PROBE_TIMEOUT, queue?.count_messages()).await.ok()?.ok().map(u64::from)
}

async fn get_queue_sizes(services: &Services) -> StoreResult<[(&'static str, &'static str, u64); 5]> {
    let (empty_page, backlog) = (PageRequest { number: 0, size: 0 }, services.outbox.get_backlog().await?);
    let unlocated_count = services.store.count_unlocated_records().await?.iter().map(|(_, count)| count).sum();
    Ok([
        ("place_events_waiting", "Events not yet published", backlog.waiting_count),
        ("place_events_stuck", "Events that the broker keeps refusing", backlog.stuck_count),
        (
            "place_review_pairs",
            "Pairs that wait for a curator",
            services.curation.list_review_pairs(ReviewPairFilter::All, empty_page).await?.total,
        ),
        (
            "place_pending_values",
            "Values that wait for a curator",
            services.curation.list_pending_values(empty_page).await?.total,
        ),
        ("place_unlocated_records", "Records that wait for a position", unlocated_count),
    ])
}
