//! Scheduled jobs. A lease ensures that only one instance runs each job.

use std::time::Duration;

use chrono::{NaiveDateTime, NaiveTime};
use place_domain::convert_utc_to_kst;
use place_ports::{ClockProvider, LeaseRepository, StoreResult};
use tokio::time::sleep;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A running job renews its lease. If its instance dies, another takes over after this long.
const LEASE_DURATION: Duration = Duration::from_secs(120);
const RETRY_DELAY: Duration = Duration::from_secs(1800);
const COMPLETED_LEASE_DURATION: Duration = Duration::from_secs(2 * 86_400);

/// Calls `run_job` once per `period`, on the instance that acquires the lease `job`.
pub async fn run_periodically<T, F>(leases: &dyn LeaseRepository, period: Duration, job: &str, run_job: impl Fn() -> F)
where
    F: Future<Output = StoreResult<T>>,
{
    loop {
        let outcome = match leases.try_acquire_lease(job, period).await {
            Ok(true) => run_job().await.map(drop),
            other => other.map(drop),
        };
        if let Err(error) = outcome {
            tracing::warn!(job, %error, "a scheduled job failed");
        }
        sleep(period).await;
    }
}

/// Calls `run_job` once a day, at `time` in KST or as soon after it as an instance is running. If `run_job` returns
/// false, it is retried after `RETRY_DELAY`.
pub async fn run_daily<F>(
    leases: &dyn LeaseRepository,
    clock: &dyn ClockProvider,
    time: NaiveTime,
    job: &str,
    run_job: impl Fn() -> F,
) where
    F: Future<Output = bool>,
{
    let mut trigger = DailyTrigger { time, last_attempt_minute: None };
    loop {
        let now = convert_utc_to_kst(clock.get_time());
        if trigger.try_start_attempt(now) {
            let name = format!("{job} {}", now.date());
            if let Err(error) = run_with_lease(leases, &name, &run_job).await {
                tracing::warn!(job, %error, "acquiring or renewing the lease of a scheduled job failed");
            }
        }
        sleep(POLL_INTERVAL).await;
    }
}

/// Decides when an instance tries to acquire the lease of a daily job.
struct DailyTrigger {
    time: NaiveTime,
    last_attempt_minute: Option<i64>,
}

impl DailyTrigger {
    /// Returns true once per minute, from `self.time` to the end of the day of `now`.
    fn try_start_attempt(&mut self, now: NaiveDateTime) -> bool {
        let minute = now.and_utc().timestamp() / 60;
        now.time() >= self.time && self.last_attempt_minute.replace(minute) != Some(minute)
    }
}

async fn run_with_lease<F>(leases: &dyn LeaseRepository, name: &str, run_job: impl Fn() -> F) -> StoreResult<()>
where
    F: Future<Output = bool>,
{
    if !leases.try_acquire_lease(name, LEASE_DURATION).await? {
        return Ok(());
    }
    let renew_lease = async {
        loop {
            sleep(LEASE_DURATION / 4).await;
            // A database error also affects the job, which reports it.
            drop(leases.renew_lease(name, LEASE_DURATION).await);
        }
    };
    let is_done = tokio::select! { is_done = run_job() => is_done, never = renew_lease => never };
    leases.renew_lease(name, if is_done { COMPLETED_LEASE_DURATION } else { RETRY_DELAY }).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn daily_trigger_fires_once_per_minute_from_its_time_until_midnight() {
        let mut trigger = DailyTrigger { time: "03:00:00".parse().unwrap(), last_attempt_minute: None };
        let steps = [
            ("2026-01-01T02:59:59", false),
            ("2026-01-01T03:00:00", true),
            ("2026-01-01T03:00:59", false),
            ("2026-01-01T03:01:00", true),
            ("2026-01-01T23:59:59", true),
            ("2026-01-02T00:00:00", false),
            ("2026-01-02T23:59:59", true),
        ];
        for (now, expected) in steps {
            assert_eq!(trigger.try_start_attempt(now.parse().unwrap()), expected, "{now}");
        }
    }
}
