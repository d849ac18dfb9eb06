//! Ports for the clock and for external services. No external service is called while the write lock is held.

pub mod clock;
pub mod dead_letter;
pub mod discovery;
pub mod document;
pub mod event_broker;
pub mod feed;
pub mod geocoding;
pub mod source;
