//! AMQP client functions that act on the test broker as a consumer or an operator.

use lapin::options::{
    BasicGetOptions, BasicPublishOptions, BasicRejectOptions, ExchangeDeclareOptions, QueueBindOptions,
    QueueDeclareOptions,
};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties, ExchangeKind};
use serde_json::Value;

use crate::{RUNTIME, require_env_var};

pub fn with_channel<T>(operation: impl AsyncFnOnce(&Channel) -> lapin::Result<T>) -> lapin::Result<T> {
    let session = async {
        let connection =
            Connection::connect(&require_env_var("TEST_AMQP_URL"), ConnectionProperties::default()).await?;
        let result = operation(&connection.create_channel().await?).await?;
        connection.close(200, "done".into()).await.map(|()| result)
    };
    // lapin can block indefinitely on a broker that is starting or stopping.
    let outcome = RUNTIME.block_on(async { tokio::time::timeout(std::time::Duration::from_secs(15), session).await });
    outcome.map_err(std::io::Error::from)?
}

/// Consumes the ready messages of `queue`. Returns none if `queue` does not exist or the broker is unreachable.
pub fn drain_queue(queue: &str) -> Vec<Value> {
    let mut messages = Vec::new();
    drop(with_channel(async |channel| {
        while let Some(message) = channel.basic_get(queue.into(), BasicGetOptions::default()).await? {
            messages.push(serde_json::from_slice(&message.data).unwrap());
            message.ack(Default::default()).await?;
        }
        Ok(())
    }));
    messages
}

pub fn bind_queue(name: &str) {
    with_channel(async |channel| {
        channel.queue_declare(name.into(), QueueDeclareOptions::durable(), FieldTable::default()).await?;
        channel
            .queue_bind(
                name.into(),
                name.into(),
                "place.updated".into(),
                QueueBindOptions::default(),
                FieldTable::default(),
            )
            .await
    })
    .unwrap();
}

pub fn publish_message(queue: &str, message: &str) {
    with_channel(async |channel| {
        let options = BasicPublishOptions::default();
        channel
            .basic_publish("".into(), queue.into(), options, message.as_bytes(), BasicProperties::default())
            .await?
            .await
    })
    .unwrap();
}

/// Declares `exchange` and binds a quorum queue without dead-lettering to it, which then holds `messages`.
pub fn declare_plain_quorum_queue(queue: &str, exchange: &str, messages: &[Value]) {
    with_channel(async |channel| {
        let durable = ExchangeDeclareOptions { durable: true, ..ExchangeDeclareOptions::default() };
        channel.exchange_declare(exchange.into(), ExchangeKind::Topic, durable, FieldTable::default()).await?;
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
        channel.queue_declare(queue.into(), QueueDeclareOptions::durable(), arguments).await?;
        let options = QueueBindOptions::default();
        channel
            .queue_bind(queue.into(), exchange.into(), "place.updated".into(), options, FieldTable::default())
            .await?;
        channel.confirm_select(Default::default()).await?;
        for message in messages {
            let (options, body) = (BasicPublishOptions::default(), message.to_string());
            let publication =
                channel.basic_publish("".into(), queue.into(), options, body.as_bytes(), BasicProperties::default());
            assert!(publication.await?.await?.is_ack());
        }
        Ok(())
    })
    .unwrap();
}

/// Returns `None` if `queue` does not exist.
pub fn count_ready_messages(queue: &str) -> Option<u32> {
    let options = QueueDeclareOptions::default().passive();
    let state = with_channel(async |channel| channel.queue_declare(queue.into(), options, FieldTable::default()).await);
    state.ok().map(|state| state.message_count())
}

/// Rejects the next message without requeueing it. Returns whether there was one.
pub fn reject_message(queue: &str) -> bool {
    let outcome = with_channel(async |channel| {
        let Some(message) = channel.basic_get(queue.into(), BasicGetOptions::default()).await? else {
            return Ok(false);
        };
        message.reject(BasicRejectOptions { requeue: false }).await
    });
    outcome.unwrap_or(false)
}

/// A consumer that has received a message, if there was one, and has not acknowledged it.
pub struct BusyConsumer {
    connection: Connection,
    _channel: Channel,
}

impl BusyConsumer {
    pub fn connect(queue: &str) -> Self {
        let session = async {
            let connection =
                Connection::connect(&require_env_var("TEST_AMQP_URL"), ConnectionProperties::default()).await?;
            let channel = connection.create_channel().await?;
            channel.basic_get(queue.into(), BasicGetOptions::default()).await?;
            Ok::<_, lapin::Error>(Self { connection, _channel: channel })
        };
        RUNTIME.block_on(session).unwrap()
    }

    /// Closes the connection. The broker requeues the message, as it does after a consumer crash.
    pub fn close_connection(self) {
        RUNTIME.block_on(self.connection.close(200, "done".into())).unwrap();
    }
}
