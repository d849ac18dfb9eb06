use async_trait::async_trait;
use place_domain::PlaceId;
use place_ports::StoreResult;

/// Maps places to their TourAPI records.
#[async_trait]
pub trait TourLinkRepository: Send + Sync {
    /// Returns the content id of a TourAPI record that `place` still has.
    async fn find_content_id(&self, place: PlaceId) -> StoreResult<Option<String>>;
}
