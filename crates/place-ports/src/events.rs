//! The events that announce the change log to consumers.

use chrono::{DateTime, Utc};
use place_domain::PlaceId;
use uuid::Uuid;

pub const EVENT_TYPE: &str = "place.updated";
pub const AGGREGATE_TYPE: &str = "Place";

/// After this many broker rejections, an event is listed as stuck and stops blocking later events of its place.
pub const MAX_PUBLISH_ATTEMPTS: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// Unchanged across retries.
    pub id: Uuid,
    pub place: PlaceId,
    pub occurred_at: DateTime<Utc>,
}

/// An event that the broker rejected, or that is blocked by an earlier rejected event.
#[derive(Clone, Debug)]
pub struct RetryEvent {
    pub id: Uuid,
    pub event: Event,
    pub failure_count: u32,
    pub last_error: Option<String>,
    pub retry_at: DateTime<Utc>,
    pub is_delivered: bool,
}

impl RetryEvent {
    pub fn new(event: Event, now: DateTime<Utc>) -> Self {
        Self { id: event.id, event, failure_count: 0, last_error: None, retry_at: now, is_delivered: false }
    }
}
