use async_trait::async_trait;
use chrono::{DateTime, Utc};
use place_domain::PlaceId;
use place_ports::StoreResult;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::members::MemberId;

/// The message on the queue.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SaveMessage {
    /// The idempotency key, which distinguishes a redelivery from a second save.
    pub save_id: Uuid,
    pub room_ids: Vec<Uuid>,
    pub place_ids: Vec<PlaceId>,
    pub created_by: MemberId,
    pub url: Option<String>,
    pub enqueued_at: DateTime<Utc>,
}

/// Stores the pins and notifications of saves.
#[async_trait]
pub trait SaveRepository: Send + Sync {
    /// Applies `save` in one transaction, at most once per `save_id`. Pins each place in each room that `created_by` is
    /// still in, and notifies that member once per place that one of those rooms already had.
    async fn apply_save(&self, save: &SaveMessage, now: DateTime<Utc>) -> StoreResult<()>;
}
