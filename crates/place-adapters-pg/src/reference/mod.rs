//! Reads the reference service's database, in one read-only snapshot. Its timestamps are Seoul time.

mod rows;

use std::collections::HashMap;

use chrono::{NaiveDateTime, Utc};
use diesel::pg::Pg;
use diesel::{QueryableByName, sql_query};
use diesel_async::{AsyncPgConnection, RunQueryDsl, SimpleAsyncConnection};
use itertools::Itertools;
use place_domain::{
    Place, PlaceId, Position, PositionOrigin, RecordKey, Sido, Source, StatusReason, convert_kst_to_utc,
};
use place_ports::{
    AuditInfo, Event, ReferenceData, ReferenceDetachment, ReferenceLink, ReferencePendingState, ReferencePendingValue,
    ReferencePlace, RetryEvent, StoreError, StoreResult,
};
use uuid::Uuid;

use crate::columns::{parse_array_column, parse_column};
use crate::connect::open_connection;
use crate::error::to_store_error;
use rows::{DetachmentRow, EventRow, FacilityRow, LinkRow, PendingValueRow, PlaceRow, SchemaRow, VersionRow};

const SUPPORTED_VERSIONS: std::ops::RangeInclusive<i32> = 25..=27;

pub async fn read_reference(url: &str) -> StoreResult<ReferenceData> {
    let mut connection = open_connection(url.to_owned()).await?;
    connection.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await.map_err(to_store_error)?;
    check_version(&connection).await?;
    Ok(ReferenceData {
        places: read_places(&connection).await?,
        links: read_links(&connection).await?,
        pending_values: read_pending_values(&connection).await?,
        detachments: read_detachments(&connection).await?,
        unsent_events: read_unsent_events(&connection).await?,
    })
}

async fn load_rows<R: QueryableByName<Pg> + Send + 'static>(
    mut connection: &AsyncPgConnection,
    statement: &str,
) -> StoreResult<Vec<R>> {
    sql_query(statement).load::<R>(&mut connection).await.map_err(to_store_error)
}

async fn check_version(mut connection: &AsyncPgConnection) -> StoreResult<()> {
    let fail = |cause: String| Err(StoreError::Failed(cause.into()));
    let schema: SchemaRow =
        sql_query(include_str!("sql/check_tables.sql")).get_result(&mut connection).await.map_err(to_store_error)?;
    if !schema.has_tables {
        return fail(
            "this is not a reference service's database: place_source_link or flyway_schema_history is missing"
                .to_owned(),
        );
    }
    let row: VersionRow =
        sql_query(include_str!("sql/get_version.sql")).get_result(&mut connection).await.map_err(to_store_error)?;
    match row.version {
        version if SUPPORTED_VERSIONS.contains(&version) => Ok(()),
        version => {
            fail(format!("the reference database is at schema {version}; only {SUPPORTED_VERSIONS:?} can be adopted"))
        }
    }
}

async fn read_places(connection: &AsyncPgConnection) -> StoreResult<Vec<ReferencePlace>> {
    let facility_rows: Vec<FacilityRow> = load_rows(connection, include_str!("sql/list_facilities.sql")).await?;
    let place_rows: Vec<PlaceRow> = load_rows(connection, include_str!("sql/list_places.sql")).await?;
    let mut facility_codes: HashMap<Uuid, Vec<String>> =
        facility_rows.into_iter().map(|row| (row.place_id, row.facility_code)).into_group_map();
    let decode = |row: PlaceRow| {
        let id = row.id;
        decode_place(row, &facility_codes.remove(&id).unwrap_or_default())
            .map_err(|error| StoreError::Failed(format!("reference place {id}: {error}").into()))
    };
    place_rows.into_iter().map(decode).collect()
}

fn decode_place(row: PlaceRow, facility_codes: &[String]) -> StoreResult<ReferencePlace> {
    let (lat, lon) = (row.lat, row.lon);
    let origin = row.coord_source.and_then(|origin| origin.parse().ok()).unwrap_or(PositionOrigin::Original);
    let values = Place {
        name: row.name,
        aliases: Vec::new(),
        place_type: parse_column(&row.place_type)?,
        supply_point: row.supply_point,
        cuisine: None,
        address_road: row.address_road,
        address_jibun: row.address_jibun,
        sido: row.sido_code.as_deref().and_then(Sido::from_code),
        district_name: None,
        district_code: None,
        position: Position::new(lat, lon, origin)
            .ok_or_else(|| StoreError::Failed(format!("position {lat}, {lon} lies outside Korea").into()))?,
        tel: row.tel,
        tel_source: row.tel_source.filter(|source| source != "MANUAL").and_then(|source| source.parse().ok()),
        homepage: row.homepage,
        reservation_url: row.reservation_url,
        image_url: row.image_url,
        image_licence: row.image_licence,
        overview: row.overview,
        business_hours: row.business_hours,
        closed_days: row.closed_days,
        facilities: parse_array_column(facility_codes)?,
        status: parse_column(&row.status)?,
        // The reference service stores no reason, and adoption does not read this one.
        status_reason: StatusReason::Listed { source: Source::ADOPTED },
        sources: Vec::new(),
        data_base_date: row.data_base_date,
    };
    Ok(ReferencePlace {
        id: PlaceId(row.id),
        values,
        categories: [row.lcls1, row.lcls2, row.lcls3],
        is_locked: row.admin_locked,
        updated: build_audit_info(row.updated_by, row.updated_at),
    })
}

async fn read_links(connection: &AsyncPgConnection) -> StoreResult<Vec<ReferenceLink>> {
    let rows: Vec<LinkRow> = load_rows(connection, include_str!("sql/list_links.sql")).await?;
    let decode = |row: LinkRow| {
        Ok(ReferenceLink {
            id: row.id,
            place: PlaceId(row.place_id),
            key: RecordKey { source: parse_column(&row.source)?, id: row.source_id },
            linked_at: convert_kst_to_utc(row.linked_at),
        })
    };
    rows.into_iter().map(decode).collect()
}

async fn read_pending_values(connection: &AsyncPgConnection) -> StoreResult<Vec<ReferencePendingValue>> {
    let rows: Vec<PendingValueRow> = load_rows(connection, include_str!("sql/list_pending_values.sql")).await?;
    let decode = |row: PendingValueRow| {
        let state = match row.status.as_str() {
            "PENDING" => ReferencePendingState::Pending,
            "REJECTED" => ReferencePendingState::Rejected(build_audit_info(row.resolved_by, row.resolved_at)),
            _ => ReferencePendingState::Approved,
        };
        Ok(ReferencePendingValue {
            id: row.id,
            place: PlaceId(row.place_id),
            field: parse_column(&row.field_name)?,
            current_value: row.current_value,
            new_value: row.new_value,
            source: parse_column(&row.source)?,
            detected_at: convert_kst_to_utc(row.detected_at),
            state,
        })
    };
    rows.into_iter().map(decode).collect()
}

async fn read_detachments(connection: &AsyncPgConnection) -> StoreResult<Vec<ReferenceDetachment>> {
    let rows: Vec<DetachmentRow> = load_rows(connection, include_str!("sql/list_detachments.sql")).await?;
    let decode = |row: DetachmentRow| {
        Ok(ReferenceDetachment {
            id: row.id,
            place: PlaceId(row.place_id),
            key: RecordKey { source: parse_column(&row.source)?, id: row.source_id },
            detached: build_audit_info(row.detached_by, row.detached_at),
        })
    };
    rows.into_iter().map(decode).collect()
}

async fn read_unsent_events(connection: &AsyncPgConnection) -> StoreResult<Vec<RetryEvent>> {
    let rows: Vec<EventRow> = load_rows(connection, include_str!("sql/list_unsent_events.sql")).await?;
    let decode = |row: EventRow| {
        let occurred_at = convert_kst_to_utc(row.occurred_at);
        let event = Event { id: row.event_id, place: PlaceId(row.place_id), occurred_at };
        RetryEvent {
            id: row.id,
            failure_count: row.retry_count.max(0).cast_unsigned(),
            last_error: row.last_error,
            ..RetryEvent::new(event, Utc::now())
        }
    };
    Ok(rows.into_iter().map(decode).collect())
}

fn build_audit_info(author: String, at: NaiveDateTime) -> AuditInfo {
    AuditInfo { author, at: convert_kst_to_utc(at) }
}
