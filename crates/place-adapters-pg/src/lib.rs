//! The registry's storage, on PostgreSQL with PostGIS.

mod batch_loader;
mod bulk;
mod columns;
mod connect;
mod coordination;
mod error;
mod export;
mod feeds;
mod filter;
mod functions;
mod geocoding;
mod guide;
mod lookups;
mod migrate;
mod outbox;
mod ranked_page;
mod reader;
mod reference;
mod registry;
#[rustfmt::skip]
mod schema;
mod search;
mod tables;
mod tls;
mod transaction;

pub use connect::Postgres;
pub use guide::GuideTables;
pub use reference::read_reference;
