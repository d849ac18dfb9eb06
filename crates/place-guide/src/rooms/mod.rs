//! Rooms, in which members share pins. Only a room's members can read or modify it.

mod repository;

use std::sync::Arc;

use place_domain::PlaceId;
use place_ports::{AttemptLimit, ClockProvider, PageRequest, RateLimitRepository};
use uuid::Uuid;

pub use repository::{
    DecideRoomChange, Notification, Pin, Room, RoomChange, RoomMembership, RoomRepository, RoomState, RoomSummary,
};

use crate::error::{validate_optional_text, validate_text};
use crate::members::MemberId;
use crate::{GuideError, GuideResult};

const INVITE_CODE_ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const INVITE_CODE_LENGTH: usize = 6;
const MAX_INVALID_CODES_PER_MEMBER: i32 = 10;
const MAX_INVALID_CODES_PER_ROOM: i32 = 50;

/// A partial update of a room. A field that is `None` is left unchanged.
pub struct RoomEdit<'a> {
    pub name: Option<&'a str>,
    pub description: Option<Option<&'a str>>,
    pub color: Option<&'a str>,
}

impl RoomEdit<'_> {
    fn apply_to_room(&self, room: &Room) -> GuideResult<Room> {
        Ok(Room {
            name: validate_text("name", self.name.unwrap_or(&room.name), 1..=15)?,
            description: validate_optional_text(
                "description",
                self.description.unwrap_or(room.description.as_deref()),
                20,
            )?,
            color: validate_text("color", self.color.unwrap_or(&room.color), 1..=7)?,
            ..*room
        })
    }
}

impl RoomState {
    fn get_membership(&self, member: MemberId) -> GuideResult<&RoomMembership> {
        self.memberships.iter().find(|membership| membership.member == member).ok_or(GuideError::NotRoomMember)
    }

    fn require_owner(&self, member: MemberId) -> GuideResult {
        self.get_membership(member)?;
        if self.room.owner == member { Ok(()) } else { Err(GuideError::NotRoomOwner) }
    }

    fn require_shared_room(&self) -> GuideResult {
        if self.room.is_personal { Err(GuideError::PersonalRoom) } else { Ok(()) }
    }
}

pub struct RoomService {
    pub store: Arc<dyn RoomRepository>,
    pub rate_limits: Arc<dyn RateLimitRepository>,
    pub clock: Arc<dyn ClockProvider>,
}

impl RoomService {
    pub async fn create_room(&self, owner: MemberId, fields: RoomEdit<'_>) -> GuideResult<Room> {
        let blank = Room {
            is_personal: false,
            name: String::new(),
            color: String::new(),
            ..Room::new_personal(owner, self.clock.get_time())
        };
        let room = fields.apply_to_room(&blank)?;
        self.store.add_room(&room).await?;
        Ok(room)
    }

    pub async fn list_rooms(&self, member: MemberId, place_id: Option<PlaceId>) -> GuideResult<Vec<RoomSummary>> {
        Ok(self.store.list_room_summaries(member, None, place_id).await?)
    }

    pub async fn get_room_summary(&self, member: MemberId, room: Uuid) -> GuideResult<RoomSummary> {
        self.require_membership(member, room).await?;
        self.store.list_room_summaries(member, Some(room), None).await?.pop().ok_or(GuideError::NotRoomMember)
    }

    /// Returns the state of `room`, or [`GuideError::NotRoomMember`] if `member` is not in it.
    pub async fn require_membership(&self, member: MemberId, room: Uuid) -> GuideResult<RoomState> {
        let state = self.store.find_room(room).await?.ok_or(GuideError::RoomNotFound)?;
        state.get_membership(member)?;
        Ok(state)
    }

    pub async fn update_room(&self, member: MemberId, room: Uuid, edit: RoomEdit<'_>) -> GuideResult<Room> {
        let decide = |state: &RoomState| {
            state.require_owner(member)?;
            Ok(RoomChange::Update(edit.apply_to_room(&state.room)?))
        };
        edit.apply_to_room(&self.store.change_room(room, &decide).await?.room)
    }

    /// Returns the invite code of `member` for `room`, which is generated on first use and valid until they leave.
    pub async fn get_or_create_invite_code(&self, member: MemberId, room: Uuid) -> GuideResult<String> {
        let new_code: String = (0..INVITE_CODE_LENGTH)
            .map(|_| char::from(INVITE_CODE_ALPHABET[rand::random_range(..INVITE_CODE_ALPHABET.len())]))
            .collect();
        let decide = |state: &RoomState| {
            let code = state.get_membership(member)?.invite_code.clone();
            state.require_shared_room()?;
            Ok(RoomChange::Invite(member, code.unwrap_or_else(|| new_code.clone())))
        };
        let previous_state = self.store.change_room(room, &decide).await?;
        Ok(previous_state.get_membership(member)?.invite_code.clone().unwrap_or(new_code))
    }

    pub async fn join_room(&self, member: MemberId, room: Uuid, code: &str) -> GuideResult {
        let code = validate_text("inviteCode", code, INVITE_CODE_LENGTH..=INVITE_CODE_LENGTH)?.to_ascii_uppercase();
        let limits = [
            AttemptLimit { key: format!("invitation by {}", member.0), limit: MAX_INVALID_CODES_PER_MEMBER },
            AttemptLimit { key: format!("invitation to {room}"), limit: MAX_INVALID_CODES_PER_ROOM },
        ];
        if !self.rate_limits.try_acquire_attempt(&limits).await? {
            return Err(GuideError::Throttled);
        }
        let decide = |state: &RoomState| {
            state.require_shared_room()?;
            let is_invited = state.memberships.iter().any(|membership| membership.invite_code.as_ref() == Some(&code));
            if is_invited {
                Ok(RoomChange::Join(member, self.clock.get_time()))
            } else {
                Err(GuideError::InvitationNotFound)
            }
        };
        match self.store.change_room(room, &decide).await {
            Ok(_) => Ok(self.rate_limits.release_attempt(&limits).await?),
            Err(GuideError::InvitationNotFound) if self.store.has_invite_code(&code).await? => {
                Err(GuideError::InvitationRoomMismatch)
            }
            Err(error) => Err(error),
        }
    }

    pub async fn transfer_ownership(&self, member: MemberId, room: Uuid, owner: MemberId) -> GuideResult {
        let decide = |state: &RoomState| {
            state.require_owner(member)?;
            state.require_shared_room()?;
            state.get_membership(owner).map_err(|_| GuideError::InvalidOwnerTarget)?;
            Ok(RoomChange::Update(Room { owner, ..state.room.clone() }))
        };
        self.store.change_room(room, &decide).await.map(drop)
    }

    pub async fn leave_room(&self, member: MemberId, room: Uuid) -> GuideResult {
        let decide = |state: &RoomState| {
            state.get_membership(member)?;
            state.require_shared_room()?;
            match (state.room.owner == member, state.memberships.len()) {
                (false, _) => Ok(RoomChange::Leave(member)),
                (true, 1) => Ok(RoomChange::Delete),
                (true, _) => Err(GuideError::OwnerTransferRequired),
            }
        };
        self.store.change_room(room, &decide).await.map(drop)
    }

    /// Returns the pins of `room`. With `page`, also returns the first pin of the next page, if there is one.
    pub async fn list_pins(&self, member: MemberId, room: Uuid, page: Option<PageRequest>) -> GuideResult<Vec<Pin>> {
        self.require_membership(member, room).await?;
        Ok(self.store.list_pins(room, page).await?)
    }

    pub async fn get_pin(&self, member: MemberId, id: Uuid) -> GuideResult<Pin> {
        let pin = self.store.find_pin(id).await?.ok_or(GuideError::PinNotFound)?;
        self.require_membership(member, pin.room).await?;
        Ok(pin)
    }

    pub async fn delete_pin(&self, member: MemberId, id: Uuid) -> GuideResult {
        let pin = self.store.find_pin(id).await?.ok_or(GuideError::PinNotFound)?;
        let decide = |state: &RoomState| state.get_membership(member).map(|_| RoomChange::Unpin(pin.place.id));
        self.store.change_room(pin.room, &decide).await.map(drop)
    }
}
