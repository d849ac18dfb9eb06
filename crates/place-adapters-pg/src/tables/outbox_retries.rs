use chrono::{DateTime, Utc};
use diesel::upsert::excluded;
use diesel::{ExpressionMethods, Queryable, Selectable, insert_into};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_ports::{Event, RetryEvent, StoreResult};
use uuid::Uuid;

use crate::bulk::unnest_column;
use crate::error::{to_decode_error, to_store_error};
use crate::schema::outbox_retries;

#[derive(Queryable, Selectable)]
#[diesel(table_name = outbox_retries, check_for_backend(diesel::pg::Pg))]
pub struct RetryEventRow {
    id: Uuid,
    event_id: Uuid,
    place_id: Uuid,
    occurred_at: DateTime<Utc>,
    failure_count: i32,
    last_error: Option<String>,
    retry_at: DateTime<Utc>,
    is_delivered: bool,
}

impl RetryEventRow {
    pub fn into_retry_event(self) -> StoreResult<RetryEvent> {
        Ok(RetryEvent {
            id: self.id,
            event: Event { id: self.event_id, place: PlaceId(self.place_id), occurred_at: self.occurred_at },
            failure_count: self.failure_count.try_into().map_err(to_decode_error)?,
            last_error: self.last_error,
            retry_at: self.retry_at,
            is_delivered: self.is_delivered,
        })
    }
}

enum ExistingRow {
    Keep,
    Replace,
}

/// Inserts the `events` whose ids are new. A stored event keeps its delivery state.
pub async fn write_retry_events(connection: &AsyncPgConnection, events: &[RetryEvent]) -> StoreResult<()> {
    insert_rows(connection, events, ExistingRow::Keep).await
}

/// Inserts `events`, and replaces the stored events that have the same ids.
pub async fn upsert_retry_events(connection: &AsyncPgConnection, events: &[RetryEvent]) -> StoreResult<()> {
    insert_rows(connection, events, ExistingRow::Replace).await
}

async fn insert_rows(
    mut connection: &AsyncPgConnection,
    events: &[RetryEvent],
    existing_row: ExistingRow,
) -> StoreResult<()> {
    if events.is_empty() {
        return Ok(());
    }
    let insertion = insert_into(outbox_retries::table).values((
        outbox_retries::id.eq(unnest_column(events, |row| row.id)),
        outbox_retries::event_id.eq(unnest_column(events, |row| row.event.id)),
        outbox_retries::place_id.eq(unnest_column(events, |row| row.event.place.0)),
        outbox_retries::occurred_at.eq(unnest_column(events, |row| row.event.occurred_at)),
        outbox_retries::failure_count.eq(unnest_column(events, |row| row.failure_count.cast_signed())),
        outbox_retries::last_error.eq(unnest_column(events, |row| row.last_error.as_deref())),
        outbox_retries::retry_at.eq(unnest_column(events, |row| row.retry_at)),
        outbox_retries::is_delivered.eq(unnest_column(events, |row| row.is_delivered)),
    ));
    let result = match existing_row {
        ExistingRow::Keep => insertion.on_conflict_do_nothing().execute(&mut connection).await,
        ExistingRow::Replace => {
            let assignments = (
                outbox_retries::event_id.eq(excluded(outbox_retries::event_id)),
                outbox_retries::place_id.eq(excluded(outbox_retries::place_id)),
                outbox_retries::occurred_at.eq(excluded(outbox_retries::occurred_at)),
                outbox_retries::failure_count.eq(excluded(outbox_retries::failure_count)),
                outbox_retries::last_error.eq(excluded(outbox_retries::last_error)),
                outbox_retries::retry_at.eq(excluded(outbox_retries::retry_at)),
                outbox_retries::is_delivered.eq(excluded(outbox_retries::is_delivered)),
            );
            insertion.on_conflict(outbox_retries::id).do_update().set(assignments).execute(&mut connection).await
        }
    };
    result.map(drop).map_err(to_store_error)
}
