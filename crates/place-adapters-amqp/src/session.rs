//! An AMQP connection and channel that are opened on demand and discarded after any error.

use std::sync::Arc;
use std::time::Duration;

use lapin::message::Delivery;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Confirmation, Connection, ConnectionProperties};
use place_ports::{BrokerError, PublishOutcome};
use tokio::sync::Mutex;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// During a memory or disk alarm the broker stops responding instead of returning an error.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
const PERSISTENT_DELIVERY_MODE: u8 = 2;

pub struct AmqpSession {
    connection: Connection,
    pub channel: Channel,
}

pub struct Message {
    pub id: String,
    pub json: String,
}

impl From<&Delivery> for Message {
    fn from(delivery: &Delivery) -> Self {
        let id = delivery.properties.message_id().as_ref().map(ToString::to_string).unwrap_or_default();
        Self { id, json: String::from_utf8_lossy(&delivery.data).into_owned() }
    }
}

/// Caches one shared session, which it opens on first use.
pub struct ConnectionManager {
    url: String,
    shared_session: Mutex<Option<Arc<AmqpSession>>>,
}

impl ConnectionManager {
    /// Validates `url`. The error omits `url`, which contains a password.
    pub fn new(url: &str) -> Result<Self, BrokerError> {
        url.parse::<lapin::uri::AMQPUri>()
            .map_err(|_| BrokerError("the URL does not have the form amqp://user:password@host/%2f".to_owned()))?;
        Ok(Self { url: url.to_owned(), shared_session: Mutex::new(None) })
    }

    /// Returns the shared session, reconnecting if it is unusable. `prepare` runs on each new connection. A caller
    /// that is blocked by another caller's connection attempt fails after `CONNECT_TIMEOUT`.
    pub async fn get_shared_session<F>(
        &self,
        prepare: impl FnOnce(Arc<AmqpSession>) -> F,
    ) -> Result<Arc<AmqpSession>, BrokerError>
    where
        F: Future<Output = Result<(), BrokerError>>,
    {
        let mut cached_session =
            await_with_custom_timeout(CONNECT_TIMEOUT, async { Ok(self.shared_session.lock().await) }).await?;
        if let Some(session) = cached_session.as_ref().filter(|session| session.is_usable()) {
            return Ok(session.clone());
        }
        *cached_session = None;
        let session = Arc::new(self.open_dedicated_session().await?);
        prepare(session.clone()).await?;
        Ok(cached_session.insert(session).clone())
    }

    pub async fn close_connection(&self) {
        *self.shared_session.lock().await = None;
    }

    pub async fn open_dedicated_session(&self) -> Result<AmqpSession, BrokerError> {
        AmqpSession::open_connection(&self.url).await
    }
}

impl AmqpSession {
    async fn open_connection(url: &str) -> Result<Self, BrokerError> {
        let connect_future = async {
            let connection =
                Connection::connect(url, ConnectionProperties::default().with_connection_name("place".into())).await?;
            let channel = connection.create_channel().await?;
            channel.confirm_select(ConfirmSelectOptions::default()).await?;
            Ok(Self { connection, channel })
        };
        await_with_custom_timeout(CONNECT_TIMEOUT, connect_future).await
    }

    pub async fn open_channel(&self) -> Result<Channel, BrokerError> {
        await_with_timeout(self.connection.create_channel()).await
    }

    pub async fn close_connection(self) -> Result<(), BrokerError> {
        await_with_timeout(self.connection.close(200, "done".into())).await
    }

    fn is_usable(&self) -> bool {
        self.channel.status().connected() && !self.connection.status().blocked()
    }

    /// Publishes `messages`, and returns one outcome per message in the same order.
    pub async fn publish_messages(
        &self,
        exchange: &str,
        routing_key: &str,
        messages: &[Message],
    ) -> Result<Vec<PublishOutcome>, BrokerError> {
        let options = BasicPublishOptions { mandatory: true, ..BasicPublishOptions::default() };
        let publish_futures = messages.iter().map(|message| {
            let properties = BasicProperties::default()
                .with_message_id(message.id.as_str().into())
                .with_content_type("application/json".into())
                .with_delivery_mode(PERSISTENT_DELIVERY_MODE);
            self.channel.basic_publish(
                exchange.into(),
                routing_key.into(),
                options,
                message.json.as_bytes(),
                properties,
            )
        });
        let confirms = await_with_timeout(futures_util::future::try_join_all(publish_futures)).await?;
        let (mut rejections, mut return_causes) =
            (Vec::with_capacity(messages.len()), std::collections::HashMap::new());
        for confirm in confirms {
            let confirmation = await_with_timeout(confirm).await?;
            rejections.push((!confirmation.is_ack()).then(|| "the queue rejected it".to_owned()));
            // An unroutable message is returned and then acknowledged, and lapin may pair it with another's confirm.
            if let Confirmation::Ack(Some(message)) | Confirmation::Nack(Some(message)) = confirmation {
                let id = message.delivery.properties.message_id().as_ref().map(ToString::to_string);
                return_causes
                    .insert(id.unwrap_or_default(), format!("no queue is bound for it ({})", message.reply_text));
            }
        }
        // A `basic.return` whose message id is not in `messages` means that lapin paired returns with another call's
        // confirms. Fail the batch.
        if messages.iter().filter(|message| return_causes.contains_key(&message.id)).count() < return_causes.len()
            && let Some(cause) = return_causes.values().next()
        {
            return Err(BrokerError(cause.clone()));
        }
        Ok(messages
            .iter()
            .zip(rejections)
            .map(|(message, rejection)| return_causes.get(&message.id).cloned().or(rejection))
            .map(|cause| cause.map_or(PublishOutcome::Accepted, PublishOutcome::Rejected))
            .collect())
    }
}

pub fn build_quorum_arguments() -> FieldTable {
    let mut arguments = FieldTable::default();
    arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
    arguments
}

pub async fn await_with_timeout<T>(request: impl Future<Output = lapin::Result<T>>) -> Result<T, BrokerError> {
    await_with_custom_timeout(RESPONSE_TIMEOUT, request).await
}

async fn await_with_custom_timeout<T>(
    timeout: Duration,
    request: impl Future<Output = lapin::Result<T>>,
) -> Result<T, BrokerError> {
    let result = tokio::time::timeout(timeout, request)
        .await
        .map_err(|_| BrokerError(format!("the request timed out after {timeout:?}")))?;
    result.map_err(|error| BrokerError(error.to_string()))
}
