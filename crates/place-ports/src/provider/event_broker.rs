use async_trait::async_trait;

use crate::{BrokerError, DeadLetterProvider, Event};

/// The broker's response to one published message.
#[derive(Clone, Debug, PartialEq)]
pub enum PublishOutcome {
    /// A queue has stored the message.
    Accepted,
    /// No queue has stored the message. Holds the cause.
    Rejected(String),
}

/// The message broker to which events are published.
#[async_trait]
pub trait EventBrokerProvider: Send + Sync {
    /// Publishes `events`, and returns one outcome per event in the same order. After an error, any of them may have
    /// been delivered.
    async fn publish_events(&self, events: &[Event]) -> Result<Vec<PublishOutcome>, BrokerError>;

    /// Succeeds only if the broker responds and has the event exchange.
    async fn check_connection(&self) -> Result<(), BrokerError>;

    /// Returns the dead letters of the event queue, or `None` if consumers declare their own queues.
    fn get_dead_letter_queue(&self) -> Option<&dyn DeadLetterProvider>;
}
