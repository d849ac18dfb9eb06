use async_trait::async_trait;
use chrono::{DateTime, Utc};
use place_domain::PlaceId;

use crate::{StoreResult, StoredPlace};

/// The live place that a requested id resolves to.
#[derive(Clone, Debug)]
pub struct PlaceLookup {
    pub requested_id: PlaceId,
    pub canonical_place: StoredPlace,
    /// The last update of the place, or the retirement of `requested_id` if that is later.
    pub updated_at: DateTime<Utc>,
}

impl PlaceLookup {
    pub fn get_successor_id(&self) -> Option<PlaceId> {
        (self.requested_id != self.canonical_place.id).then_some(self.canonical_place.id)
    }
}

/// Read-only place lookups by id. Writers never block them.
#[async_trait]
pub trait PlaceRepository: Send + Sync {
    /// Returns the live place that `id`, live or retired, resolves to, or `None` if `id` is unknown.
    async fn find_place(&self, id: PlaceId) -> StoreResult<Option<PlaceLookup>>;

    /// Returns the places in the order of `ids`, without duplicates and unknown ids.
    async fn find_places(&self, ids: &[PlaceId]) -> StoreResult<Vec<PlaceLookup>>;

    /// Returns up to `limit` live places after the id `after`, in id order.
    async fn list_places_after(&self, after: Option<PlaceId>, limit: usize) -> StoreResult<Vec<StoredPlace>>;

    /// Succeeds only if the database answers a query.
    async fn check_connection(&self) -> StoreResult<()>;
}
