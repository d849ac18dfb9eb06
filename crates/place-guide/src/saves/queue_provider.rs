use async_trait::async_trait;
use place_ports::{BrokerError, DeadLetterProvider};
use uuid::Uuid;

/// What the queue does with a message after it is handled.
pub enum Disposition {
    Acknowledge,
    /// Redeliver the message, without counting towards any limit.
    Postpone,
    DeadLetter,
}

/// The callback to which [`SaveQueueProvider::consume_messages`] passes each message.
#[async_trait]
pub trait SaveHandler: Send + Sync {
    /// Handles `message`, which may be malformed or a redelivery.
    async fn handle_message(&self, message: &[u8]) -> Disposition;
}

/// The durable queue of saves. It delivers each message at least once.
#[async_trait]
pub trait SaveQueueProvider: Send + Sync {
    /// Returns once the broker has stored the message.
    async fn enqueue_message(&self, id: Uuid, message: String) -> Result<(), BrokerError>;

    /// Passes messages to `handler` until the connection fails. Each is acknowledged only after it is handled.
    async fn consume_messages(&self, handler: &dyn SaveHandler) -> Result<(), BrokerError>;

    /// Returns the queue of the messages that were dead-lettered.
    fn get_dead_letter_queue(&self) -> &dyn DeadLetterProvider;
}
