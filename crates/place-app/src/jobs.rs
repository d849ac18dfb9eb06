//! The registry's background jobs, which every instance starts.

use std::time::Duration;

use chrono::NaiveTime;
use place_ports::{
    ConsoleSessionRepository, LeaseRepository, OutboxRepository, RateLimitRepository, RegistryRepository,
};

use crate::cleanup::delete_expired_rows;
use crate::geocode::GeocodingService;
use crate::import::ImportError;
use crate::schedule::{run_daily, run_periodically};
use crate::sync::{SyncReport, SyncService};
use crate::upgrade::upgrade_places;

pub const CLEANUP_INTERVAL: Duration = Duration::from_secs(3600);
const UPGRADE_RETRY_DELAY: Duration = Duration::from_secs(10);

/// Derives the places under the current rules, and retries until that succeeds.
pub async fn run_upgrade_job(store: &dyn RegistryRepository) {
    while let Err(error) = upgrade_places(store).await {
        tracing::warn!(%error, retry_in = ?UPGRADE_RETRY_DELAY, "deriving the places under the new rules failed");
        tokio::time::sleep(UPGRADE_RETRY_DELAY).await;
    }
}

/// Deletes the expired rows and the change log entries older than `retention`, once per [`CLEANUP_INTERVAL`].
pub async fn run_cleanup_job<S>(store: &S, retention: Duration)
where
    S: OutboxRepository + LeaseRepository + ConsoleSessionRepository + RateLimitRepository,
{
    let prune_rows = || async { store.prune_change_log(retention).await.and(delete_expired_rows(store).await) };
    run_periodically(store, CLEANUP_INTERVAL, "prune", prune_rows).await;
}

/// Geocodes the queued records once per `period`.
pub async fn run_geocoding_job(
    leases: &dyn LeaseRepository,
    store: &dyn RegistryRepository,
    geocoding: &GeocodingService,
    period: Duration,
) {
    run_periodically(leases, period, "geocode", || geocoding.geocode_queued_records(store, period)).await;
}

/// Syncs the source of `syncer` once a day, at `time` in KST.
pub async fn run_sync_job(leases: &dyn LeaseRepository, syncer: SyncService, time: NaiveTime) {
    let job = format!("sync {}", syncer.api.get_config().source);
    let run_sync = || async {
        let outcome = syncer.run_sync(false, |_, _| ()).await;
        match &outcome {
            Ok(report) => tracing::info!(job, report = serde_json::json!(report).to_string(), "a sync ended"),
            Err(error) => tracing::error!(job, %error, "a sync failed"),
        }
        is_done_for_today(&outcome)
    };
    run_daily(leases, &*syncer.clock, time, &job, run_sync).await;
}

/// Returns true if a retry on the same day cannot fetch more: the sync is complete, or the daily quota is spent.
fn is_done_for_today(outcome: &Result<SyncReport, ImportError>) -> bool {
    outcome.as_ref().is_ok_and(|report| report.complete || report.quota_spent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sync_is_done_for_today_only_if_complete_or_quota_is_spent() {
        let cases = [
            ("complete", Ok(SyncReport { complete: true, ..SyncReport::default() }), true),
            ("quota spent", Ok(SyncReport { quota_spent: true, ..SyncReport::default() }), true),
            ("incomplete", Ok(SyncReport { pages: 3, ..SyncReport::default() }), false),
            ("failed", Err(ImportError::TemporaryFile(std::io::Error::other("disk is full"))), false),
        ];
        for (case, outcome, expected) in cases {
            assert_eq!(is_done_for_today(&outcome), expected, "{case}");
        }
    }
}
