use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use diesel::sql_types::{BigInt, Text, Timestamptz};
use diesel::{QueryDsl, Queryable, Selectable, SelectableHelper, sql_query};
use diesel_async::RunQueryDsl;
use futures_util::try_join;
use place_domain::{PlaceId, RecordKey, Source};
use place_ports::{
    ChangeLogHead, ChangeSet, ComponentId, ComponentRows, DerivedState, Edition, PendingValue, RegistryVersion,
    StoreResult, StoredDecision, StoredRecord, StoredReviewPair, Transaction, TransactionMode,
};
use uuid::Uuid;

use crate::bulk::WriteMode;
use crate::connect::OpenTransaction;
use crate::error::to_store_error;
use crate::feeds::NOTIFY_CHANNEL;
use crate::functions::clock_timestamp;
use crate::lookups;
use crate::schema::change_log_head;
use crate::tables::{
    blocking_keys, change_log, decisions, editions, outbox_retries, pending_values, places, records, retired_ids,
    review_pairs,
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = change_log_head, check_for_backend(diesel::pg::Pg))]
struct HeadRow {
    #[diesel(select_expression = clock_timestamp(), select_expression_type = clock_timestamp)]
    read_at: DateTime<Utc>,
    committed_at: DateTime<Utc>,
    last_component_id: i64,
    last_seq: i64,
}

pub struct RegistryTransaction {
    connection: OpenTransaction,
    head: ChangeLogHead,
    last_seq: AtomicI64,
    has_written: AtomicBool,
}

impl RegistryTransaction {
    pub async fn from_connection(mut connection: OpenTransaction, mode: TransactionMode) -> StoreResult<Self> {
        let query = change_log_head::table.select(HeadRow::as_select());
        let result = if mode == TransactionMode::ReadWrite {
            // Advisory locks are granted in FIFO order. The row lock on `change_log_head` is not, so an import could
            // reacquire it immediately and starve other writers.
            connection.execute_batch("SELECT pg_advisory_xact_lock(hashtext('place writers'))").await?;
            query.for_update().get_result::<HeadRow>(&mut &*connection).await
        } else {
            query.get_result::<HeadRow>(&mut &*connection).await
        };
        let row = result.map_err(to_store_error)?;
        Ok(Self {
            connection,
            head: ChangeLogHead {
                now: row.read_at.max(row.committed_at + TimeDelta::microseconds(1)),
                last_component_id: ComponentId(row.last_component_id),
                version: RegistryVersion(row.committed_at),
            },
            last_seq: row.last_seq.into(),
            has_written: false.into(),
        })
    }
}

#[async_trait]
impl Transaction for RegistryTransaction {
    fn get_head(&self) -> ChangeLogHead {
        self.head
    }

    async fn find_records(&mut self, keys: &[&RecordKey]) -> StoreResult<Vec<StoredRecord>> {
        let mut keys = keys.to_vec();
        keys.sort_by_key(|key| &key.source);
        let mut found = Vec::new();
        for keys in keys.chunk_by(|a, b| a.source == b.source) {
            found.extend(records::find_records(&self.connection, keys).await?);
        }
        Ok(found)
    }

    async fn list_records_after(&mut self, after: Option<&RecordKey>, limit: usize) -> StoreResult<Vec<StoredRecord>> {
        records::list_records_after(&self.connection, after, limit).await
    }

    async fn load_components(
        &mut self,
        key_hashes: &[u64],
        component_ids: &[ComponentId],
    ) -> StoreResult<ComponentRows> {
        let connection = &*self.connection;
        let mut requested_ids = blocking_keys::find_components(connection, key_hashes).await?;
        requested_ids.extend_from_slice(component_ids);
        let records = records::find_records_in_components(connection, &requested_ids).await?;
        let found_ids: Vec<ComponentId> = records.iter().map(|stored| stored.assignment.component_id).collect();
        Ok(ComponentRows { records, decisions: decisions::find_decisions_in_components(connection, &found_ids).await? })
    }

    async fn load_derived_state(
        &mut self,
        ids: &[PlaceId],
        component_ids: &[ComponentId],
    ) -> StoreResult<DerivedState> {
        let connection = &*self.connection;
        let (places, retired_ids, review_pairs, pending_values) = try_join!(
            places::find_live_places(connection, ids),
            retired_ids::find_retired_ids(connection, ids),
            review_pairs::find_pairs_in_components(connection, component_ids),
            pending_values::find_values_in_components(connection, component_ids),
        )?;
        Ok(DerivedState { places, retired_ids, review_pairs, pending_values })
    }

    async fn find_component_ids(&mut self, ids: &[PlaceId]) -> StoreResult<Vec<(PlaceId, ComponentId)>> {
        lookups::find_component_ids(&self.connection, ids).await
    }

    async fn find_decisions(&mut self, ids: &[Uuid]) -> StoreResult<Vec<StoredDecision>> {
        decisions::find_decisions(&self.connection, ids).await
    }

    async fn find_decisions_on_places(&mut self, ids: &[PlaceId]) -> StoreResult<Vec<StoredDecision>> {
        decisions::find_decisions_on_places(&self.connection, ids).await
    }

    async fn find_decisions_after(&mut self, after: Option<Uuid>, limit: usize) -> StoreResult<Vec<StoredDecision>> {
        decisions::find_decisions_after(&self.connection, after.unwrap_or_default(), limit).await
    }

    async fn has_edition(&mut self, edition: &Edition) -> StoreResult<bool> {
        editions::has_edition(&self.connection, edition).await
    }

    async fn find_older_editions(&mut self, edition: &Edition, max_row_count: usize) -> StoreResult<Vec<Edition>> {
        editions::find_older_editions(&self.connection, edition, max_row_count).await
    }

    async fn save_edition(&mut self, edition: &Edition) -> StoreResult<()> {
        editions::write_edition(&self.connection, edition).await
    }

    async fn delete_edition(&mut self, edition: &Edition) -> StoreResult<()> {
        editions::delete_edition(&self.connection, edition).await
    }

    async fn delete_editions(&mut self, source: &Source) -> StoreResult<()> {
        editions::delete_source_editions(&self.connection, source).await
    }

    async fn find_pending_value(&mut self, id: Uuid) -> StoreResult<Option<PendingValue>> {
        pending_values::find_pending_value(&self.connection, id).await
    }

    async fn find_review_pair(&mut self, id: Uuid) -> StoreResult<Option<StoredReviewPair>> {
        review_pairs::find_review_pair(&self.connection, id).await
    }

    async fn find_missing_blocking_keys(
        &mut self,
        keys: &[(u64, ComponentId)],
    ) -> StoreResult<Vec<(u64, ComponentId)>> {
        blocking_keys::find_missing_keys(&self.connection, keys).await
    }

    async fn write_changes(&self, change_set: &ChangeSet<'_>) -> StoreResult<()> {
        let (connection, now) = (&*self.connection, self.head.now);
        self.has_written.fetch_or(!change_set.count_rows_by_kind().is_empty(), Relaxed);
        let last_seq = self.last_seq.fetch_add(change_set.log_entries.len() as i64, Relaxed);
        let retired_place_ids: Vec<PlaceId> = change_set.retired_ids.iter().map(|retired| retired.id).collect();
        // These statements are pipelined: the server runs one while the next is encoded. They write disjoint rows and
        // their triggers are deferred, so they can run in any order.
        try_join!(
            blocking_keys::insert_keys(connection, &change_set.added_blocking_keys),
            blocking_keys::delete_keys(connection, &change_set.removed_blocking_keys),
            records::write_records(connection, &change_set.new_records, now, WriteMode::Insert),
            records::write_records(connection, &change_set.changed_records, now, WriteMode::Upsert),
            places::write_places(connection, &change_set.new_places, WriteMode::Insert),
            places::write_places(connection, &change_set.changed_places, WriteMode::Upsert),
            places::delete_places(connection, &retired_place_ids),
            retired_ids::write_retired_ids(connection, &change_set.retired_ids),
            retired_ids::delete_retired_ids(connection, &change_set.restored_ids),
            decisions::write_decisions(connection, &change_set.decisions),
            review_pairs::write_review_pairs(connection, &change_set.review_pairs),
            review_pairs::delete_review_pairs(connection, &change_set.removed_review_pair_ids),
            pending_values::write_pending_values(connection, &change_set.pending_values),
            pending_values::delete_pending_values(connection, &change_set.superseded_pending_value_ids),
            change_log::append_changes(connection, &change_set.log_entries, last_seq),
            outbox_retries::write_retry_events(connection, &change_set.adopted_events),
        )
        .map(drop)
    }

    async fn commit(&mut self, last_component_id: ComponentId) -> StoreResult<()> {
        if *self.has_written.get_mut() {
            let statement = sql_query(include_str!("sql/update_change_log_head.sql"))
                .bind::<Timestamptz, _>(self.head.now)
                .bind::<BigInt, _>(*self.last_seq.get_mut())
                .bind::<BigInt, _>(last_component_id.0)
                .bind::<Text, _>(NOTIFY_CHANNEL);
            statement.execute(&mut &*self.connection).await.map_err(to_store_error)?;
        }
        self.connection.commit().await
    }
}
