//! Publishes the change log: at least once, and in order per place.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use chrono::{DateTime, TimeDelta, Utc};
use place_domain::PlaceId;
use place_ports::{
    BrokerError, Event, EventBrokerProvider, MAX_PUBLISH_ATTEMPTS, OutboxRepository, PublishOutcome, RetryEvent,
    StoreError,
};
use rustc_hash::FxHashSet;
use uuid::Uuid;

const BATCH_SIZE: usize = 10_000;
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const BATCH_BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(POLL_INTERVAL).with_max_delay(Duration::from_secs(10)).without_max_times();
/// Retry interval after `MAX_PUBLISH_ATTEMPTS` rejections, so that delivery resumes once the broker is repaired.
const EXHAUSTED_RETRY_INTERVAL: TimeDelta = TimeDelta::minutes(10);

#[derive(Debug, thiserror::Error)]
pub enum RelayError {
    #[error("no outbox retry event has the requested id")]
    NotFound,
    #[error("the broker rejected the event: {0}")]
    Rejected(String),
    #[error(transparent)]
    Broker(#[from] BrokerError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Relay {
    pub outbox: Arc<dyn OutboxRepository>,
    pub publisher: Arc<dyn EventBrokerProvider>,
    /// Delay after the broker first rejects an event. It doubles with each further rejection.
    pub initial_retry_delay: Duration,
}

impl Relay {
    /// Publishes events until cancelled. Any number of instances may run this; only one holds the outbox at a time.
    pub async fn run_forever(&self) {
        loop {
            let attempt = || self.relay_batch();
            if matches!(attempt.retry(BATCH_BACKOFF).notify(log_batch_failure).await, Ok(0)) {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        }
    }

    /// Publishes one outbox batch and returns its event count. A `BrokerError` commits nothing and increments no
    /// event's `failure_count`.
    pub async fn relay_batch(&self) -> Result<usize, RelayError> {
        let Some(mut outbox_batch) = self.outbox.claim_batch(BATCH_SIZE).await? else { return Ok(0) };
        let now = outbox_batch.get_claim_time();
        let new_events = outbox_batch.get_new_events().iter().map(|event| (RetryEvent::new(*event, now), true));
        let mut queue: Vec<(RetryEvent, bool)> = outbox_batch
            .get_retry_events()
            .iter()
            .map(|retry_event| (retry_event.clone(), false))
            .chain(new_events)
            .collect();
        let (mut blocked_place_ids, mut events_to_save, mut sent_count) =
            (FxHashSet::<PlaceId>::default(), Vec::new(), 0);
        // `batch_events` has at most one event per place, so a rejection is known before that place's next event is
        // published.
        while !queue.is_empty() {
            let (mut batch_events, mut deferred_events, mut batch_place_ids) =
                (Vec::new(), Vec::new(), FxHashSet::default());
            for (retry_event, is_new) in queue {
                let place = retry_event.event.place;
                if batch_place_ids.contains(&place) {
                    deferred_events.push((retry_event, is_new));
                } else if blocked_place_ids.contains(&place) || retry_event.retry_at > now {
                    blocked_place_ids.insert(place);
                    events_to_save.extend(is_new.then_some(retry_event));
                } else {
                    batch_place_ids.insert(place);
                    batch_events.push((retry_event, is_new));
                }
            }
            let events: Vec<Event> = batch_events.iter().map(|(retry_event, _)| retry_event.event).collect();
            let outcomes = if events.is_empty() { Vec::new() } else { self.publisher.publish_events(&events).await? };
            sent_count += events.len();
            for ((mut retry_event, is_new), outcome) in batch_events.into_iter().zip(outcomes) {
                self.record_attempt(&mut retry_event, &outcome, now);
                if !retry_event.is_delivered && retry_event.failure_count < MAX_PUBLISH_ATTEMPTS {
                    blocked_place_ids.insert(retry_event.event.place);
                }
                events_to_save.extend((!is_new || !retry_event.is_delivered).then_some(retry_event));
            }
            queue = deferred_events;
        }
        outbox_batch.commit(&events_to_save).await?;
        Ok(sent_count.max(outbox_batch.get_new_events().len()))
    }

    /// Publishes the retry event `id` immediately, unless it is already delivered.
    pub async fn retry_event(&self, id: Uuid) -> Result<(), RelayError> {
        let mut retry_event = self.outbox.find_retry_event(id).await?.ok_or(RelayError::NotFound)?;
        if retry_event.is_delivered {
            return Ok(());
        }
        let outcome = match self.publisher.publish_events(&[retry_event.event]).await {
            Ok(mut outcomes) => outcomes.pop().unwrap_or(PublishOutcome::Accepted),
            Err(error) => PublishOutcome::Rejected(error.to_string()),
        };
        self.record_attempt(&mut retry_event, &outcome, Utc::now());
        self.outbox.update_retry_event(&retry_event).await?;
        match outcome {
            PublishOutcome::Accepted => Ok(()),
            PublishOutcome::Rejected(cause) => Err(RelayError::Rejected(cause)),
        }
    }

    fn record_attempt(&self, retry_event: &mut RetryEvent, outcome: &PublishOutcome, now: DateTime<Utc>) {
        retry_event.is_delivered = *outcome == PublishOutcome::Accepted;
        if let PublishOutcome::Rejected(cause) = outcome {
            retry_event.last_error = Some(cause.clone());
            retry_event.failure_count += 1;
            retry_event.retry_at = now + self.compute_retry_delay(retry_event.failure_count);
        }
    }

    /// Returns the delay after an event's latest rejection. `failure_count` is at least 1.
    fn compute_retry_delay(&self, failure_count: u32) -> TimeDelta {
        let backoff = ExponentialBuilder::new().with_min_delay(self.initial_retry_delay).without_max_delay();
        let delay = backoff.with_max_times(MAX_PUBLISH_ATTEMPTS as usize - 1).build().nth(failure_count as usize - 1);
        delay.and_then(|delay| TimeDelta::from_std(delay).ok()).unwrap_or(EXHAUSTED_RETRY_INTERVAL)
    }
}

fn log_batch_failure(error: &RelayError, retry_delay: Duration) {
    tracing::warn!(%error, retry_in = ?retry_delay, "publishing the outbox batch failed");
}
