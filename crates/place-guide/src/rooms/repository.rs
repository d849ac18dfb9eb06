use async_trait::async_trait;
use chrono::{DateTime, Utc};
use place_domain::PlaceId;
use place_ports::{PageRequest, StoreResult, StoredPlace};
use uuid::Uuid;

use crate::GuideResult;
use crate::members::MemberId;

#[derive(Clone, Debug)]
pub struct Room {
    pub id: Uuid,
    pub is_personal: bool,
    pub name: String,
    pub description: Option<String>,
    pub color: String,
    pub owner: MemberId,
    pub created_at: DateTime<Utc>,
}

impl Room {
    /// Creates the personal room that every new member gets.
    pub fn new_personal(owner: MemberId, created_at: DateTime<Utc>) -> Self {
        let (name, color) = ("내 장소".to_owned(), "#2563eb".to_owned());
        Self { id: Uuid::new_v4(), is_personal: true, name, description: None, color, owner, created_at }
    }
}

/// A member's membership of a room.
#[derive(Debug)]
pub struct RoomMembership {
    pub member: MemberId,
    pub name: String,
    pub joined_at: DateTime<Utc>,
    pub invite_code: Option<String>,
}

#[derive(Debug)]
pub struct RoomState {
    pub room: Room,
    /// In order of `joined_at`, earliest first.
    pub memberships: Vec<RoomMembership>,
}

#[derive(Debug)]
pub struct RoomSummary {
    pub room: Room,
    pub pin_count: i64,
    pub member_count: i64,
    pub has_place: bool,
}

#[derive(Debug)]
pub enum RoomChange {
    Update(Room),
    Invite(MemberId, String),
    /// Has no effect if the member is already in the room.
    Join(MemberId, DateTime<Utc>),
    Leave(MemberId),
    /// Removes all pins whose place id resolves to this live place.
    Unpin(PlaceId),
    Delete,
}

/// A place saved in a room. The pin keeps the saved place id, and shows the place that this id resolves to.
#[derive(Debug)]
pub struct Pin {
    pub id: Uuid,
    pub room: Uuid,
    pub place: StoredPlace,
    /// `None` once that member has deleted their account.
    pub created_by: Option<MemberId>,
    pub created_at: DateTime<Utc>,
    pub source_url: Option<String>,
}

/// Tells a member that they saved a place which a room already had.
#[derive(Debug)]
pub struct Notification {
    pub id: Uuid,
    pub place: StoredPlace,
    pub pin: Uuid,
    pub created_at: DateTime<Utc>,
}

pub type DecideRoomChange<'a> = &'a (dyn Fn(&RoomState) -> GuideResult<RoomChange> + Sync);

/// Stores rooms and pins, and never returns deleted ones. A paged list includes the first item of the next page, if
/// any.
#[async_trait]
pub trait RoomRepository: Send + Sync {
    /// Adds `room` with its owner as the first member.
    async fn add_room(&self, room: &Room) -> StoreResult<()>;

    /// Returns the room `id` with its memberships, without locking it.
    async fn find_room(&self, id: Uuid) -> StoreResult<Option<RoomState>>;

    /// Returns the rooms of `member`, oldest first, or only `room_id` if it is given. [`RoomSummary::has_place`] refers
    /// to `place_id`.
    async fn list_room_summaries(
        &self,
        member: MemberId,
        room_id: Option<Uuid>,
        place_id: Option<PlaceId>,
    ) -> StoreResult<Vec<RoomSummary>>;

    /// Locks the room and applies the change that `decide` returns. Returns the state from before the change.
    async fn change_room(&self, id: Uuid, decide: DecideRoomChange<'_>) -> GuideResult<RoomState>;

    /// Returns whether `code` is the invite code of a membership.
    async fn has_invite_code(&self, code: &str) -> StoreResult<bool>;

    /// Returns the pins of `room`, newest first. Of several pins that resolve to one place, returns only the oldest.
    async fn list_pins(&self, room: Uuid, page: Option<PageRequest>) -> StoreResult<Vec<Pin>>;

    /// Returns the pin `id`. The caller checks the membership of its room.
    async fn find_pin(&self, id: Uuid) -> StoreResult<Option<Pin>>;

    /// Returns a page of the notifications of `member`, newest first.
    async fn list_notifications(&self, member: MemberId, page: PageRequest) -> StoreResult<Vec<Notification>>;
}
