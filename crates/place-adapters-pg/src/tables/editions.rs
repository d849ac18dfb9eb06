//! The editions of each source, with their rows packed into one column.

use chrono::{DateTime, NaiveDateTime};
use diesel::dsl::{Find, exists};
use diesel::sql_types::{Nullable, Text, Timestamp};
use diesel::upsert::excluded;
use diesel::{
    ExpressionMethods, Insertable, QueryDsl, QueryResult, Queryable, QueryableByName, Selectable, SelectableHelper,
    delete, insert_into, sql_query,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::Source;
use place_domain::versioning::RecordFields;
use place_ports::{Edition, EditionRow, StoreResult};

use crate::columns::parse_column;
use crate::error::{to_decode_error, to_store_error};
use crate::functions::octet_length;
use crate::schema::editions;

const PACKED_ROW_BYTES: usize = 20;
/// Out of range for a timestamp, so it is decoded as `None`.
const NO_TIMESTAMP: i64 = i64::MIN;

#[derive(Insertable, Queryable, Selectable)]
#[diesel(table_name = editions, check_for_backend(diesel::pg::Pg), treat_none_as_default_value = false)]
struct PackedEdition {
    source: String,
    edition: NaiveDateTime,
    content_hash: i64,
    extent: Option<serde_json::Value>,
    packed_rows: Vec<u8>,
}

#[derive(QueryableByName)]
struct NewestEditionRow {
    #[diesel(sql_type = Nullable<Timestamp>)]
    edition: Option<NaiveDateTime>,
}

fn decode_editions(result: QueryResult<Vec<PackedEdition>>) -> StoreResult<Vec<Edition>> {
    let decode_edition = |packed: PackedEdition| {
        Ok(Edition {
            source: parse_column(&packed.source)?,
            timestamp: packed.edition,
            content_hash: packed.content_hash,
            extent: packed.extent.map(serde_json::from_value).transpose().map_err(to_decode_error)?,
            rows: packed.packed_rows.as_chunks().0.iter().map(unpack_row).collect(),
        })
    };
    result.map_err(to_store_error)?.into_iter().map(decode_edition).collect()
}

fn unpack_row(bytes: &[u8; PACKED_ROW_BYTES]) -> EditionRow {
    let micros = i64::from_le_bytes(std::array::from_fn(|index| bytes[8 + index]));
    EditionRow {
        id_hash: u64::from_le_bytes(std::array::from_fn(|index| bytes[index])),
        timestamp: DateTime::from_timestamp_micros(micros).map(|time| time.naive_utc()),
        fields: RecordFields::from_bits_retain(u32::from_le_bytes(std::array::from_fn(|index| bytes[16 + index]))),
    }
}

fn filter_by_key(edition: &Edition) -> Find<editions::table, (&str, NaiveDateTime, i64)> {
    editions::table.find((edition.source.get_name(), edition.timestamp, edition.content_hash))
}

pub async fn has_edition(mut connection: &AsyncPgConnection, edition: &Edition) -> StoreResult<bool> {
    diesel::select(exists(filter_by_key(edition))).get_result(&mut connection).await.map_err(to_store_error)
}

pub async fn find_newest_edition(
    mut connection: &AsyncPgConnection,
    source: &Source,
) -> StoreResult<Option<NaiveDateTime>> {
    let query = sql_query(include_str!("../sql/find_newest_edition.sql")).bind::<Text, _>(source.get_name());
    query.get_result::<NewestEditionRow>(&mut connection).await.map(|row| row.edition).map_err(to_store_error)
}

/// Returns the editions of `source` whose timestamp is after `timestamp`.
pub async fn find_newer_editions(
    mut connection: &AsyncPgConnection,
    source: &Source,
    timestamp: NaiveDateTime,
) -> StoreResult<Vec<Edition>> {
    let query = editions::table.filter(editions::source.eq(source.get_name())).filter(editions::edition.gt(timestamp));
    decode_editions(query.select(PackedEdition::as_select()).load(&mut connection).await)
}

/// Returns the editions of the same source that are no newer than `edition` and have at most `max_row_count` rows.
pub async fn find_older_editions(
    mut connection: &AsyncPgConnection,
    edition: &Edition,
    max_row_count: usize,
) -> StoreResult<Vec<Edition>> {
    let max_byte_count = i32::try_from(max_row_count * PACKED_ROW_BYTES).unwrap_or(i32::MAX);
    let query = editions::table
        .filter(editions::source.eq(edition.source.get_name()))
        .filter(editions::edition.le(edition.timestamp))
        .filter(octet_length(editions::packed_rows).le(max_byte_count));
    decode_editions(query.select(PackedEdition::as_select()).load(&mut connection).await)
}

/// Inserts `edition`, or replaces the rows of the stored one.
pub async fn write_edition(mut connection: &AsyncPgConnection, edition: &Edition) -> StoreResult<()> {
    let mut packed_rows = Vec::with_capacity(edition.rows.len() * PACKED_ROW_BYTES);
    for row in &edition.rows {
        packed_rows.extend(row.id_hash.to_le_bytes());
        packed_rows.extend(row.timestamp.map_or(NO_TIMESTAMP, |time| time.and_utc().timestamp_micros()).to_le_bytes());
        packed_rows.extend(row.fields.bits().to_le_bytes());
    }
    let packed = PackedEdition {
        source: edition.source.get_name().to_owned(),
        edition: edition.timestamp,
        content_hash: edition.content_hash,
        extent: edition.extent.as_ref().map(|extent| serde_json::json!(extent)),
        packed_rows,
    };
    insert_into(editions::table)
        .values(packed)
        .on_conflict((editions::source, editions::edition, editions::content_hash))
        .do_update()
        .set(editions::packed_rows.eq(excluded(editions::packed_rows)))
        .execute(&mut connection)
        .await
        .map(drop)
        .map_err(to_store_error)
}

pub async fn delete_edition(mut connection: &AsyncPgConnection, edition: &Edition) -> StoreResult<()> {
    delete(filter_by_key(edition)).execute(&mut connection).await.map(drop).map_err(to_store_error)
}

pub async fn delete_source_editions(mut connection: &AsyncPgConnection, source: &Source) -> StoreResult<()> {
    let statement = delete(editions::table).filter(editions::source.eq(source.get_name()));
    statement.execute(&mut connection).await.map(drop).map_err(to_store_error)
}
