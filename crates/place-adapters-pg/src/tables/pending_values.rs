use chrono::{DateTime, Utc};
use diesel::upsert::excluded;
use diesel::{ExpressionMethods, QueryDsl, Queryable, Selectable, SelectableHelper, delete, insert_into};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::{Code, FieldValue, PlaceId};
use place_ports::{ComponentId, PendingValue, StoreResult};
use uuid::Uuid;

use super::{decode_rows, to_component_ids};
use crate::bulk::unnest_column;
use crate::columns::{JsonColumn, parse_column};
use crate::error::to_store_error;
use crate::schema::pending_values;

#[derive(Queryable, Selectable)]
#[diesel(table_name = pending_values, check_for_backend(diesel::pg::Pg))]
pub struct PendingValueRow {
    id: Uuid,
    component_id: Option<i64>,
    detected_at: DateTime<Utc>,
    place_id: Uuid,
    field: String,
    value: JsonColumn<FieldValue>,
    current_text: Option<String>,
    source: String,
}

impl PendingValueRow {
    pub fn into_stored(self) -> StoreResult<PendingValue> {
        Ok(PendingValue {
            id: self.id,
            component_id: self.component_id.map(ComponentId),
            place: PlaceId(self.place_id),
            field: parse_column(&self.field)?,
            value: self.value.0,
            current_text: self.current_text,
            source: parse_column(&self.source)?,
            detected_at: self.detected_at,
        })
    }
}

pub async fn find_pending_value(mut connection: &AsyncPgConnection, id: Uuid) -> StoreResult<Option<PendingValue>> {
    let query = pending_values::table.find(id).select(PendingValueRow::as_select());
    Ok(decode_rows(query.load::<PendingValueRow>(&mut connection).await, PendingValueRow::into_stored)?.pop())
}

pub async fn find_values_in_components(
    mut connection: &AsyncPgConnection,
    component_ids: &[ComponentId],
) -> StoreResult<Vec<PendingValue>> {
    let query = pending_values::table
        .filter(pending_values::component_id.eq_any(to_component_ids(component_ids)))
        .select(PendingValueRow::as_select());
    decode_rows(query.load::<PendingValueRow>(&mut connection).await, PendingValueRow::into_stored)
}

pub async fn write_pending_values(mut connection: &AsyncPgConnection, rows: &[PendingValue]) -> StoreResult<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let insertion = insert_into(pending_values::table).values((
        pending_values::id.eq(unnest_column(rows, |row| row.id)),
        pending_values::component_id.eq(unnest_column(rows, |row| row.component_id.map(|component_id| component_id.0))),
        pending_values::detected_at.eq(unnest_column(rows, |row| row.detected_at)),
        pending_values::place_id.eq(unnest_column(rows, |row| row.place.0)),
        pending_values::field.eq(unnest_column(rows, |row| row.field.code())),
        pending_values::value.eq(unnest_column(rows, |row| JsonColumn(&row.value))),
        pending_values::current_text.eq(unnest_column(rows, |row| row.current_text.as_deref())),
        pending_values::source.eq(unnest_column(rows, |row| row.source.get_name())),
    ));
    let upsert = insertion.on_conflict(pending_values::id).do_update().set((
        pending_values::component_id.eq(excluded(pending_values::component_id)),
        pending_values::detected_at.eq(excluded(pending_values::detected_at)),
        pending_values::place_id.eq(excluded(pending_values::place_id)),
        pending_values::field.eq(excluded(pending_values::field)),
        pending_values::value.eq(excluded(pending_values::value)),
        pending_values::current_text.eq(excluded(pending_values::current_text)),
        pending_values::source.eq(excluded(pending_values::source)),
    ));
    upsert.execute(&mut connection).await.map(drop).map_err(to_store_error)
}

pub async fn delete_pending_values(mut connection: &AsyncPgConnection, ids: &[Uuid]) -> StoreResult<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let statement = delete(pending_values::table).filter(pending_values::id.eq_any(ids.to_vec()));
    statement.execute(&mut connection).await.map(drop).map_err(to_store_error)
}
