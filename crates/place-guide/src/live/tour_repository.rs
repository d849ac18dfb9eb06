use async_trait::async_trait;
use chrono::NaiveDate;
use place_domain::PlaceId;
use place_ports::StoreResult;

/// The registry's TourAPI content ids, and the daily lookup counter that all instances share.
#[async_trait]
pub trait TourRepository: Send + Sync {
    /// Returns the place of the TourAPI record that has `content_id` and is not withdrawn.
    async fn find_place_id(&self, content_id: &str) -> StoreResult<Option<PlaceId>>;

    /// Counts one lookup on `day`. Returns false without counting if `day` already has `limit` lookups.
    async fn reserve_lookup(&self, day: NaiveDate, limit: u32) -> StoreResult<bool>;

    /// Reverses one `reserve_lookup`.
    async fn release_lookup(&self, day: NaiveDate) -> StoreResult<()>;
}
