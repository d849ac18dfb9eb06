use async_trait::async_trait;
use chrono::{DateTime, NaiveDateTime, Utc};
use diesel::sql_types::{BigInt, Nullable, Text, Timestamp};
use diesel::{
    ExpressionMethods, QueryDsl, Queryable, QueryableByName, Selectable, SelectableHelper, insert_into, sql_query,
    update,
};
use diesel_async::{RunQueryDsl, SimpleAsyncConnection};
use place_domain::{Record, RecordKey, Source};
use place_ports::{
    Edition, ImportReport, RecordSummary, RegistryRepository, RulesVersion, StoreResult, StoredRecord, Transaction,
    TransactionMode, UpgradeFinding,
};

use crate::error::to_store_error;
use crate::schema::{records, rules_version, upgrade_findings};
use crate::tables::records::find_fingerprints;
use crate::tables::{decode_rows, editions, import_reports, to_uuids};
use crate::transaction::RegistryTransaction;
use crate::{Postgres, geocoding};

const MIN_RECORDS_FOR_ANALYZE: u64 = 20_000;

#[derive(Queryable, Selectable)]
#[diesel(table_name = rules_version, check_for_backend(diesel::pg::Pg))]
struct RulesVersionRow {
    version: i32,
    version_1_ended_at: DateTime<Utc>,
}

#[derive(QueryableByName)]
#[diesel(table_name = records)]
struct RecordSummaryRow {
    source_id: String,
    name: String,
    received_at: DateTime<Utc>,
    district_code: Option<i32>,
    #[diesel(sql_type = Nullable<Timestamp>)]
    source_timestamp: Option<NaiveDateTime>,
}

#[derive(QueryableByName)]
#[diesel(table_name = upgrade_findings)]
struct FindingRow {
    description: String,
}

#[async_trait]
impl RegistryRepository for Postgres {
    async fn begin_transaction(&self, mode: TransactionMode) -> StoreResult<Box<dyn Transaction>> {
        let connection = match mode {
            TransactionMode::ReadWrite => self.write_pool.begin_transaction().await?,
            TransactionMode::ReadOnly => self.read_pool.begin_snapshot().await?,
        };
        Ok(Box::new(RegistryTransaction::from_connection(connection, mode).await?))
    }

    async fn get_fingerprints(&self, keys: &[&RecordKey]) -> StoreResult<Vec<Option<i64>>> {
        let connection = self.read_pool.get_connection().await?;
        let mut fingerprints = Vec::with_capacity(keys.len());
        for keys in keys.chunk_by(|a, b| a.source == b.source) {
            let stored = find_fingerprints(&connection, keys).await?;
            fingerprints.extend(keys.iter().map(|key| stored.get(&key.id).copied()));
        }
        Ok(fingerprints)
    }

    async fn list_record_summaries(
        &self,
        source: &Source,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<RecordSummary>> {
        let mut connection = self.read_pool.get_connection().await?;
        let query = sql_query(include_str!("sql/list_record_summaries.sql"))
            .bind::<Text, _>(source.get_name())
            .bind::<Text, _>(after)
            .bind::<BigInt, _>(limit as i64);
        decode_rows(query.load::<RecordSummaryRow>(&mut connection).await, |row| {
            Ok(RecordSummary {
                id: row.source_id,
                name: row.name,
                received_at: row.received_at,
                district_code: row.district_code.map(i32::cast_unsigned),
                source_timestamp: row.source_timestamp,
            })
        })
    }

    async fn list_record_names(
        &self,
        source: &Source,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<(String, String)>> {
        records::table
            .filter(records::source.eq(source.get_name()))
            .filter(records::source_id.gt(after))
            .order(records::source_id)
            .select((records::source_id, records::name))
            .limit(limit as i64)
            .load(&mut self.read_pool.get_connection().await?)
            .await
            .map_err(to_store_error)
    }

    async fn find_newer_editions(&self, source: &Source, timestamp: NaiveDateTime) -> StoreResult<Vec<Edition>> {
        editions::find_newer_editions(&*self.read_pool.get_connection().await?, source, timestamp).await
    }

    async fn find_newest_edition(&self, source: &Source) -> StoreResult<Option<NaiveDateTime>> {
        editions::find_newest_edition(&*self.read_pool.get_connection().await?, source).await
    }

    async fn get_rules_version(&self) -> StoreResult<RulesVersion> {
        let query = rules_version::table.select(RulesVersionRow::as_select());
        let row = query.get_result(&mut self.read_pool.get_connection().await?).await.map_err(to_store_error)?;
        Ok(RulesVersion { version: row.version, version_1_ended_at: row.version_1_ended_at })
    }

    async fn set_rules_version(&self, version: i32) -> StoreResult<()> {
        let statement = update(rules_version::table).set(rules_version::version.eq(version));
        statement.execute(&mut self.write_pool.get_connection().await?).await.map(drop).map_err(to_store_error)
    }

    async fn save_upgrade_findings(&self, findings: &[UpgradeFinding]) -> StoreResult<()> {
        if findings.is_empty() {
            return Ok(());
        }
        let mut transaction = self.write_pool.begin_transaction().await?;
        for UpgradeFinding { description, places } in findings {
            insert_into(upgrade_findings::table)
                .values((
                    upgrade_findings::description.eq(description),
                    upgrade_findings::place_ids.eq(to_uuids(places)),
                ))
                .on_conflict_do_nothing()
                .execute(&mut &*transaction)
                .await
                .map_err(to_store_error)?;
        }
        transaction.commit().await
    }

    async fn find_open_upgrade_findings(&self) -> StoreResult<Vec<String>> {
        let mut connection = self.read_pool.get_connection().await?;
        let query = sql_query(include_str!("sql/find_open_upgrade_findings.sql"));
        decode_rows(query.load::<FindingRow>(&mut connection).await, |row| Ok(row.description))
    }

    async fn count_unlocated_records(&self) -> StoreResult<Vec<(Source, u64)>> {
        geocoding::count_unlocated_records(&*self.read_pool.get_connection().await?).await
    }

    async fn find_records_to_geocode(
        &self,
        among: Option<&[&RecordKey]>,
        limit: usize,
    ) -> StoreResult<Vec<StoredRecord>> {
        geocoding::find_records_to_geocode(&*self.read_pool.get_connection().await?, among, limit).await
    }

    async fn save_import_report(&self, sources: &[Source], report: &ImportReport) -> StoreResult<()> {
        let connection = self.read_pool.get_connection().await?;
        import_reports::write_import_report(&connection, sources, report).await?;
        if report.summary.count_written_records() >= MIN_RECORDS_FOR_ANALYZE {
            // Searches are slow until the GIN pending list is flushed and the statistics are updated, and autovacuum
            // can take minutes to start.
            let statements = "SELECT gin_clean_pending_list('places_by_term'); \
                SET LOCAL default_statistics_target = 25; ANALYZE (SKIP_LOCKED) places";
            (&*connection).batch_execute(statements).await.map_err(to_store_error)?;
        }
        Ok(())
    }

    async fn exclude_from_geocoding(&self, records: &[&Record]) -> StoreResult<()> {
        geocoding::save_permanent_misses(&*self.read_pool.get_connection().await?, records).await
    }

    async fn save_geocoder_misses(&self, keys: &[&RecordKey]) -> StoreResult<()> {
        if keys.is_empty() {
            return Ok(());
        }
        geocoding::save_misses(&*self.read_pool.get_connection().await?, keys).await
    }
}
