//! The queue of saves.

use async_trait::async_trait;
use futures_util::TryStreamExt;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions, BasicRejectOptions};
use lapin::types::FieldTable;
use place_guide::saves::{Disposition, MAX_SAVE_ATTEMPTS, SaveHandler, SaveQueueProvider};
use place_ports::{BrokerError, DeadLetterProvider};
use uuid::Uuid;

use crate::session::{AmqpSession, ConnectionManager, Message, await_with_timeout};
use crate::work_queue::WorkQueue;

/// Maximum number of unacknowledged deliveries. A save that waits for a retry counts as one and blocks no other.
const PREFETCH_COUNT: u16 = 64;

pub struct SaveBroker {
    connection_manager: ConnectionManager,
    queue: WorkQueue,
}

impl SaveBroker {
    pub fn new(url: &str, queue: &str) -> Result<Self, BrokerError> {
        Ok(Self {
            connection_manager: ConnectionManager::new(url)?,
            queue: WorkQueue::new(url, queue, MAX_SAVE_ATTEMPTS as i32)?,
        })
    }

    async fn declare_queues(&self, session: &AmqpSession) -> Result<(), BrokerError> {
        if self.queue.declare_queues(session).await? {
            Ok(())
        } else {
            Err(BrokerError(format!("queue {} exists with other arguments", self.queue.name)))
        }
    }

    async fn publish_message(&self, message: Message) -> Result<(), BrokerError> {
        let session = self
            .connection_manager
            .get_shared_session(|session| async move { self.declare_queues(&session).await })
            .await?;
        let result = session.publish_to_queue(&self.queue.name, &[message]).await;
        if result.is_err() {
            self.connection_manager.close_connection().await;
        }
        result
    }

    async fn settle_delivery(&self, delivery: Delivery, handler: &dyn SaveHandler) -> Result<(), BrokerError> {
        loop {
            let is_settled = match handler.handle_message(&delivery.data).await {
                Disposition::Acknowledge => true,
                // A copy starts with a delivery count of 0. Requeueing the delivery, or holding it past the broker's
                // acknowledgement timeout, would count towards the delivery limit.
                Disposition::Postpone => self.publish_message(Message::from(&delivery)).await.is_ok(),
                Disposition::DeadLetter => {
                    return await_with_timeout(delivery.reject(BasicRejectOptions { requeue: false })).await.map(drop);
                }
            };
            if is_settled {
                return await_with_timeout(delivery.ack(BasicAckOptions::default())).await.map(drop);
            }
        }
    }
}

#[async_trait]
impl SaveQueueProvider for SaveBroker {
    async fn enqueue_message(&self, id: Uuid, json: String) -> Result<(), BrokerError> {
        self.publish_message(Message { id: id.to_string(), json }).await
    }

    async fn consume_messages(&self, handler: &dyn SaveHandler) -> Result<(), BrokerError> {
        // Use a dedicated connection, because a memory alarm blocks the publishing connection.
        let session = self.connection_manager.open_dedicated_session().await?;
        self.declare_queues(&session).await?;
        await_with_timeout(session.channel.basic_qos(PREFETCH_COUNT, BasicQosOptions::default())).await?;
        let (queue, options) = (self.queue.name.as_str().into(), BasicConsumeOptions::default());
        let deliveries =
            await_with_timeout(session.channel.basic_consume(queue, "".into(), options, FieldTable::default())).await?;
        let settle = |delivery: Delivery| self.settle_delivery(delivery, handler);
        deliveries.map_err(|error| BrokerError(error.to_string())).try_for_each_concurrent(None, settle).await
    }

    fn get_dead_letter_queue(&self) -> &dyn DeadLetterProvider {
        &self.queue
    }
}
