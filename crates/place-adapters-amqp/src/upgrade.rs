//! Adds dead-lettering to an event queue that release 0.1.0 declared without it.
//!
//! A queue's arguments are immutable, and policies cannot be set over AMQP. So the events are moved to a staging
//! queue, the event queue is deleted and declared again, and the events are moved back. One of the two queues is
//! always bound to the exchange, and a staging queue that exists means that an upgrade must be resumed.
//!
//! Deleting a queue cancels its consumers and drops their unacknowledged messages, so the upgrade waits until the
//! queue has no consumer.

use std::sync::Arc;
use std::time::Duration;

use place_ports::BrokerError;
use tokio::sync::Mutex;
use tokio::time::sleep;

use crate::queues::MOVE_BATCH_SIZE;
use crate::session::{AmqpSession, build_quorum_arguments};
use crate::work_queue::WorkQueue;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
const DRAIN_ATTEMPTS: usize = 10;

pub struct QueueUpgrade {
    pub exchange: String,
    pub queue: Arc<WorkQueue>,
    /// Held while events are moved, so that those which this instance publishes do not overtake them.
    pub publish_lock: Arc<Mutex<()>>,
}

impl QueueUpgrade {
    pub async fn run_until_complete(self) {
        while let Err(error) = self.upgrade_queue().await {
            tracing::warn!(queue = self.queue.name, cause = %error, "the event queue upgrade check will be retried");
            sleep(RETRY_INTERVAL).await;
        }
    }

    async fn upgrade_queue(&self) -> Result<(), BrokerError> {
        let session = self.queue.open_session().await?;
        while !self.try_upgrade(&session).await? {
            tracing::warn!(queue = self.queue.name, "the event queue gets dead-lettering once it has no consumer");
            sleep(POLL_INTERVAL).await;
            while self.has_consumers(&session).await? {
                sleep(POLL_INTERVAL).await;
            }
        }
        session.close_connection().await
    }

    /// Returns false if a consumer prevented the upgrade. After an error the caller must drop `link`, which releases
    /// the lock that excludes other instances.
    async fn try_upgrade(&self, session: &AmqpSession) -> Result<bool, BrokerError> {
        let name = self.queue.name.as_str();
        let (staging_queue, lock_queue) = (format!("{name}.upgrade"), format!("{name}.upgrade.lock"));
        let _publish_guard = self.publish_lock.lock().await;
        while !session.try_lock(&lock_queue).await? {
            sleep(POLL_INTERVAL).await;
        }

        let mut is_outdated = self.is_outdated(session).await?;
        if is_outdated && !self.has_consumers(session).await? {
            session.declare_unlimited_queue(&staging_queue).await?;
            if self.transfer_events(session, name, &staging_queue).await? {
                session.delete_queue(name).await?;
            }
        }
        if session.find_queue(&staging_queue).await?.is_some() {
            is_outdated = !self.queue.declare_queues(session).await?;
            if !self.transfer_events(session, &staging_queue, name).await? {
                return Err(BrokerError(format!("queue {staging_queue} still has messages or consumers")));
            }
            session.delete_queue(&staging_queue).await?;
            tracing::info!(queue = name, has_dead_lettering = !is_outdated, "the staged events were moved back");
        }
        session.delete_queue(&lock_queue).await?;
        Ok(!is_outdated)
    }

    /// Returns whether the queue has exactly the arguments of release 0.1.0. A queue with custom arguments is kept.
    async fn is_outdated(&self, session: &AmqpSession) -> Result<bool, BrokerError> {
        let name = self.queue.name.as_str();
        if session.find_queue(name).await?.is_none() || self.queue.declare_queues(session).await? {
            return Ok(false);
        }
        let is_outdated = session.declare_queue(name, build_quorum_arguments()).await?;
        if !is_outdated {
            tracing::warn!(queue = name, "the event queue was declared with custom arguments, which are kept");
        }
        Ok(is_outdated)
    }

    async fn has_consumers(&self, session: &AmqpSession) -> Result<bool, BrokerError> {
        Ok(session.find_queue(&self.queue.name).await?.is_some_and(|state| state.consumer_count() > 0))
    }

    /// Moves the messages and the binding of `source` to `target`. Returns whether `source` has neither messages nor
    /// consumers afterwards, and so can be deleted.
    async fn transfer_events(&self, session: &AmqpSession, source: &str, target: &str) -> Result<bool, BrokerError> {
        // The binding moves last, so that events from other instances are queued behind the backlog.
        while session.move_messages(source, target).await? >= u32::from(MOVE_BATCH_SIZE) {}
        session.declare_event_exchange(&self.exchange).await?;
        session.bind_events(target, &self.exchange).await?;
        session.unbind_events(source, &self.exchange).await?;
        for _ in 0..DRAIN_ATTEMPTS {
            session.move_messages(source, target).await?;
            // The broker counts the consumer of the move for a short time after its channel has closed.
            let state = session.find_queue(source).await?;
            if state.is_none_or(|state| state.message_count() == 0 && state.consumer_count() == 0) {
                return Ok(true);
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(false)
    }
}
