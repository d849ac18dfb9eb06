use chrono::{DateTime, Utc};
use diesel::{ExpressionMethods, Queryable, Selectable, insert_into};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_ports::{Change, ChangeKind, StoreResult};
use uuid::Uuid;

use crate::bulk::{unnest_column, unnest_text_arrays};
use crate::columns::parse_array_column;
use crate::error::{to_decode_error, to_store_error};
use crate::schema::change_log;

#[derive(Queryable, Selectable)]
#[diesel(table_name = change_log, check_for_backend(diesel::pg::Pg))]
pub struct ChangeRow {
    event_id: Uuid,
    place_id: Uuid,
    committed_at: DateTime<Utc>,
    kind: String,
    fields: Option<Vec<String>>,
    successor: Option<Uuid>,
}

impl ChangeRow {
    pub fn into_change(self) -> StoreResult<Change> {
        Ok(Change {
            event_id: self.event_id,
            place: PlaceId(self.place_id),
            at: self.committed_at,
            kind: self.kind.parse::<ChangeKind>().map_err(|_| to_decode_error(&self.kind))?,
            fields: parse_array_column(&self.fields.unwrap_or_default())?,
            successor: self.successor.map(PlaceId),
        })
    }
}

/// Inserts `changes` with the sequence numbers that follow `last_seq`.
pub async fn append_changes(
    mut connection: &AsyncPgConnection,
    changes: &[Change],
    mut last_seq: i64,
) -> StoreResult<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let insertion = insert_into(change_log::table).values((
        change_log::seq.eq(unnest_column(changes, |_| {
            last_seq += 1;
            last_seq
        })),
        change_log::event_id.eq(unnest_column(changes, |row| row.event_id)),
        change_log::place_id.eq(unnest_column(changes, |row| row.place.0)),
        change_log::committed_at.eq(unnest_column(changes, |row| row.at)),
        change_log::kind.eq(unnest_column(changes, |row| <&str>::from(row.kind))),
        change_log::successor.eq(unnest_column(changes, |row| row.successor.map(|id| id.0))),
        change_log::fields.eq(unnest_text_arrays(changes, |row| row.fields.iter())),
    ));
    insertion.execute(&mut connection).await.map(drop).map_err(to_store_error)
}
