//! A pin stores the place id that was saved, which is resolved on read, so neither a merge nor its undo updates `pins`.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use diesel::sql_types::{Array, BigInt, Nullable, Text, Timestamptz, Uuid as SqlUuid};
use diesel::{
    ExpressionMethods, JoinOnDsl, QueryDsl, Queryable, QueryableByName, Selectable, SelectableHelper, insert_into,
    sql_query,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_guide::members::MemberId;
use place_guide::rooms::{Notification, Pin};
use place_guide::saves::{SaveMessage, SaveRepository};
use place_ports::{PageRequest, StoreResult};
use uuid::Uuid;

use super::GuideTables;
use crate::error::to_store_error;
use crate::lookups::find_places;
use crate::schema::{notifications, pins, processed_save_ids, rooms};
use crate::tables::to_uuids;

#[derive(Queryable, QueryableByName, Selectable)]
#[diesel(table_name = pins, check_for_backend(diesel::pg::Pg))]
struct PinRow {
    id: Uuid,
    room_id: Uuid,
    place_id: Uuid,
    created_by: Option<Uuid>,
    created_at: DateTime<Utc>,
    source_url: Option<String>,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = notifications, check_for_backend(diesel::pg::Pg))]
struct NotificationRow {
    id: Uuid,
    pin_id: Uuid,
    place_id: Uuid,
    created_at: DateTime<Utc>,
}

/// Adds the canonical places to `rows`, which must have distinct place ids, as the pins of one room do.
async fn resolve_pins(connection: &AsyncPgConnection, rows: Vec<PinRow>) -> StoreResult<Vec<Pin>> {
    let place_ids: Vec<PlaceId> = rows.iter().map(|row| PlaceId(row.place_id)).collect();
    let mut lookups = find_places(connection, place_ids).await?;
    let build_pin = |row: PinRow| {
        Some(Pin {
            id: row.id,
            room: row.room_id,
            place: lookups.remove(&PlaceId(row.place_id))?.canonical_place,
            created_by: row.created_by.map(MemberId),
            created_at: row.created_at,
            source_url: row.source_url,
        })
    };
    Ok(rows.into_iter().filter_map(build_pin).collect())
}

pub async fn list_room_pins(
    mut connection: &AsyncPgConnection,
    room: Uuid,
    page: Option<PageRequest>,
) -> StoreResult<Vec<Pin>> {
    let (limit, offset) = page.map(|page| (i64::from(page.size) + 1, page.get_offset())).unzip();
    let rows: Vec<PinRow> = sql_query(include_str!("sql/list_room_pins.sql"))
        .bind::<SqlUuid, _>(room)
        .bind::<Nullable<BigInt>, _>(limit)
        .bind::<Nullable<BigInt>, _>(offset)
        .load(&mut connection)
        .await
        .map_err(to_store_error)?;
    resolve_pins(connection, rows).await
}

pub async fn find_pin(mut connection: &AsyncPgConnection, id: Uuid) -> StoreResult<Option<Pin>> {
    let rows: Vec<PinRow> = pins::table
        .inner_join(rooms::table.on(rooms::id.eq(pins::room_id)))
        .filter(pins::id.eq(id))
        .filter(pins::deleted_at.is_null())
        .filter(rooms::deleted_at.is_null())
        .select(PinRow::as_select())
        .load(&mut connection)
        .await
        .map_err(to_store_error)?;
    Ok(resolve_pins(connection, rows).await?.pop())
}

pub async fn list_notifications(
    mut connection: &AsyncPgConnection,
    member: MemberId,
    page: PageRequest,
) -> StoreResult<Vec<Notification>> {
    let rows: Vec<NotificationRow> = notifications::table
        .filter(notifications::member_id.eq(member.0))
        .order(notifications::ordinal.desc())
        .limit(i64::from(page.size) + 1)
        .offset(page.get_offset())
        .select(NotificationRow::as_select())
        .load(&mut connection)
        .await
        .map_err(to_store_error)?;
    let place_ids: Vec<PlaceId> = rows.iter().map(|row| PlaceId(row.place_id)).collect();
    let lookups = find_places(connection, place_ids).await?;
    let build_notification = |row: NotificationRow| {
        let place = lookups.get(&PlaceId(row.place_id))?.canonical_place.clone();
        Some(Notification { id: row.id, pin: row.pin_id, created_at: row.created_at, place })
    };
    Ok(rows.into_iter().filter_map(build_notification).collect())
}

#[async_trait]
impl SaveRepository for GuideTables {
    async fn apply_save(&self, save: &SaveMessage, now: DateTime<Utc>) -> StoreResult<()> {
        let mut transaction = self.guide_pool.begin_transaction().await?;
        let mark_processed = insert_into(processed_save_ids::table)
            .values(processed_save_ids::id.eq(save.save_id))
            .on_conflict_do_nothing();
        if mark_processed.execute(&mut &*transaction).await.map_err(to_store_error)? == 0 {
            return Ok(());
        }
        let lock =
            rooms::table.filter(rooms::id.eq_any(&save.room_ids)).select(rooms::id).order(rooms::id).for_update();
        lock.execute(&mut &*transaction).await.map_err(to_store_error)?;
        sql_query(include_str!("sql/apply_save.sql"))
            .bind::<Array<SqlUuid>, _>(to_uuids(&save.place_ids))
            .bind::<Array<SqlUuid>, _>(&save.room_ids)
            .bind::<SqlUuid, _>(save.created_by.0)
            .bind::<Nullable<Text>, _>(save.url.as_deref())
            .bind::<Timestamptz, _>(now)
            .execute(&mut &*transaction)
            .await
            .map_err(to_store_error)?;
        transaction.commit().await
    }
}
