//! Ports for storage.

pub mod console_session;
pub mod curation;
pub mod export;
pub mod feed;
pub mod job_checkpoint;
pub mod lease;
pub mod outbox;
pub mod place;
pub mod place_search;
pub mod rate_limit;
pub mod registry;
pub mod secret;
