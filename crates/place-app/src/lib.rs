//! The registry's use cases. Every write goes through a `UnitOfWork`, which runs the domain's resolver.

pub mod adopt;
pub mod cleanup;
pub mod collect;
pub mod curate;
pub mod documents;
pub mod edit;
pub mod export;
pub mod feed;
pub mod find;
pub mod geocode;
mod ids;
pub mod import;
pub mod ingest;
pub mod inspect;
pub mod jobs;
pub mod queries;
pub mod relay;
pub mod republish;
pub mod resolve_offline;
pub mod schedule;
pub mod switch_over;
pub mod sync;
mod unit_of_work;
mod update;
pub mod upgrade;
pub mod verify;
pub mod withdraw;
