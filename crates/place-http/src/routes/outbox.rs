//! Handlers for events that the broker repeatedly rejects.

use actix_web::web::Data;
use actix_web::{get, post};
use chrono::NaiveDateTime;
use place_domain::convert_utc_to_kst;
use place_ports::{AGGREGATE_TYPE, EVENT_TYPE, PageRequest};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Services;
use crate::envelope::{EmptyBody, Envelope, Paged, build_success_response};
use crate::error::{ApiError, ApiResult};
use crate::input::{Paging, PathParameter};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct StuckEvent<'a> {
    id: Uuid,
    event_id: Uuid,
    topic: &'static str,
    aggregate_type: &'static str,
    aggregate_id: Uuid,
    #[schema(value_type = String)]
    created_at: NaiveDateTime,
    retry_count: u32,
    last_error: Option<&'a str>,
}

/// List stuck events
///
/// Returns events that the broker rejected ten times or more, oldest first. A broker outage does not add events here.
#[utoipa::path(
    operation_id = "stuck_events",
    tag = "events",
    security(("token" = [])),
    params(Paging),
    responses((status = 200, body = Envelope<Paged<StuckEvent>>))
)]
#[get("/places/outbox")]
pub async fn list_stuck_events(paging: Paging, services: Data<Services>) -> ApiResult {
    let page_request = PageRequest::from(paging);
    let page = services.outbox.list_stuck_events(page_request).await?;
    let events = page.items.iter().map(|retry_entry| StuckEvent {
        id: retry_entry.id,
        event_id: retry_entry.event.id,
        topic: EVENT_TYPE,
        aggregate_type: AGGREGATE_TYPE,
        aggregate_id: retry_entry.event.place.0,
        created_at: convert_utc_to_kst(retry_entry.event.occurred_at),
        retry_count: retry_entry.failure_count,
        last_error: retry_entry.last_error.as_deref(),
    });
    Ok(build_success_response(Paged::new(page_request, page.total, events)))
}

/// Republish a stuck event now
#[utoipa::path(
    tag = "events",
    security(("token" = [])),
    params(("outboxId" = Uuid, Path)),
    responses((status = 200, body = Envelope<EmptyBody>))
)]
#[post("/places/outbox/{outboxId}/retry")]
pub async fn retry_event(PathParameter(id): PathParameter<Uuid>, services: Data<Services>) -> ApiResult {
    republish_event(&services, id).await?;
    Ok(build_success_response(EmptyBody(())))
}

/// Republishes the stuck event `id`. Without a broker, succeeds only if the event is already delivered.
pub async fn republish_event(services: &Services, id: Uuid) -> ApiResult<()> {
    match &services.relay {
        Some(relay) => Ok(relay.retry_event(id).await?),
        None if services.outbox.find_retry_event(id).await?.ok_or(ApiError::OutboxNotFound)?.is_delivered => Ok(()),
        None => {
            Err(ApiError::OutboxRepublishFailed
                .log_cause(format!("cannot republish event {id}: no broker is configured")))
        }
    }
}
