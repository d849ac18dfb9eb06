//! Mappings between each table's columns and the port models, in both directions.

pub mod blocking_keys;
pub mod change_log;
pub mod decisions;
pub mod editions;
pub mod import_reports;
pub mod outbox_retries;
pub mod pending_values;
pub mod places;
pub mod records;
pub mod retired_ids;
pub mod review_pairs;

use diesel::QueryResult;
use place_domain::PlaceId;
use place_ports::{ComponentId, StoreResult};
use uuid::Uuid;

use crate::error::to_store_error;

pub fn to_uuids(ids: &[PlaceId]) -> Vec<Uuid> {
    ids.iter().map(|id| id.0).collect()
}

pub fn to_component_ids(component_ids: &[ComponentId]) -> Vec<i64> {
    component_ids.iter().map(|component_id| component_id.0).collect()
}

/// Converts each row of a query's `result` with `decode_row`.
pub fn decode_rows<R, T>(
    result: QueryResult<Vec<R>>,
    decode_row: impl FnMut(R) -> StoreResult<T>,
) -> StoreResult<Vec<T>> {
    result.map_err(to_store_error)?.into_iter().map(decode_row).collect()
}
