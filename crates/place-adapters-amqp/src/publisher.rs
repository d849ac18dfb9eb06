use std::sync::Arc;

use async_trait::async_trait;
use lapin::ExchangeKind;
use lapin::options::ExchangeDeclareOptions;
use lapin::types::FieldTable;
use place_ports::{BrokerError, DeadLetterProvider, EVENT_TYPE, Event, EventBrokerProvider, PublishOutcome};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::event_body::serialize_event;
use crate::session::{AmqpSession, ConnectionManager, Message, await_with_timeout};
use crate::upgrade::QueueUpgrade;
use crate::work_queue::WorkQueue;

/// The default of RabbitMQ 4. It is part of the queue's arguments, so a change needs a queue upgrade.
const DELIVERY_LIMIT: i32 = 20;

pub struct Topology {
    pub exchange: String,
    /// A quorum queue to declare and bind, or `None` if consumers declare their own queues.
    pub queue: Option<String>,
}

pub struct EventPublisher {
    connection_manager: ConnectionManager,
    exchange: String,
    queue: Option<Arc<WorkQueue>>,
    /// Serializes `publish` calls, because returned messages can be attributed only within one call.
    publish_lock: Arc<Mutex<()>>,
    /// Aborted when the publisher is dropped.
    _upgrade_task: JoinSet<()>,
}

impl EventPublisher {
    /// Starts the upgrade of an existing queue in the background, so it needs a Tokio runtime.
    pub fn new(url: &str, Topology { exchange, queue }: Topology) -> Result<Self, BrokerError> {
        let (connection_manager, publish_lock) = (ConnectionManager::new(url)?, Arc::new(Mutex::new(())));
        let queue = queue.map(|name| WorkQueue::new(url, &name, DELIVERY_LIMIT)).transpose()?.map(Arc::new);
        let mut upgrade_task = JoinSet::new();
        if let Some(queue) = queue.clone() {
            let upgrade = QueueUpgrade { exchange: exchange.clone(), queue, publish_lock: publish_lock.clone() };
            upgrade_task.spawn(upgrade.run_until_complete());
        }
        Ok(Self { connection_manager, exchange, queue, publish_lock, _upgrade_task: upgrade_task })
    }

    async fn get_session(&self) -> Result<Arc<AmqpSession>, BrokerError> {
        self.connection_manager.get_shared_session(|session| async move { self.declare_topology(&session).await }).await
    }

    async fn declare_topology(&self, session: &AmqpSession) -> Result<(), BrokerError> {
        session.declare_event_exchange(&self.exchange).await?;
        let Some(queue) = &self.queue else { return Ok(()) };
        // A queue with other arguments receives events too, until it is upgraded.
        queue.declare_queues(session).await?;
        session.bind_events(&queue.name, &self.exchange).await
    }
}

#[async_trait]
impl EventBrokerProvider for EventPublisher {
    async fn publish_events(&self, events: &[Event]) -> Result<Vec<PublishOutcome>, BrokerError> {
        let _publish_guard = self.publish_lock.lock().await;
        let messages: Vec<_> =
            events.iter().map(|event| Message { id: event.id.to_string(), json: serialize_event(event) }).collect();
        let session = self.get_session().await?;
        let result = session.publish_messages(&self.exchange, EVENT_TYPE, &messages).await;
        match &result {
            Ok(outcomes) if outcomes.iter().all(|outcome| *outcome == PublishOutcome::Accepted) => {}
            // The event queue may have been deleted, so declare it again.
            Ok(_) if self.declare_topology(&session).await.is_ok() => {}
            _ => self.connection_manager.close_connection().await,
        }
        result
    }

    async fn check_connection(&self) -> Result<(), BrokerError> {
        let session = self.get_session().await?;
        let passive = ExchangeDeclareOptions { passive: true, ..ExchangeDeclareOptions::default() };
        let exchange = self.exchange.as_str().into();
        await_with_timeout(session.channel.exchange_declare(
            exchange,
            ExchangeKind::Topic,
            passive,
            FieldTable::default(),
        ))
        .await
    }

    fn get_dead_letter_queue(&self) -> Option<&dyn DeadLetterProvider> {
        self.queue.as_deref().map(|queue| queue as &dyn DeadLetterProvider)
    }
}
