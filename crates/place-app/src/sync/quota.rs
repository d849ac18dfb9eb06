use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use place_ports::ApiError;

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new().with_min_delay(Duration::from_millis(400));

/// Counts the calls of one API operation against its quota. Retries a transient error up to three times.
pub struct QuotaTracker {
    call_count: AtomicU32,
    call_limit: u32,
    retry_count: AtomicU32,
}

impl QuotaTracker {
    pub fn new(call_count: u32, call_limit: Option<u32>) -> Self {
        Self { call_count: call_count.into(), call_limit: call_limit.unwrap_or(u32::MAX), retry_count: 0.into() }
    }

    pub async fn call_with_retries<T, F>(&self, call: impl Fn() -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let attempt = || {
            let is_allowed = self
                .call_count
                .try_update(Relaxed, Relaxed, |call_count| (call_count < self.call_limit).then_some(call_count + 1));
            let call = is_allowed.map(|_| call());
            async { call.map_err(|_| ApiError::QuotaExceeded)?.await }
        };
        let count_retry = |_: &ApiError, _| {
            self.retry_count.fetch_add(1, Relaxed);
        };
        attempt.retry(BACKOFF).when(|error| matches!(error, ApiError::Transient(_))).notify(count_retry).await
    }

    pub fn get_call_count(&self) -> u32 {
        self.call_count.load(Relaxed)
    }

    pub fn get_retry_count(&self) -> u32 {
        self.retry_count.load(Relaxed)
    }
}
