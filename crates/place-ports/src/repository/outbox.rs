use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{Event, Page, PageRequest, RetryEvent, StoreResult};

/// Tracks which change log entries are published, so that each event is delivered at least once.
#[async_trait]
pub trait OutboxRepository: Send + Sync {
    /// Registers a relay. From then on, change log entries are not pruned until they are published.
    async fn register_relay(&self) -> StoreResult<()>;

    /// Claims the next batch of events. Returns `None` if there are none, or if another instance is relaying.
    async fn claim_batch(&self, limit: usize) -> StoreResult<Option<Box<dyn OutboxBatch>>>;

    /// Returns a page of the stuck events, oldest first.
    async fn list_stuck_events(&self, page: PageRequest) -> StoreResult<Page<RetryEvent>>;

    /// Returns the retry event `id`, delivered or not, or `None` if it is unknown or pruned.
    async fn find_retry_event(&self, id: Uuid) -> StoreResult<Option<RetryEvent>>;

    /// Replaces the stored retry event that has the id of `event`, without taking the relay lock.
    async fn update_retry_event(&self, event: &RetryEvent) -> StoreResult<()>;

    /// Counts the unpublished events. An event is counted as waiting or as stuck, never as both.
    async fn get_backlog(&self) -> StoreResult<Backlog>;

    /// Deletes the change log entries that are older than `retention` and not awaiting publication. Returns their
    /// count.
    async fn prune_change_log(&self, retention: Duration) -> StoreResult<u64>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    pub waiting_count: u64,
    pub stuck_count: u64,
}

/// A batch of events under the exclusive relay lock. Dropping it without `commit` leaves every event unpublished.
#[async_trait]
pub trait OutboxBatch: Send {
    /// Returns the database's time at the claim, with which `retry_at` is compared.
    fn get_claim_time(&self) -> DateTime<Utc>;

    /// Returns the retry events that are due or that block one of the claimed events, oldest first.
    fn get_retry_events(&self) -> &[RetryEvent];

    /// Returns the events after the outbox cursor, in change log order.
    fn get_new_events(&self) -> &[Event];

    /// Advances the outbox cursor past all new events, and saves `retry_events`.
    async fn commit(&mut self, retry_events: &[RetryEvent]) -> StoreResult<()>;
}
