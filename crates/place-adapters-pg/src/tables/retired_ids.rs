use chrono::{DateTime, Utc};
use diesel::upsert::excluded;
use diesel::{ExpressionMethods, QueryDsl, Queryable, Selectable, SelectableHelper, delete, insert_into};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_ports::{RetiredId, StoreResult};
use uuid::Uuid;

use super::{decode_rows, to_uuids};
use crate::bulk::unnest_column;
use crate::error::to_store_error;
use crate::schema::retired_ids;

#[derive(Queryable, Selectable)]
#[diesel(table_name = retired_ids, check_for_backend(diesel::pg::Pg))]
struct RetiredIdRow {
    id: Uuid,
    successor: Uuid,
    updated_at: DateTime<Utc>,
}

pub async fn find_retired_ids(mut connection: &AsyncPgConnection, ids: &[PlaceId]) -> StoreResult<Vec<RetiredId>> {
    let query = retired_ids::table.filter(retired_ids::id.eq_any(to_uuids(ids))).select(RetiredIdRow::as_select());
    decode_rows(query.load::<RetiredIdRow>(&mut connection).await, |row| {
        Ok(RetiredId { id: PlaceId(row.id), successor: PlaceId(row.successor), updated_at: row.updated_at })
    })
}

pub async fn write_retired_ids(mut connection: &AsyncPgConnection, rows: &[RetiredId]) -> StoreResult<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let insertion = insert_into(retired_ids::table).values((
        retired_ids::id.eq(unnest_column(rows, |row| row.id.0)),
        retired_ids::successor.eq(unnest_column(rows, |row| row.successor.0)),
        retired_ids::updated_at.eq(unnest_column(rows, |row| row.updated_at)),
    ));
    let upsert = insertion.on_conflict(retired_ids::id).do_update().set((
        retired_ids::successor.eq(excluded(retired_ids::successor)),
        retired_ids::updated_at.eq(excluded(retired_ids::updated_at)),
    ));
    upsert.execute(&mut connection).await.map(drop).map_err(to_store_error)
}

pub async fn delete_retired_ids(mut connection: &AsyncPgConnection, ids: &[PlaceId]) -> StoreResult<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let statement = delete(retired_ids::table).filter(retired_ids::id.eq_any(to_uuids(ids)));
    statement.execute(&mut connection).await.map(drop).map_err(to_store_error)
}
