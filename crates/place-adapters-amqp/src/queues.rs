//! Operations on exchanges and queues.

use std::time::Duration;

use futures_util::StreamExt;
use lapin::options::{
    BasicAckOptions, BasicConsumeOptions, BasicQosOptions, ExchangeDeclareOptions, QueueBindOptions,
    QueueDeclareOptions, QueueDeleteOptions,
};
use lapin::protocol::AMQPSoftError;
use lapin::types::{AMQPValue, FieldTable};
use lapin::{ErrorKind, ExchangeKind, Queue};
use place_ports::{BrokerError, EVENT_TYPE, PublishOutcome};

use crate::session::{AmqpSession, Message, await_with_timeout, build_quorum_arguments};

/// Routes a message to the queue that its routing key names.
pub const DEFAULT_EXCHANGE: &str = "";
pub const MOVE_BATCH_SIZE: u16 = 1000;
/// Ends a move when another consumer has taken some of the counted messages.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns the arguments of a quorum queue with `delivery_limit`.
pub fn build_queue_arguments(delivery_limit: i32) -> FieldTable {
    let mut arguments = build_quorum_arguments();
    arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(delivery_limit));
    arguments
}

impl AmqpSession {
    pub async fn declare_event_exchange(&self, exchange: &str) -> Result<(), BrokerError> {
        let options = ExchangeDeclareOptions { durable: true, ..ExchangeDeclareOptions::default() };
        await_with_timeout(self.channel.exchange_declare(
            exchange.into(),
            ExchangeKind::Topic,
            options,
            FieldTable::default(),
        ))
        .await
    }

    pub async fn bind_events(&self, queue: &str, exchange: &str) -> Result<(), BrokerError> {
        let (options, arguments) = (QueueBindOptions::default(), FieldTable::default());
        await_with_timeout(self.channel.queue_bind(
            queue.into(),
            exchange.into(),
            EVENT_TYPE.into(),
            options,
            arguments,
        ))
        .await
    }

    pub async fn unbind_events(&self, queue: &str, exchange: &str) -> Result<(), BrokerError> {
        await_with_timeout(self.channel.queue_unbind(
            queue.into(),
            exchange.into(),
            EVENT_TYPE.into(),
            FieldTable::default(),
        ))
        .await
    }

    /// Declares a quorum queue that keeps a message however often it is delivered. RabbitMQ 4 drops a message after
    /// 20 redeliveries by default.
    pub async fn declare_unlimited_queue(&self, queue: &str) -> Result<(), BrokerError> {
        let arguments = build_queue_arguments(i32::MAX);
        await_with_timeout(self.channel.queue_declare(queue.into(), QueueDeclareOptions::durable(), arguments))
            .await
            .map(drop)
    }

    /// Declares a durable queue. Returns false if `queue` exists with other arguments.
    pub async fn declare_queue(&self, queue: &str, arguments: FieldTable) -> Result<bool, BrokerError> {
        let options = QueueDeclareOptions::durable();
        Ok(self.try_declare_queue(queue, options, arguments, AMQPSoftError::PRECONDITIONFAILED).await?.is_some())
    }

    /// Declares an exclusive queue as a lock, which lasts until it is deleted or this connection ends. Returns false
    /// if another connection holds it.
    pub async fn try_lock(&self, queue: &str) -> Result<bool, BrokerError> {
        // The default queue type of the virtual host can be one that cannot be exclusive.
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString("classic".into()));
        let options = QueueDeclareOptions::exclusive();
        Ok(self.try_declare_queue(queue, options, arguments, AMQPSoftError::RESOURCELOCKED).await?.is_some())
    }

    /// Returns the state of `queue`, if it exists. The consumer count includes each channel that holds an
    /// unacknowledged message, and the message count excludes such messages.
    pub async fn find_queue(&self, queue: &str) -> Result<Option<Queue>, BrokerError> {
        let options = QueueDeclareOptions::default().passive();
        self.try_declare_queue(queue, options, FieldTable::default(), AMQPSoftError::NOTFOUND).await
    }

    pub async fn count_ready_messages(&self, queue: &str) -> Result<u32, BrokerError> {
        Ok(self.find_queue(queue).await?.map_or(0, |state| state.message_count()))
    }

    pub async fn delete_queue(&self, queue: &str) -> Result<(), BrokerError> {
        await_with_timeout(self.channel.queue_delete(queue.into(), QueueDeleteOptions::default())).await.map(drop)
    }

    /// Returns once `queue` has stored all of `messages`.
    pub async fn publish_to_queue(&self, queue: &str, messages: &[Message]) -> Result<(), BrokerError> {
        let outcomes = self.publish_messages(DEFAULT_EXCHANGE, queue, messages).await?;
        outcomes.into_iter().try_for_each(|outcome| match outcome {
            PublishOutcome::Accepted => Ok(()),
            PublishOutcome::Rejected(cause) => Err(BrokerError(cause)),
        })
    }

    /// Moves the messages that are ready in `source` to `target`, in order, and returns their count. A message is
    /// acknowledged only after `target` has stored it, so a failure can duplicate a message but cannot lose one.
    pub async fn move_messages(&self, source: &str, target: &str) -> Result<u32, BrokerError> {
        let ready_count = self.count_ready_messages(source).await?;
        if ready_count == 0 {
            return Ok(0);
        }
        let channel = self.open_channel().await?;
        await_with_timeout(channel.basic_qos(MOVE_BATCH_SIZE, BasicQosOptions::default())).await?;
        let options = BasicConsumeOptions::default();
        let consumer =
            await_with_timeout(channel.basic_consume(source.into(), "".into(), options, FieldTable::default())).await?;
        let mut batches = consumer.ready_chunks(usize::from(MOVE_BATCH_SIZE));
        let mut moved_count: u32 = 0;
        while moved_count < ready_count {
            let Ok(Some(batch)) = tokio::time::timeout(DELIVERY_TIMEOUT, batches.next()).await else { break };
            let deliveries: lapin::Result<Vec<_>> = batch.into_iter().collect();
            let deliveries = deliveries.map_err(|error| BrokerError(error.to_string()))?;
            let messages: Vec<Message> = deliveries.iter().map(Message::from).collect();
            self.publish_to_queue(target, &messages).await?;
            if let Some(last) = deliveries.last() {
                await_with_timeout(last.ack(BasicAckOptions { multiple: true })).await?;
            }
            moved_count += deliveries.len() as u32;
        }
        // This requeues the deliveries that were prefetched beyond `ready_count`.
        await_with_timeout(channel.close(200, "done".into())).await?;
        Ok(moved_count)
    }

    /// Returns `None` if the broker answers with `expected_error`. An error closes its channel, so the declaration
    /// gets a channel of its own.
    async fn try_declare_queue(
        &self,
        queue: &str,
        options: QueueDeclareOptions,
        arguments: FieldTable,
        expected_error: AMQPSoftError,
    ) -> Result<Option<Queue>, BrokerError> {
        let channel = self.open_channel().await?;
        let declaration = async {
            match channel.queue_declare(queue.into(), options, arguments).await {
                Ok(state) => channel.close(200, "done".into()).await.map(|()| Some(state)),
                Err(error) => match error.kind() {
                    ErrorKind::ProtocolError(cause) if cause.get_id() == expected_error.get_id() => Ok(None),
                    _ => Err(error),
                },
            }
        };
        await_with_timeout(declaration).await
    }
}
