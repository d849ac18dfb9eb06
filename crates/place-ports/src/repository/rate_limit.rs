use std::time::Duration;

use async_trait::async_trait;

use crate::StoreResult;

pub const ATTEMPT_WINDOW: Duration = Duration::from_secs(300);

/// At most `limit` attempts per [`ATTEMPT_WINDOW`], across all instances.
#[derive(Debug)]
pub struct AttemptLimit {
    pub key: String,
    pub limit: i32,
}

/// Attempt counters that all instances share. Each counter is checked and incremented atomically.
#[async_trait]
pub trait RateLimitRepository: Send + Sync {
    /// Counts an attempt against each of `limits` in order, before the attempt is made. Returns false at the first
    /// exhausted limit; the limits before it keep the count.
    async fn try_acquire_attempt(&self, limits: &[AttemptLimit]) -> StoreResult<bool>;

    /// Removes a successful attempt from the counters of `limits`, so that only failures accumulate.
    async fn release_attempt(&self, limits: &[AttemptLimit]) -> StoreResult<()>;

    /// Deletes the counters whose window has ended.
    async fn delete_expired_counters(&self) -> StoreResult<()>;
}
