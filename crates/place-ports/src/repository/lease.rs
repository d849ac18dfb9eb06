use std::time::Duration;

use async_trait::async_trait;

use crate::StoreResult;

/// Leases that let one instance at a time run a job. They expire by one clock that all instances share.
#[async_trait]
pub trait LeaseRepository: Send + Sync {
    /// Acquires the lease on `job`, and returns true for one caller per `period`. The lease expires by itself, so a
    /// crashed holder does not block the job.
    async fn try_acquire_lease(&self, job: &str, period: Duration) -> StoreResult<bool>;

    /// Sets the lease on `job` to expire `period` from now, whichever instance holds it.
    async fn renew_lease(&self, job: &str, period: Duration) -> StoreResult<()>;

    /// Deletes the expired leases, which no longer block their jobs.
    async fn delete_expired_leases(&self) -> StoreResult<()>;
}
