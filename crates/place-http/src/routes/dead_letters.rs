//! Handlers for the event dead-letter queue, and helpers shared with the save dead-letter queue.

use actix_web::web::Data;
use actix_web::{get, post};
use place_ports::{BrokerError, DeadLetterProvider};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::Services;
use crate::envelope::{Envelope, build_success_response};
use crate::error::ApiResult;

#[derive(Serialize, ToSchema)]
struct DeadEvents {
    count: u32,
    /// The first hundred messages.
    events: Vec<serde_json::Value>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Replayed)]
pub struct ReplayResult {
    replayed: u32,
}

/// Returns the message count of `queue` and its first messages. A body that is not JSON is returned as a string.
pub async fn list_messages(queue: &dyn DeadLetterProvider) -> ApiResult<(u32, Vec<Value>)> {
    let (message_count, bodies) = queue.list_messages().await?;
    let messages = bodies.into_iter().map(|body| serde_json::from_str(&body).unwrap_or(Value::String(body)));
    Ok((message_count, messages.collect()))
}

pub async fn replay_messages(queue: &dyn DeadLetterProvider) -> ApiResult {
    Ok(build_success_response(ReplayResult { replayed: queue.replay_messages().await? }))
}

fn get_dead_event_queue(services: &Services) -> Result<&dyn DeadLetterProvider, BrokerError> {
    let queue = services.relay.as_ref().and_then(|relay| relay.publisher.get_dead_letter_queue());
    queue.ok_or_else(|| BrokerError("AMQP_URL is not set, or events.declare_queue is false".to_owned()))
}

/// List the events that a consumer rejected, or failed to acknowledge in 21 deliveries
#[utoipa::path(tag = "events", security(("token" = [])), responses((status = 200, body = Envelope<DeadEvents>)))]
#[get("/events/dead")]
pub async fn list_dead_events(services: Data<Services>) -> ApiResult {
    let (count, events) = list_messages(get_dead_event_queue(&services)?).await?;
    Ok(build_success_response(DeadEvents { count, events }))
}

/// Move the dead events back to the event queue
#[utoipa::path(tag = "events", security(("token" = [])), responses((status = 200, body = Envelope<ReplayResult>)))]
#[post("/events/dead/replay")]
pub async fn replay_dead_events(services: Data<Services>) -> ApiResult {
    replay_messages(get_dead_event_queue(&services)?).await
}
