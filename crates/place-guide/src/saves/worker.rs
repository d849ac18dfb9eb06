//! Applies the queued saves.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use place_ports::{ClockProvider, StoreError};
use tokio::sync::Semaphore;

use super::{Disposition, SaveHandler, SaveMessage, SaveQueueProvider, SaveRepository};

pub const MAX_SAVE_ATTEMPTS: usize = 10;
const MAX_CONCURRENT_SAVES: usize = 2;
const RECONNECT_DELAY: Duration = Duration::from_secs(1);

pub struct SaveWorker {
    store: Arc<dyn SaveRepository>,
    clock: Arc<dyn ClockProvider>,
    backoff: ExponentialBuilder,
    outage_retry_interval: Duration,
    save_permits: Semaphore,
}

impl SaveWorker {
    /// Creates a worker whose retry delay doubles from `first_retry_delay` up to 30 times that value. While the
    /// database is unavailable, the delay stays at `first_retry_delay` and the number of attempts is unlimited.
    pub fn new(store: Arc<dyn SaveRepository>, clock: Arc<dyn ClockProvider>, first_retry_delay: Duration) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(first_retry_delay)
            .with_max_delay(first_retry_delay * 30)
            .with_max_times(MAX_SAVE_ATTEMPTS - 1);
        Self {
            store,
            clock,
            backoff,
            outage_retry_interval: first_retry_delay,
            save_permits: Semaphore::new(MAX_CONCURRENT_SAVES),
        }
    }

    pub async fn run_consumer(&self, queue: &dyn SaveQueueProvider) {
        loop {
            if let Err(error) = queue.consume_messages(self).await {
                tracing::warn!(cause = %error, "consuming the save queue failed; reconnecting");
            }
            tokio::time::sleep(RECONNECT_DELAY).await;
        }
    }
}

#[async_trait]
impl SaveHandler for SaveWorker {
    async fn handle_message(&self, message: &[u8]) -> Disposition {
        let Ok(save) = serde_json::from_slice::<SaveMessage>(message) else {
            tracing::warn!("discarding a malformed save message");
            return Disposition::Acknowledge;
        };
        let attempt = || async {
            let _permit = self.save_permits.acquire().await;
            self.store.apply_save(&save, self.clock.get_time()).await
        };
        let outcome =
            attempt.retry(self.backoff).when(|error: &StoreError| matches!(error, StoreError::Failed(_))).await;
        match outcome {
            Ok(()) => Disposition::Acknowledge,
            Err(error @ StoreError::Unavailable(_)) => {
                tracing::warn!(save = %save.save_id, %error, "a save is postponed");
                tokio::time::sleep(self.outage_retry_interval).await;
                Disposition::Postpone
            }
            Err(error) => {
                tracing::error!(save = %save.save_id, %error, "a save failed on every attempt; dead-lettering it");
                Disposition::DeadLetter
            }
        }
    }
}
