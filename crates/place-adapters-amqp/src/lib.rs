//! RabbitMQ: place events, and the queue of saves.

mod event_body;
mod publisher;
mod queues;
mod saves;
mod session;
mod upgrade;
mod work_queue;

pub use event_body::serialize_event;
pub use publisher::{EventPublisher, Topology};
pub use saves::SaveBroker;
