//! The records that need a position, and the geocoder's misses.

use diesel::dsl::sql;
use diesel::sql_types::{Array, BigInt, Text, Timestamptz};
use diesel::upsert::excluded;
use diesel::{ExpressionMethods, QueryableByName, insert_into, sql_query};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::{Record, RecordKey, Source};
use place_ports::{PageRequest, StoreResult, StoredRecord, compute_fingerprint, serialize_record};

use crate::bulk::unnest_column;
use crate::columns::parse_column;
use crate::error::to_store_error;
use crate::schema::geocoder_misses;
use crate::tables::decode_rows;
use crate::tables::records::RecordRow;

/// Defines `unlocated_records` and `records_to_geocode`, which have the columns of `records`.
const WITH_CLAUSE: &str = include_str!("sql/with_unlocated_records.sql");

#[derive(QueryableByName)]
struct SourceCountRow {
    #[diesel(sql_type = Text)]
    source: String,
    #[diesel(sql_type = BigInt)]
    record_count: i64,
}

pub async fn count_unlocated_records(mut connection: &AsyncPgConnection) -> StoreResult<Vec<(Source, u64)>> {
    let query =
        sql_query(WITH_CLAUSE).sql("SELECT source, count(*) AS record_count FROM unlocated_records GROUP BY source");
    decode_rows(query.load::<SourceCountRow>(&mut connection).await, |row| {
        Ok((parse_column::<Source>(&row.source)?, row.record_count.cast_unsigned()))
    })
}

pub async fn list_unlocated_records(
    mut connection: &AsyncPgConnection,
    source: &Source,
    page: PageRequest,
) -> StoreResult<Vec<Record>> {
    let query = sql_query(WITH_CLAUSE)
        .sql("SELECT * FROM unlocated_records WHERE source = $1 ORDER BY source_id LIMIT $2 OFFSET $3")
        .bind::<Text, _>(source.get_name())
        .bind::<BigInt, _>(i64::from(page.size))
        .bind::<BigInt, _>(page.get_offset());
    decode_rows(query.load::<RecordRow>(&mut connection).await, |row| Ok(row.into_stored()?.record))
}

/// Returns unlocated records without a recent geocoder miss. `among` restricts them to the given keys.
pub async fn find_records_to_geocode(
    mut connection: &AsyncPgConnection,
    among: Option<&[&RecordKey]>,
    limit: usize,
) -> StoreResult<Vec<StoredRecord>> {
    let result = if let Some(keys) = among {
        let (sources, ids) = split_keys(keys);
        sql_query(WITH_CLAUSE)
            .sql(
                "SELECT * FROM records_to_geocode \
                 JOIN unnest($1, $2) AS k(source, source_id) USING (source, source_id) LIMIT $3",
            )
            .bind::<Array<Text>, _>(sources)
            .bind::<Array<Text>, _>(ids)
            .bind::<BigInt, _>(limit as i64)
            .load::<RecordRow>(&mut connection)
            .await
    } else {
        sql_query(WITH_CLAUSE)
            .sql("SELECT * FROM records_to_geocode LIMIT $1")
            .bind::<BigInt, _>(limit as i64)
            .load::<RecordRow>(&mut connection)
            .await
    };
    decode_rows(result, RecordRow::into_stored)
}

pub async fn save_misses(mut connection: &AsyncPgConnection, keys: &[&RecordKey]) -> StoreResult<()> {
    let (sources, ids) = split_keys(keys);
    let statement = sql_query(include_str!("sql/save_geocoder_misses.sql"))
        .bind::<Array<Text>, _>(sources)
        .bind::<Array<Text>, _>(ids);
    statement.execute(&mut connection).await.map(drop).map_err(to_store_error)
}

/// Stores a miss that never expires for each of `records`.
pub async fn save_permanent_misses(mut connection: &AsyncPgConnection, records: &[&Record]) -> StoreResult<()> {
    if records.is_empty() {
        return Ok(());
    }
    let insertion = insert_into(geocoder_misses::table).values((
        geocoder_misses::source.eq(unnest_column(records, |record| record.key.source.get_name())),
        geocoder_misses::source_id.eq(unnest_column(records, |record| record.key.id.as_str())),
        geocoder_misses::fingerprint
            .eq(unnest_column(records, |record| compute_fingerprint(&serialize_record(record)))),
        geocoder_misses::missed_at.eq(sql::<Timestamptz>("'infinity'")),
    ));
    let upsert = insertion.on_conflict((geocoder_misses::source, geocoder_misses::source_id)).do_update().set((
        geocoder_misses::fingerprint.eq(excluded(geocoder_misses::fingerprint)),
        geocoder_misses::missed_at.eq(excluded(geocoder_misses::missed_at)),
    ));
    upsert.execute(&mut connection).await.map(drop).map_err(to_store_error)
}

/// Returns the source names and the source ids of `keys`.
fn split_keys<'a>(keys: &[&'a RecordKey]) -> (Vec<&'a str>, Vec<&'a str>) {
    keys.iter().map(|key| (key.source.get_name(), key.id.as_str())).unzip()
}
