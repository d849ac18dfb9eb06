use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::time::Duration;

use async_trait::async_trait;
use diesel::dsl::{Nullable, array, exists, max};
use diesel::pg::Pg;
use diesel::sql_types::Uuid as SqlUuid;
use diesel::{
    BoolExpressionMethods, CombineDsl, ExpressionMethods, JoinOnDsl, NullableExpressionMethods, QueryDsl, Queryable,
    Selectable, SelectableHelper,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl, SimpleAsyncConnection};
use futures_util::StreamExt;
use place_domain::PlaceId;
use place_ports::{
    Checkpoint, FeedBatch, FeedContent, FeedEntry, FeedRepository, HighWaterMarks, SequenceRange, StoreResult,
};
use tokio::sync::watch;
use uuid::Uuid;

use crate::Postgres;
use crate::connect::open_connection;
use crate::error::to_store_error;
use crate::functions::coalesce;
use crate::schema::{change_log, change_log_head, last_pruned_change, places, retired_ids};
use crate::tables::places::PlaceRow;
use crate::tables::to_uuids;

/// The `NOTIFY` channel on which each commit sends the sequence number of its last change.
pub const NOTIFY_CHANNEL: &str = "place_changes";
/// Subscribes to [`NOTIFY_CHANNEL`]. `LISTEN` accepts no bind parameter.
const LISTEN_SQL: &str = "LISTEN place_changes";
const RECONNECT_DELAY: Duration = Duration::from_millis(500);

#[derive(Queryable, Selectable)]
#[diesel(table_name = places, check_for_backend(diesel::pg::Pg))]
struct PlaceEntryRow {
    ordinal: i64,
    #[diesel(embed)]
    place: PlaceRow,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = change_log, check_for_backend(diesel::pg::Pg))]
struct ChangeEntryRow {
    seq: i64,
    place_id: Uuid,
    successor: Option<Uuid>,
    /// The successor of `place_id` now, which a later merge may have set.
    #[diesel(select_expression = retired_ids::successor.nullable())]
    #[diesel(select_expression_type = Nullable<retired_ids::successor>)]
    current_successor: Option<Uuid>,
    #[diesel(embed)]
    place: PlaceRow,
}

/// A canonical place, once for each requested id that was merged into it, or once without `retired_id`.
#[derive(Queryable, Selectable)]
#[diesel(table_name = places, check_for_backend(diesel::pg::Pg))]
struct RequestedEntryRow {
    ordinal: i64,
    #[diesel(select_expression = retired_ids::id.nullable())]
    #[diesel(select_expression_type = Nullable<retired_ids::id>)]
    retired_id: Option<Uuid>,
    #[diesel(embed)]
    place: PlaceRow,
}

#[derive(Queryable)]
struct HighWaterMarksRow {
    last_place: Option<i64>,
    seq: i64,
    event_id: Uuid,
}

#[async_trait]
impl FeedRepository for Postgres {
    async fn get_high_water_marks(&self) -> StoreResult<HighWaterMarks> {
        read_high_water_marks(&*self.read_pool.get_connection().await?).await
    }

    async fn has_checkpoint(&self, checkpoint: Checkpoint) -> StoreResult<bool> {
        let logged = change_log::table.find(checkpoint.seq).filter(change_log::event_id.eq(checkpoint.event_id));
        let pruned = last_pruned_change::table
            .filter(last_pruned_change::seq.eq(checkpoint.seq))
            .filter(last_pruned_change::event_id.eq(checkpoint.event_id));
        let query = diesel::select(exists(logged).or(exists(pruned)));
        query.get_result(&mut self.read_pool.get_connection().await?).await.map_err(to_store_error)
    }

    async fn list_place_entries(&self, range: SequenceRange) -> StoreResult<FeedBatch> {
        let mut connection = self.read_pool.get_connection().await?;
        let rows: Vec<PlaceEntryRow> = places::table
            .filter(places::ordinal.between(range.from, range.to))
            .order(places::ordinal)
            .limit(range.count)
            .select(PlaceEntryRow::as_select())
            .load(&mut connection)
            .await
            .map_err(to_store_error)?;
        let entries =
            rows.into_iter().map(|row| build_live_entry(row.ordinal, row.place)).collect::<StoreResult<_>>()?;
        build_batch(&connection, entries).await
    }

    async fn list_change_entries(&self, range: SequenceRange) -> StoreResult<FeedBatch> {
        let mut connection = self.read_pool.get_connection().await?;
        let canonical_id = coalesce(retired_ids::successor.nullable(), change_log::place_id);
        let rows: Vec<ChangeEntryRow> = change_log::table
            .left_join(retired_ids::table.on(retired_ids::id.eq(change_log::place_id)))
            .inner_join(places::table.on(places::id.eq(canonical_id)))
            .filter(change_log::seq.between(range.from, range.to))
            .order(change_log::seq)
            .limit(range.count)
            .select(ChangeEntryRow::as_select())
            .load(&mut connection)
            .await
            .map_err(to_store_error)?;
        let entries = rows.into_iter().map(ChangeEntryRow::into_entry).collect::<StoreResult<_>>()?;
        build_batch(&connection, entries).await
    }

    async fn find_feed_entries(&self, ids: &[PlaceId]) -> StoreResult<Vec<FeedEntry>> {
        let successors =
            retired_ids::table.filter(retired_ids::id.eq_any(to_uuids(ids))).select(retired_ids::successor);
        let is_merged_into_place = retired_ids::successor.eq(places::id).and(retired_ids::id.eq_any(to_uuids(ids)));
        // Boxing before the join lets `retired_ids` occur in both the subquery and the outer query.
        let rows: Vec<RequestedEntryRow> = places::table
            .filter(places::id.eq_any(to_uuids(ids)).or(places::id.eq_any(array::<SqlUuid, _>(successors))))
            .select(places::id)
            .into_boxed::<Pg>()
            .left_join(retired_ids::table.on(is_merged_into_place))
            .select(RequestedEntryRow::as_select())
            .load(&mut self.read_pool.get_connection().await?)
            .await
            .map_err(to_store_error)?;
        let requested_ids: HashSet<Uuid> = ids.iter().map(|id| id.0).collect();
        let mut entries: HashMap<Uuid, FeedEntry> = HashMap::new();
        for row in rows {
            let canonical_id = row.place.id;
            entries.extend(row.retired_id.map(|id| (id, build_retired_entry(row.ordinal, id, canonical_id))));
            if requested_ids.contains(&canonical_id) {
                entries.insert(canonical_id, build_live_entry(row.ordinal, row.place)?);
            }
        }
        Ok(ids.iter().filter_map(|id| entries.remove(&id.0)).collect())
    }

    async fn wait_for_change(&self, seq: i64) {
        let notifications = self.last_seq_receiver.get_or_init(|| {
            let (sender, receiver) = watch::channel(0);
            self.runtime.spawn(run_change_listener(self.url.clone(), sender));
            receiver
        });
        // `wait_for` fails only when the runtime is shutting down.
        drop(notifications.clone().wait_for(|last| *last >= seq).await);
    }
}

impl ChangeEntryRow {
    fn into_entry(self) -> StoreResult<FeedEntry> {
        match self.successor.or(self.current_successor) {
            Some(successor) => Ok(build_retired_entry(self.seq, self.place_id, successor)),
            None => build_live_entry(self.seq, self.place),
        }
    }
}

fn build_live_entry(sid: i64, row: PlaceRow) -> StoreResult<FeedEntry> {
    let stored = row.into_stored()?;
    Ok(FeedEntry { sid, id: stored.id, content: FeedContent::Live(stored.place) })
}

fn build_retired_entry(sid: i64, id: Uuid, successor: Uuid) -> FeedEntry {
    FeedEntry { sid, id: PlaceId(id), content: FeedContent::Retired { successor: PlaceId(successor) } }
}

/// Adds the checkpoint to `entries`. `connection` must be the one that read them, so that no failover can occur between
/// the two reads.
async fn build_batch(connection: &AsyncPgConnection, entries: Vec<FeedEntry>) -> StoreResult<FeedBatch> {
    Ok(FeedBatch { entries, checkpoint: read_high_water_marks(connection).await?.last_change })
}

async fn read_high_water_marks(mut connection: &AsyncPgConnection) -> StoreResult<HighWaterMarks> {
    let select_last_place = || places::table.select(max(places::ordinal)).single_value();
    let select_last_seq = || change_log_head::table.select(change_log_head::last_seq).single_value();
    let logged = change_log::table.filter(change_log::seq.nullable().eq(select_last_seq())).select((
        select_last_place(),
        change_log::seq,
        change_log::event_id,
    ));
    let pruned = last_pruned_change::table.filter(last_pruned_change::seq.nullable().eq(select_last_seq())).select((
        select_last_place(),
        last_pruned_change::seq,
        last_pruned_change::event_id,
    ));
    let row: HighWaterMarksRow = logged.union_all(pruned).get_result(&mut connection).await.map_err(to_store_error)?;
    Ok(HighWaterMarks {
        last_place: row.last_place.unwrap_or(0),
        last_change: Checkpoint { seq: row.seq, event_id: row.event_id },
    })
}

async fn run_change_listener(url: String, last_change: watch::Sender<i64>) {
    while !last_change.is_closed() {
        // The error is ignored because feed readers get the same connection error and report it.
        drop(listen_for_changes(&url, &last_change).await);
        tokio::time::sleep(RECONNECT_DELAY).await;
    }
}

async fn listen_for_changes(url: &str, last_change: &watch::Sender<i64>) -> StoreResult<()> {
    let mut connection = open_connection(url.to_owned()).await?;
    connection.batch_execute(LISTEN_SQL).await.map_err(to_store_error)?;
    // Notifications sent before `LISTEN` are lost, so read the current value.
    let query = change_log_head::table.select(change_log_head::last_seq);
    let last_seq: i64 = query.get_result(&mut connection).await.map_err(to_store_error)?;
    last_change.send_replace(last_seq);
    let mut notifications = pin!(connection.notifications_stream());
    while let Some(Ok(notification)) = notifications.next().await {
        if let Ok(seq) = notification.payload.parse() {
            last_change.send_replace(seq);
        }
    }
    Ok(())
}
