//! A quorum queue and its dead-letter queue.

use async_trait::async_trait;
use lapin::options::BasicGetOptions;
use lapin::types::AMQPValue;
use place_ports::{BrokerError, DeadLetterProvider};

use crate::queues::{DEFAULT_EXCHANGE, build_queue_arguments};
use crate::session::{AmqpSession, ConnectionManager, Message, await_with_timeout};

const MAX_LISTED_MESSAGES: u32 = 100;

pub struct WorkQueue {
    pub name: String,
    dead_letter_name: String,
    delivery_limit: i32,
    connection_manager: ConnectionManager,
}

impl WorkQueue {
    /// A message that is rejected, or redelivered more than `delivery_limit` times, goes to `{name}.dead`.
    pub fn new(url: &str, name: &str, delivery_limit: i32) -> Result<Self, BrokerError> {
        let dead_letter_name = format!("{name}.dead");
        Ok(Self {
            name: name.to_owned(),
            dead_letter_name,
            delivery_limit,
            connection_manager: ConnectionManager::new(url)?,
        })
    }

    pub async fn open_session(&self) -> Result<AmqpSession, BrokerError> {
        self.connection_manager.open_dedicated_session().await
    }

    /// Declares both queues. Returns false if the work queue exists with other arguments.
    pub async fn declare_queues(&self, session: &AmqpSession) -> Result<bool, BrokerError> {
        // Listing a dead-lettered message counts as a delivery, so this queue has no delivery limit.
        session.declare_unlimited_queue(&self.dead_letter_name).await?;
        let mut arguments = build_queue_arguments(self.delivery_limit);
        for (key, value) in [
            ("x-dead-letter-exchange", DEFAULT_EXCHANGE),
            ("x-dead-letter-routing-key", self.dead_letter_name.as_str()),
            ("x-dead-letter-strategy", "at-least-once"),
            ("x-overflow", "reject-publish"),
        ] {
            arguments.insert(key.into(), AMQPValue::LongString(value.into()));
        }
        session.declare_queue(&self.name, arguments).await
    }
}

#[async_trait]
impl DeadLetterProvider for WorkQueue {
    async fn count_messages(&self) -> Result<u32, BrokerError> {
        let session = self.open_session().await?;
        let message_count = session.count_ready_messages(&self.dead_letter_name).await?;
        session.close_connection().await.map(|()| message_count)
    }

    async fn list_messages(&self) -> Result<(u32, Vec<String>), BrokerError> {
        let session = self.open_session().await?;
        let message_count = session.count_ready_messages(&self.dead_letter_name).await?;
        let mut bodies = Vec::new();
        for _ in 0..message_count.min(MAX_LISTED_MESSAGES) {
            let request = session.channel.basic_get(self.dead_letter_name.as_str().into(), BasicGetOptions::default());
            let Some(message) = await_with_timeout(request).await? else { break };
            bodies.push(Message::from(&message.delivery).json);
        }
        // This requeues the messages.
        session.close_connection().await?;
        Ok((message_count, bodies))
    }

    async fn replay_messages(&self) -> Result<u32, BrokerError> {
        let session = self.open_session().await?;
        let replayed_count = session.move_messages(&self.dead_letter_name, &self.name).await?;
        session.close_connection().await.map(|()| replayed_count)
    }
}
