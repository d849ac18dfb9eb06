use std::collections::HashMap;

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use diesel::pg::Pg;
use diesel::query_builder::{BoxedSqlQuery, SqlQuery};
use diesel::sql_types::{Array, BigInt, Nullable, Text};
use diesel::upsert::excluded;
use diesel::{
    ExpressionMethods, QueryDsl, Queryable, QueryableByName, Selectable, SelectableHelper, insert_into, sql_query,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use itertools::Itertools;
use place_domain::versioning::{FieldVersion, RecordFields, VersionedRecord};
use place_domain::{BusinessStatus, Code, Details, Entry, Link, PlaceId, Position, Record, RecordKey};
use place_ports::{
    ComponentId, RecordAssignment, RecordWrite, StoreResult, StoredRecord, compute_fingerprint, serialize_record,
};
use uuid::Uuid;

use super::{decode_rows, to_component_ids};
use crate::bulk::{WriteMode, unnest_column, unnest_uuid_arrays};
use crate::columns::{JsonColumn, parse_column};
use crate::error::{to_decode_error, to_store_error};
use crate::schema::records;

#[derive(Queryable, QueryableByName, Selectable)]
#[diesel(table_name = records, check_for_backend(diesel::pg::Pg))]
pub struct RecordRow {
    component_id: i64,
    place_id: Option<Uuid>,
    anchored_ids: Option<Vec<Uuid>>,
    link: Option<JsonColumn<Link>>,
    adopted_link_id: Option<Uuid>,
    received_at: DateTime<Utc>,
    source: String,
    source_id: String,
    name: String,
    is_withdrawn: bool,
    is_retracted: bool,
    status: Option<String>,
    modified_at: Option<NaiveDateTime>,
    permitted_on: Option<NaiveDate>,
    closed_on: Option<NaiveDate>,
    address_road: Option<String>,
    address_jibun: Option<String>,
    sido_name: Option<String>,
    lcls1: Option<String>,
    lcls2: Option<String>,
    lcls3: Option<String>,
    tel: Option<String>,
    details: Option<JsonColumn<Box<Details>>>,
    lat: Option<f64>,
    lon: Option<f64>,
    position_origin: Option<String>,
    position_repaired: bool,
    edition: Option<NaiveDateTime>,
    supplied_fields: Option<i32>,
    field_versions: Option<JsonColumn<Vec<FieldVersion>>>,
}

impl RecordRow {
    pub fn into_stored(self) -> StoreResult<StoredRecord> {
        let position = self.decode_position()?;
        let record = Record {
            key: RecordKey { source: parse_column(&self.source)?, id: self.source_id },
            name: self.name,
            withdrawn: self.is_withdrawn,
            retracted: self.is_retracted,
            address_road: self.address_road,
            address_jibun: self.address_jibun,
            sido_name: self.sido_name,
            position,
            lcls1: self.lcls1,
            lcls2: self.lcls2,
            lcls3: self.lcls3,
            tel: self.tel,
            status: self.status.as_deref().map(parse_column).transpose()?,
            modified_at: self.modified_at,
            permitted_on: self.permitted_on,
            closed_on: self.closed_on,
            details: self.details.map(|details| details.0),
        };
        let assignment = RecordAssignment {
            component_id: ComponentId(self.component_id),
            place: self.place_id.map(PlaceId),
            anchored_place_ids: self.anchored_ids.into_iter().flatten().map(PlaceId).collect(),
            link: self.link.map(|link| link.0),
            adopted_link_id: self.adopted_link_id,
        };
        let layout_fields = self
            .supplied_fields
            .map_or(RecordFields::all(), |bits| RecordFields::from_bits_retain(bits.cast_unsigned()));
        let VersionedRecord { record, mut versions } = VersionedRecord::new(record, layout_fields, self.edition);
        if let Some(JsonColumn(stored_versions)) = self.field_versions {
            versions = stored_versions.into_iter().collect();
        }
        Ok(StoredRecord { record, versions, assignment, received_at: self.received_at })
    }

    fn decode_position(&self) -> StoreResult<Option<Position>> {
        let (Some(lat), Some(lon), Some(origin)) = (self.lat, self.lon, self.position_origin.as_deref()) else {
            return Ok(None);
        };
        let mut position = Position::new(lat, lon, parse_column(origin)?)
            .ok_or_else(|| to_decode_error(format!("record position {lat}, {lon} lies outside Korea")))?;
        position.repaired = self.position_repaired;
        Ok(Some(position))
    }
}

#[derive(QueryableByName)]
#[diesel(table_name = records, check_for_backend(diesel::pg::Pg))]
struct FingerprintRow {
    source_id: String,
    fingerprint: i64,
}

/// Returns the records with `keys`, which must all have the same source.
pub async fn find_records(mut connection: &AsyncPgConnection, keys: &[&RecordKey]) -> StoreResult<Vec<StoredRecord>> {
    let query = bind_keys(include_str!("../sql/find_records_by_keys.sql"), keys);
    decode_rows(query.load::<RecordRow>(&mut connection).await, RecordRow::into_stored)
}

/// Returns the fingerprints of the records with `keys` by source id. `keys` must all have the same source.
pub async fn find_fingerprints(
    mut connection: &AsyncPgConnection,
    keys: &[&RecordKey],
) -> StoreResult<HashMap<String, i64>> {
    let statement =
        concat!("SELECT source_id, fingerprint FROM (", include_str!("../sql/find_records_by_keys.sql"), ") r");
    let rows = bind_keys(statement, keys).load::<FingerprintRow>(&mut connection).await.map_err(to_store_error)?;
    Ok(rows.into_iter().map(|row| (row.source_id, row.fingerprint)).collect())
}

/// Binds the parameters of `find_records_by_keys.sql`.
fn bind_keys<'a>(statement: &str, keys: &[&'a RecordKey]) -> BoxedSqlQuery<'a, Pg, SqlQuery> {
    let ids: Vec<&str> = keys.iter().map(|key| key.id.as_str()).unique().collect();
    let (first, last) = (ids.iter().min().copied(), ids.iter().max().copied());
    sql_query(statement)
        .into_boxed::<Pg>()
        .bind::<Nullable<Text>, _>(keys.first().map(|key| key.source.get_name()))
        .bind::<Array<Text>, _>(ids)
        .bind::<Nullable<Text>, _>(first)
        .bind::<Nullable<Text>, _>(last)
}

pub async fn find_records_in_components(
    mut connection: &AsyncPgConnection,
    component_ids: &[ComponentId],
) -> StoreResult<Vec<StoredRecord>> {
    let query = records::table
        .filter(records::component_id.eq_any(to_component_ids(component_ids)))
        .select(RecordRow::as_select());
    decode_rows(query.load::<RecordRow>(&mut connection).await, RecordRow::into_stored)
}

pub async fn list_records_after(
    mut connection: &AsyncPgConnection,
    after: Option<&RecordKey>,
    limit: usize,
) -> StoreResult<Vec<StoredRecord>> {
    let (source, id) = after.map_or(("", ""), |key| (key.source.get_name(), key.id.as_str()));
    let query = sql_query(include_str!("../sql/list_records_after.sql"))
        .bind::<Text, _>(source)
        .bind::<Text, _>(id)
        .bind::<BigInt, _>(limit as i64);
    decode_rows(query.load::<RecordRow>(&mut connection).await, RecordRow::into_stored)
}

/// Returns the version of `entry` if it has exactly one and the `edition` and `supplied_fields` columns can store it.
fn get_only_version(entry: &Entry) -> Option<&FieldVersion> {
    match &entry.versions[..] {
        [only] if only.timestamp == entry.get_record().get_source_timestamp() => Some(only),
        _ => None,
    }
}

pub async fn write_records(
    mut connection: &AsyncPgConnection,
    writes: &[RecordWrite<'_>],
    now: DateTime<Utc>,
    mode: WriteMode,
) -> StoreResult<()> {
    if writes.is_empty() {
        return Ok(());
    }
    let mut rows: Vec<(&RecordWrite, &Record)> = writes.iter().map(|write| (write, write.entry.get_record())).collect();
    // Inserting in key order fills the primary key's pages instead of splitting them in half.
    rows.sort_unstable_by_key(|(_, record)| &record.key);
    let insertion = insert_into(records::table).values((
        records::source.eq(unnest_column(&rows, |(_, record)| record.key.source.get_name())),
        records::source_id.eq(unnest_column(&rows, |(_, record)| record.key.id.as_str())),
        records::name.eq(unnest_column(&rows, |(_, record)| record.name.as_str())),
        records::is_withdrawn.eq(unnest_column(&rows, |(_, record)| record.withdrawn)),
        records::is_retracted.eq(unnest_column(&rows, |(_, record)| record.retracted)),
        records::edition.eq(unnest_column(&rows, |(write, _)| {
            write.entry.versions.iter().filter_map(|version| version.edition).max()
        })),
        records::supplied_fields.eq(unnest_column(&rows, |(write, _)| {
            get_only_version(write.entry).map(|version| version.fields.bits().cast_signed())
        })),
        records::field_versions.eq(unnest_column(&rows, |(write, _)| {
            let versions = &write.entry.versions[..];
            (!versions.is_empty() && get_only_version(write.entry).is_none()).then_some(JsonColumn(versions))
        })),
        records::status.eq(unnest_column(&rows, |(_, record)| record.status.map(BusinessStatus::code))),
        records::modified_at.eq(unnest_column(&rows, |(_, record)| record.modified_at)),
        records::permitted_on.eq(unnest_column(&rows, |(_, record)| record.permitted_on)),
        records::closed_on.eq(unnest_column(&rows, |(_, record)| record.closed_on)),
        records::address_road.eq(unnest_column(&rows, |(_, record)| record.address_road.as_deref())),
        records::address_jibun.eq(unnest_column(&rows, |(_, record)| record.address_jibun.as_deref())),
        records::sido_name.eq(unnest_column(&rows, |(_, record)| record.sido_name.as_deref())),
        records::lcls1.eq(unnest_column(&rows, |(_, record)| record.lcls1.as_deref())),
        records::lcls2.eq(unnest_column(&rows, |(_, record)| record.lcls2.as_deref())),
        records::lcls3.eq(unnest_column(&rows, |(_, record)| record.lcls3.as_deref())),
        records::tel.eq(unnest_column(&rows, |(_, record)| record.tel.as_deref())),
        records::details.eq(unnest_column(&rows, |(_, record)| record.details.as_ref().map(JsonColumn))),
        records::lat.eq(unnest_column(&rows, |(_, record)| record.position.map(|point| point.lat()))),
        records::lon.eq(unnest_column(&rows, |(_, record)| record.position.map(|point| point.lon()))),
        records::position_origin
            .eq(unnest_column(&rows, |(_, record)| record.position.map(|point| point.origin.code()))),
        records::position_repaired
            .eq(unnest_column(&rows, |(_, record)| record.position.is_some_and(|point| point.repaired))),
        records::fingerprint.eq(unnest_column(&rows, |(_, record)| compute_fingerprint(&serialize_record(record)))),
        records::received_at.eq(unnest_column(&rows, |(write, _)| write.received_at.unwrap_or(now))),
        records::district_code
            .eq(unnest_column(&rows, |(write, _)| write.entry.get_canonical_district_code().map(u32::cast_signed))),
        records::component_id.eq(unnest_column(&rows, |(write, _)| write.assignment.component_id.0)),
        records::place_id.eq(unnest_column(&rows, |(write, _)| write.assignment.place.map(|id| id.0))),
        records::anchored_ids.eq(unnest_uuid_arrays(&rows, |(write, _)| write.assignment.anchored_place_ids.iter())),
        records::link.eq(unnest_column(&rows, |(write, _)| write.assignment.link.as_ref().map(JsonColumn))),
        records::adopted_link_id.eq(unnest_column(&rows, |(write, _)| write.assignment.adopted_link_id)),
    ));
    let execution = match mode {
        WriteMode::Insert => insertion.execute(&mut connection),
        WriteMode::Upsert => {
            let assignments = (
                records::name.eq(excluded(records::name)),
                records::is_withdrawn.eq(excluded(records::is_withdrawn)),
                records::is_retracted.eq(excluded(records::is_retracted)),
                records::edition.eq(excluded(records::edition)),
                records::supplied_fields.eq(excluded(records::supplied_fields)),
                records::field_versions.eq(excluded(records::field_versions)),
                records::status.eq(excluded(records::status)),
                records::modified_at.eq(excluded(records::modified_at)),
                records::permitted_on.eq(excluded(records::permitted_on)),
                records::closed_on.eq(excluded(records::closed_on)),
                records::address_road.eq(excluded(records::address_road)),
                records::address_jibun.eq(excluded(records::address_jibun)),
                records::sido_name.eq(excluded(records::sido_name)),
                records::lcls1.eq(excluded(records::lcls1)),
                records::lcls2.eq(excluded(records::lcls2)),
                records::lcls3.eq(excluded(records::lcls3)),
                records::tel.eq(excluded(records::tel)),
                records::details.eq(excluded(records::details)),
                records::lat.eq(excluded(records::lat)),
                records::lon.eq(excluded(records::lon)),
                records::position_origin.eq(excluded(records::position_origin)),
                records::position_repaired.eq(excluded(records::position_repaired)),
                records::fingerprint.eq(excluded(records::fingerprint)),
                records::received_at.eq(excluded(records::received_at)),
                records::district_code.eq(excluded(records::district_code)),
                records::component_id.eq(excluded(records::component_id)),
                records::place_id.eq(excluded(records::place_id)),
                records::anchored_ids.eq(excluded(records::anchored_ids)),
                records::link.eq(excluded(records::link)),
                records::adopted_link_id.eq(excluded(records::adopted_link_id)),
            );
            insertion
                .on_conflict((records::source, records::source_id))
                .do_update()
                .set(assignments)
                .execute(&mut connection)
        }
    };
    execution.await.map(drop).map_err(to_store_error)
}
