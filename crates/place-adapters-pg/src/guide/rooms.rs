use async_trait::async_trait;
use chrono::{DateTime, Utc};
use diesel::dsl::exists;
use diesel::sql_types::{BigInt, Bool, Nullable, Text, Timestamptz, Uuid as SqlUuid};
use diesel::{
    ExpressionMethods, IntoSql, JoinOnDsl, NullableExpressionMethods, OptionalExtension, QueryDsl, Queryable,
    QueryableByName, Selectable, SelectableHelper, delete, insert_into, sql_query, update,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_guide::members::MemberId;
use place_guide::rooms::{
    DecideRoomChange, Notification, Pin, Room, RoomChange, RoomMembership, RoomRepository, RoomState, RoomSummary,
};
use place_guide::{GuideError, GuideResult};
use place_ports::{PageRequest, StoreResult};
use uuid::Uuid;

use super::{GuideTables, pins};
use crate::error::to_store_error;
use crate::functions::{coalesce, now};
use crate::schema::{members, room_members, rooms};

#[derive(Queryable, QueryableByName, Selectable)]
#[diesel(table_name = rooms, check_for_backend(diesel::pg::Pg))]
struct RoomRow {
    id: Uuid,
    is_personal: bool,
    name: String,
    description: Option<String>,
    color: String,
    owner_id: Uuid,
    created_at: DateTime<Utc>,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = room_members, check_for_backend(diesel::pg::Pg))]
struct MembershipRow {
    member_id: Uuid,
    #[diesel(select_expression = members::name)]
    name: String,
    joined_at: DateTime<Utc>,
    invite_code: Option<String>,
}

#[derive(QueryableByName)]
struct RoomSummaryRow {
    #[diesel(embed)]
    room: RoomRow,
    #[diesel(sql_type = BigInt)]
    pin_count: i64,
    #[diesel(sql_type = BigInt)]
    member_count: i64,
    #[diesel(sql_type = Bool)]
    has_place: bool,
}

impl From<RoomSummaryRow> for RoomSummary {
    fn from(RoomSummaryRow { room, pin_count, member_count, has_place }: RoomSummaryRow) -> Self {
        Self { room: room.into(), pin_count, member_count, has_place }
    }
}

impl From<RoomRow> for Room {
    fn from(RoomRow { id, is_personal, name, description, color, owner_id, created_at }: RoomRow) -> Self {
        Self { id, is_personal, name, description, color, owner: MemberId(owner_id), created_at }
    }
}

impl From<MembershipRow> for RoomMembership {
    fn from(MembershipRow { member_id, name, joined_at, invite_code }: MembershipRow) -> Self {
        Self { member: MemberId(member_id), name, joined_at, invite_code }
    }
}

/// Inserts `room` with its owner as a member, unless the owner has been removed. `connection` must be in a transaction.
pub async fn insert_room(mut connection: &AsyncPgConnection, room: &Room) -> StoreResult<()> {
    use rooms::{color, created_at, description, id, is_personal, name, owner_id};

    let values = (
        room.id.into_sql::<SqlUuid>(),
        members::id,
        room.created_at.into_sql::<Timestamptz>(),
        room.is_personal.into_sql::<Bool>(),
        room.name.as_str().into_sql::<Text>(),
        room.description.as_deref().into_sql::<Nullable<Text>>(),
        room.color.as_str().into_sql::<Text>(),
    );
    insert_into(rooms::table)
        .values(members::table.find(room.owner.0).select(values).for_key_share())
        .into_columns((id, owner_id, created_at, is_personal, name, description, color))
        .execute(&mut connection)
        .await
        .map_err(to_store_error)?;
    insert_membership(connection, room.id, room.owner, room.created_at).await
}

/// Adds `member` to the room `room_id`, unless the member is in it already or has been removed.
async fn insert_membership(
    mut connection: &AsyncPgConnection,
    room_id: Uuid,
    member: MemberId,
    joined_at: DateTime<Utc>,
) -> StoreResult<()> {
    let values = (room_id.into_sql::<SqlUuid>(), members::id, joined_at.into_sql::<Timestamptz>());
    insert_into(room_members::table)
        .values(members::table.find(member.0).select(values).for_key_share())
        .into_columns((room_members::room_id, room_members::member_id, room_members::joined_at))
        .on_conflict_do_nothing()
        .execute(&mut connection)
        .await
        .map(drop)
        .map_err(to_store_error)
}

/// Locks the rooms of `member`, and gives each one that the member owns to the other member who joined first.
pub async fn transfer_owned_rooms(mut connection: &AsyncPgConnection, member: MemberId) -> StoreResult<()> {
    let room_ids = room_members::table.filter(room_members::member_id.eq(member.0)).select(room_members::room_id);
    let lock = rooms::table.filter(rooms::id.eq_any(room_ids)).select(rooms::id).order(rooms::id).for_update();
    lock.execute(&mut connection).await.map_err(to_store_error)?;
    let successor = room_members::table
        .filter(room_members::room_id.eq(rooms::id))
        .filter(room_members::member_id.ne(member.0))
        .order((room_members::joined_at, room_members::member_id))
        .select(room_members::member_id)
        .single_value();
    update(rooms::table)
        .filter(rooms::owner_id.eq(member.0))
        .set(rooms::owner_id.eq(coalesce(successor, member.0)))
        .execute(&mut connection)
        .await
        .map(drop)
        .map_err(to_store_error)
}

/// Returns the room `id` with its members. With `for_update`, the room stays locked until the transaction ends.
async fn load_room_state(
    mut connection: &AsyncPgConnection,
    id: Uuid,
    for_update: bool,
) -> StoreResult<Option<RoomState>> {
    let query = rooms::table.find(id).filter(rooms::deleted_at.is_null()).select(RoomRow::as_select());
    let row = if for_update {
        query.for_update().get_result(&mut connection).await
    } else {
        query.get_result(&mut connection).await
    };
    let Some(room) = row.optional().map_err(to_store_error)? else { return Ok(None) };
    let memberships = room_members::table
        .inner_join(members::table.on(members::id.eq(room_members::member_id)))
        .filter(room_members::room_id.eq(id))
        .order((room_members::joined_at, room_members::member_id))
        .select(MembershipRow::as_select())
        .load(&mut connection)
        .await
        .map_err(to_store_error)?;
    Ok(Some(RoomState { room: room.into(), memberships: memberships.into_iter().map(Into::into).collect() }))
}

async fn apply_room_change(mut connection: &AsyncPgConnection, id: Uuid, change: RoomChange) -> StoreResult<()> {
    let result = match change {
        RoomChange::Update(room) => {
            let values = (
                rooms::name.eq(room.name),
                rooms::description.eq(room.description),
                rooms::color.eq(room.color),
                rooms::owner_id.eq(room.owner.0),
            );
            update(rooms::table.find(id)).set(values).execute(&mut connection).await
        }
        RoomChange::Invite(member, code) => {
            let membership = room_members::table.find((id, member.0));
            update(membership).set(room_members::invite_code.eq(code)).execute(&mut connection).await
        }
        RoomChange::Join(member, joined_at) => return insert_membership(connection, id, member, joined_at).await,
        RoomChange::Leave(member) => delete(room_members::table.find((id, member.0))).execute(&mut connection).await,
        RoomChange::Unpin(place) => {
            let statement = sql_query(include_str!("sql/delete_pins.sql"));
            statement.bind::<SqlUuid, _>(id).bind::<SqlUuid, _>(place.0).execute(&mut connection).await
        }
        RoomChange::Delete => {
            let memberships = delete(room_members::table).filter(room_members::room_id.eq(id));
            memberships.execute(&mut connection).await.map_err(to_store_error)?;
            update(rooms::table.find(id)).set(rooms::deleted_at.eq(now().nullable())).execute(&mut connection).await
        }
    };
    result.map(drop).map_err(to_store_error)
}

#[async_trait]
impl RoomRepository for GuideTables {
    async fn add_room(&self, room: &Room) -> StoreResult<()> {
        let mut transaction = self.guide_pool.begin_transaction().await?;
        insert_room(&transaction, room).await?;
        transaction.commit().await
    }

    async fn find_room(&self, id: Uuid) -> StoreResult<Option<RoomState>> {
        load_room_state(&*self.guide_pool.get_connection().await?, id, false).await
    }

    async fn list_room_summaries(
        &self,
        member: MemberId,
        only: Option<Uuid>,
        requested_place: Option<PlaceId>,
    ) -> StoreResult<Vec<RoomSummary>> {
        let rows: Vec<RoomSummaryRow> = sql_query(include_str!("sql/list_room_summaries.sql"))
            .bind::<SqlUuid, _>(member.0)
            .bind::<Nullable<SqlUuid>, _>(only)
            .bind::<Nullable<SqlUuid>, _>(requested_place.map(|id| id.0))
            .load(&mut self.guide_pool.get_connection().await?)
            .await
            .map_err(to_store_error)?;
        Ok(rows.into_iter().map(Into::into).collect())
    }

    async fn change_room(&self, id: Uuid, decide: DecideRoomChange<'_>) -> GuideResult<RoomState> {
        let mut transaction = self.guide_pool.begin_transaction().await?;
        let state = load_room_state(&transaction, id, true).await?.ok_or(GuideError::RoomNotFound)?;
        apply_room_change(&transaction, id, decide(&state)?).await?;
        transaction.commit().await?;
        Ok(state)
    }

    async fn has_invite_code(&self, code: &str) -> StoreResult<bool> {
        let query = diesel::select(exists(room_members::table.filter(room_members::invite_code.eq(code))));
        query.get_result(&mut self.guide_pool.get_connection().await?).await.map_err(to_store_error)
    }

    async fn list_pins(&self, room: Uuid, page: Option<PageRequest>) -> StoreResult<Vec<Pin>> {
        pins::list_room_pins(&*self.guide_pool.get_connection().await?, room, page).await
    }

    async fn find_pin(&self, id: Uuid) -> StoreResult<Option<Pin>> {
        pins::find_pin(&*self.guide_pool.get_connection().await?, id).await
    }

    async fn list_notifications(&self, member: MemberId, page: PageRequest) -> StoreResult<Vec<Notification>> {
        pins::list_notifications(&*self.guide_pool.get_connection().await?, member, page).await
    }
}
