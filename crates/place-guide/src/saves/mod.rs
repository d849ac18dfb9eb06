//! Saving places to rooms. A request is accepted once the broker has stored it, and is applied by a worker.

mod queue_provider;
mod repository;
mod worker;

use std::sync::Arc;

use place_domain::{PlaceId, web_url};
use place_ports::{BrokerError, PlaceRepository, StoreError};
use uuid::Uuid;

pub use queue_provider::{Disposition, SaveHandler, SaveQueueProvider};
pub use repository::{SaveMessage, SaveRepository};
pub use worker::{MAX_SAVE_ATTEMPTS, SaveWorker};

use crate::error::validate_optional_text;
use crate::members::MemberId;
use crate::rooms::RoomService;
use crate::{GuideError, GuideResult};

const MAX_ROOMS_PER_SAVE: usize = 10;
const MAX_PLACES_PER_SAVE: usize = 100;
const MAX_URL_CHARS: usize = 2000;

pub struct SaveService {
    pub rooms: Arc<RoomService>,
    pub places: Arc<dyn PlaceRepository>,
    pub queue: Option<Arc<dyn SaveQueueProvider>>,
}

impl SaveService {
    pub fn get_queue(&self) -> Result<&dyn SaveQueueProvider, BrokerError> {
        self.queue.as_deref().ok_or_else(|| BrokerError("events.amqp_url is not set".to_owned()))
    }

    /// Validates and enqueues a save, and returns its id.
    pub async fn request_save(
        &self,
        member: MemberId,
        rooms: Vec<Uuid>,
        places: Vec<PlaceId>,
        url: Option<&str>,
    ) -> GuideResult<Uuid> {
        let is_repeated = |(index, room)| rooms[..index].contains(room);
        if !(1..=MAX_ROOMS_PER_SAVE).contains(&rooms.len()) || rooms.iter().enumerate().any(is_repeated) {
            return Err(GuideError::Invalid("roomIds", format!("서로 다른 방 1~{MAX_ROOMS_PER_SAVE}개여야 합니다.")));
        }
        if !(1..=MAX_PLACES_PER_SAVE).contains(&places.len()) {
            return Err(GuideError::Invalid("placeIds", format!("1~{MAX_PLACES_PER_SAVE}개여야 합니다.")));
        }
        let parse_url =
            |text: String| web_url(&text).ok_or_else(|| GuideError::Invalid("url", "웹 주소가 아닙니다.".to_owned()));
        let url = validate_optional_text("url", url, MAX_URL_CHARS)?.map(parse_url).transpose()?;
        for room in &rooms {
            self.rooms.require_membership(member, *room).await.map_err(|error| match error {
                GuideError::RoomNotFound => GuideError::NotRoomMember,
                error => error,
            })?;
        }
        let found = self.places.find_places(&places).await?;
        if !places.iter().all(|id| found.iter().any(|found| found.requested_id == *id)) {
            return Err(GuideError::PlaceNotFound);
        }
        let (save_id, enqueued_at) = (Uuid::new_v4(), self.rooms.clock.get_time());
        let save = SaveMessage { save_id, room_ids: rooms, place_ids: places, created_by: member, url, enqueued_at };
        let message = serde_json::to_string(&save).map_err(|error| StoreError::Failed(error.into()))?;
        self.get_queue()?.enqueue_message(save_id, message).await?;
        Ok(save_id)
    }
}
