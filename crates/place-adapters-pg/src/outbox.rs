use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use diesel::dsl::{exists, not};
use diesel::pg::Pg;
use diesel::sql_types::{BigInt, Double, Integer};
use diesel::{
    BoolExpressionMethods, ExpressionMethods, NullableExpressionMethods, OptionalExtension, QueryDsl, Queryable,
    QueryableByName, Selectable, SelectableHelper, sql_query, update,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_ports::{
    Backlog, ChangeKind, Event, MAX_PUBLISH_ATTEMPTS, OutboxBatch, OutboxRepository, Page, PageRequest, RetryEvent,
    StoreResult,
};
use uuid::Uuid;

use crate::Postgres;
use crate::connect::OpenTransaction;
use crate::error::to_store_error;
use crate::functions::{coalesce, now};
use crate::schema::{change_log, change_log_head, outbox_cursor, outbox_retries};
use crate::tables::decode_rows;
use crate::tables::outbox_retries::{RetryEventRow, upsert_retry_events};

const PRUNE_BATCH_SIZE: i64 = 50_000;
const STUCK_FAILURE_COUNT: i32 = MAX_PUBLISH_ATTEMPTS.cast_signed();

type RetryQuery = outbox_retries::BoxedQuery<'static, Pg>;

#[derive(Queryable)]
struct CursorRow {
    last_published_seq: Option<i64>,
    claimed_at: DateTime<Utc>,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = change_log, check_for_backend(diesel::pg::Pg))]
struct EventRow {
    seq: i64,
    event_id: Uuid,
    place_id: Uuid,
    committed_at: DateTime<Utc>,
    kind: String,
}

#[derive(QueryableByName)]
struct BacklogRow {
    #[diesel(sql_type = BigInt)]
    unread_count: i64,
    #[diesel(sql_type = BigInt)]
    retry_count: i64,
    #[diesel(sql_type = BigInt)]
    stuck_count: i64,
}

fn select_undelivered_retries() -> RetryQuery {
    outbox_retries::table.filter(not(outbox_retries::is_delivered)).into_boxed()
}

fn select_stuck_retries() -> RetryQuery {
    select_undelivered_retries().filter(outbox_retries::failure_count.ge(STUCK_FAILURE_COUNT))
}

/// Selects the events whose `retry_at` has passed. Excludes an event if an earlier event of the same place is still
/// waiting for its retry.
fn select_due_retries() -> RetryQuery {
    let earlier = diesel::alias!(outbox_retries as earlier);
    let waiting_predecessors = earlier
        .filter(earlier.field(outbox_retries::place_id).eq(outbox_retries::place_id))
        .filter(earlier.field(outbox_retries::ordinal).lt(outbox_retries::ordinal))
        .filter(not(earlier.field(outbox_retries::is_delivered)))
        .filter(earlier.field(outbox_retries::failure_count).lt(STUCK_FAILURE_COUNT))
        .filter(earlier.field(outbox_retries::retry_at).gt(now()))
        .select(earlier.field(outbox_retries::id));
    select_undelivered_retries().filter(outbox_retries::retry_at.le(now())).filter(not(exists(waiting_predecessors)))
}

/// Selects the events of `place_ids` that are waiting for their retry.
fn select_waiting_retries(place_ids: Vec<Uuid>) -> RetryQuery {
    select_undelivered_retries()
        .filter(outbox_retries::place_id.eq_any(place_ids))
        .filter(outbox_retries::failure_count.lt(STUCK_FAILURE_COUNT))
        .filter(outbox_retries::retry_at.gt(now()))
}

async fn load_retry_events(mut connection: &AsyncPgConnection, query: RetryQuery) -> StoreResult<Vec<RetryEvent>> {
    decode_rows(query.select(RetryEventRow::as_select()).load(&mut connection).await, RetryEventRow::into_retry_event)
}

async fn has_publishable_events(mut connection: &AsyncPgConnection) -> StoreResult<bool> {
    let last_seq = change_log_head::table.select(change_log_head::last_seq).single_value();
    let lagging_cursor =
        outbox_cursor::table.filter(coalesce(outbox_cursor::last_published_seq, 0_i64).nullable().lt(last_seq));
    let query = diesel::select(exists(lagging_cursor).or(exists(select_due_retries())));
    query.get_result(&mut connection).await.map_err(to_store_error)
}

struct LockedOutboxBatch {
    transaction: OpenTransaction,
    claimed_at: DateTime<Utc>,
    retry_events: Vec<RetryEvent>,
    new_events: Vec<Event>,
    last_seq: i64,
}

#[async_trait]
impl OutboxRepository for Postgres {
    async fn register_relay(&self) -> StoreResult<()> {
        update(outbox_cursor::table)
            .filter(outbox_cursor::last_published_seq.is_null())
            .set(outbox_cursor::last_published_seq.eq(0_i64))
            .execute(&mut self.read_pool.get_connection().await?)
            .await
            .map(drop)
            .map_err(to_store_error)
    }

    async fn claim_batch(&self, limit: usize) -> StoreResult<Option<Box<dyn OutboxBatch>>> {
        // `FOR UPDATE` writes to the row, so check for work with a read-only query first.
        if !has_publishable_events(&*self.read_pool.get_connection().await?).await? {
            return Ok(None);
        }
        let transaction = self.read_pool.begin_transaction().await?;
        let lock = outbox_cursor::table.select((outbox_cursor::last_published_seq, now())).for_update().skip_locked();
        let cursor = lock.get_result::<CursorRow>(&mut &*transaction).await.optional().map_err(to_store_error)?;
        let Some(CursorRow { last_published_seq, claimed_at }) = cursor else { return Ok(None) };
        let last_published_seq = last_published_seq.unwrap_or(0);

        let due_retries = select_due_retries().order(outbox_retries::ordinal).limit(limit as i64);
        let mut retry_events = load_retry_events(&transaction, due_retries).await?;
        let rows: Vec<EventRow> = change_log::table
            .filter(change_log::seq.gt(last_published_seq))
            .order(change_log::seq)
            .limit((limit - retry_events.len()) as i64)
            .select(EventRow::as_select())
            .load(&mut &*transaction)
            .await
            .map_err(to_store_error)?;
        let last_seq = rows.last().map_or(last_published_seq, |row| row.seq);
        let new_events: Vec<Event> = rows
            .into_iter()
            .filter(|row| row.kind != <&str>::from(ChangeKind::Adopted))
            .map(|row| Event { id: row.event_id, place: PlaceId(row.place_id), occurred_at: row.committed_at })
            .collect();

        let place_ids: Vec<Uuid> = new_events.iter().map(|event| event.place.0).collect();
        let waiting_retries = select_waiting_retries(place_ids).order(outbox_retries::ordinal);
        retry_events.extend(load_retry_events(&transaction, waiting_retries).await?);
        Ok(Some(Box::new(LockedOutboxBatch { transaction, claimed_at, retry_events, new_events, last_seq })))
    }

    async fn list_stuck_events(&self, page: PageRequest) -> StoreResult<Page<RetryEvent>> {
        let mut connection = self.read_pool.get_connection().await?;
        let query = select_stuck_retries()
            .order((outbox_retries::occurred_at, outbox_retries::ordinal))
            .limit(i64::from(page.size))
            .offset(page.get_offset());
        let items = load_retry_events(&connection, query).await?;
        let total: i64 = select_stuck_retries().count().get_result(&mut connection).await.map_err(to_store_error)?;
        Ok(Page { items, total: total.cast_unsigned() })
    }

    async fn find_retry_event(&self, id: Uuid) -> StoreResult<Option<RetryEvent>> {
        let connection = self.read_pool.get_connection().await?;
        Ok(load_retry_events(&connection, outbox_retries::table.find(id).into_boxed()).await?.pop())
    }

    async fn update_retry_event(&self, event: &RetryEvent) -> StoreResult<()> {
        upsert_retry_events(&*self.read_pool.get_connection().await?, std::slice::from_ref(event)).await
    }

    async fn get_backlog(&self) -> StoreResult<Backlog> {
        let row: BacklogRow = sql_query(include_str!("sql/count_backlog.sql"))
            .bind::<Integer, _>(STUCK_FAILURE_COUNT)
            .get_result(&mut self.read_pool.get_connection().await?)
            .await
            .map_err(to_store_error)?;
        Ok(Backlog {
            waiting_count: (row.unread_count + row.retry_count - row.stuck_count).cast_unsigned(),
            stuck_count: row.stuck_count.cast_unsigned(),
        })
    }

    async fn prune_change_log(&self, retention: Duration) -> StoreResult<u64> {
        let mut connection = self.read_pool.get_connection().await?;
        sql_query(include_str!("sql/prune_delivered_retries.sql"))
            .bind::<Double, _>(retention.as_secs_f64())
            .execute(&mut connection)
            .await
            .map_err(to_store_error)?;
        let mut pruned_count = 0;
        loop {
            let statement = sql_query(include_str!("sql/prune_change_log.sql"))
                .bind::<Double, _>(retention.as_secs_f64())
                .bind::<BigInt, _>(PRUNE_BATCH_SIZE);
            match statement.execute(&mut connection).await.map_err(to_store_error)? {
                0 => return Ok(pruned_count),
                count => pruned_count += count as u64,
            }
        }
    }
}

#[async_trait]
impl OutboxBatch for LockedOutboxBatch {
    fn get_claim_time(&self) -> DateTime<Utc> {
        self.claimed_at
    }

    fn get_retry_events(&self) -> &[RetryEvent] {
        &self.retry_events
    }

    fn get_new_events(&self) -> &[Event] {
        &self.new_events
    }

    async fn commit(&mut self, retry_events: &[RetryEvent]) -> StoreResult<()> {
        upsert_retry_events(&self.transaction, retry_events).await?;
        let statement = update(outbox_cursor::table).set(outbox_cursor::last_published_seq.eq(self.last_seq));
        statement.execute(&mut &*self.transaction).await.map_err(to_store_error)?;
        self.transaction.commit().await
    }
}
