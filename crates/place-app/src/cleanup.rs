//! Removes the expired state that instances share.

use place_ports::{ConsoleSessionRepository, LeaseRepository, RateLimitRepository, StoreResult};

/// Deletes expired leases, console sessions and rate limit counters. Stops at the first error.
pub async fn delete_expired_rows<S>(store: &S) -> StoreResult<()>
where
    S: LeaseRepository + ConsoleSessionRepository + RateLimitRepository,
{
    store.delete_expired_leases().await?;
    store.delete_expired_sessions().await?;
    store.delete_expired_counters().await
}
