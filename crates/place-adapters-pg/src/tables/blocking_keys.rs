use diesel::pg::Pg;
use diesel::query_builder::{BoxedSqlQuery, SqlQuery};
use diesel::sql_types::{Array, BigInt};
use diesel::{ExpressionMethods, QueryDsl, QueryableByName, insert_into, sql_query};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_ports::{ComponentId, StoreResult};

use crate::bulk::unnest_column;
use crate::error::to_store_error;
use crate::schema::blocking_keys;

#[derive(QueryableByName)]
#[diesel(table_name = blocking_keys, check_for_backend(diesel::pg::Pg))]
struct BlockingKeyRow {
    key_hash: i64,
    component_id: i64,
}

/// Returns the components that have one of `key_hashes`, once per matching key.
pub async fn find_components(mut connection: &AsyncPgConnection, key_hashes: &[u64]) -> StoreResult<Vec<ComponentId>> {
    if key_hashes.is_empty() {
        return Ok(Vec::new());
    }
    let key_hashes: Vec<i64> = key_hashes.iter().map(|key_hash| key_hash.cast_signed()).collect();
    let query = blocking_keys::table.filter(blocking_keys::key_hash.eq_any(key_hashes));
    let ids = query.select(blocking_keys::component_id).load::<i64>(&mut connection).await.map_err(to_store_error)?;
    Ok(ids.into_iter().map(ComponentId).collect())
}

pub async fn find_missing_keys(
    mut connection: &AsyncPgConnection,
    keys: &[(u64, ComponentId)],
) -> StoreResult<Vec<(u64, ComponentId)>> {
    let query = bind_keys(include_str!("../sql/find_missing_blocking_keys.sql"), keys);
    let rows = query.load::<BlockingKeyRow>(&mut connection).await.map_err(to_store_error)?;
    Ok(rows.into_iter().map(|row| (row.key_hash.cast_unsigned(), ComponentId(row.component_id))).collect())
}

pub async fn insert_keys(mut connection: &AsyncPgConnection, keys: &[(u64, ComponentId)]) -> StoreResult<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let insertion = insert_into(blocking_keys::table).values((
        blocking_keys::key_hash.eq(unnest_column(keys, |(key_hash, _)| key_hash.cast_signed())),
        blocking_keys::component_id.eq(unnest_column(keys, |(_, component_id)| component_id.0)),
    ));
    insertion.execute(&mut connection).await.map(drop).map_err(to_store_error)
}

pub async fn delete_keys(mut connection: &AsyncPgConnection, keys: &[(u64, ComponentId)]) -> StoreResult<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let statement = bind_keys(include_str!("../sql/delete_blocking_keys.sql"), keys);
    statement.execute(&mut connection).await.map(drop).map_err(to_store_error)
}

fn bind_keys(statement: &str, keys: &[(u64, ComponentId)]) -> BoxedSqlQuery<'static, Pg, SqlQuery> {
    let (key_hashes, component_ids): (Vec<i64>, Vec<i64>) =
        keys.iter().map(|(key_hash, component_id)| (key_hash.cast_signed(), component_id.0)).unzip();
    sql_query(statement).into_boxed::<Pg>().bind::<Array<BigInt>, _>(key_hashes).bind::<Array<BigInt>, _>(component_ids)
}
