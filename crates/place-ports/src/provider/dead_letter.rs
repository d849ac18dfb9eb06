use async_trait::async_trait;

use crate::BrokerError;

/// A queue of the messages that a consumer rejected, or that exceeded their queue's delivery limit.
#[async_trait]
pub trait DeadLetterProvider: Send + Sync {
    /// Returns the number of messages that are ready for delivery, without consuming any.
    async fn count_messages(&self) -> Result<u32, BrokerError>;

    /// Returns the message count and the bodies of the first 100 messages, which stay in the queue.
    async fn list_messages(&self) -> Result<(u32, Vec<String>), BrokerError>;

    /// Moves the messages back to the queue that they came from, and returns their count.
    async fn replay_messages(&self) -> Result<u32, BrokerError>;
}
