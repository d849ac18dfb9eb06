//! Place details from TourAPI, behind a cache that serves stale entries during outages.

mod cache;
mod detail;
mod quota;
mod text;
mod tour_link_repository;
mod tour_provider;
mod tour_repository;

use std::sync::Arc;

use place_domain::PlaceId;
use place_ports::{PlaceRepository, StoreResult};

pub use cache::{DetailCache, DetailResult};
pub use detail::Poi;
pub use quota::QuotaLimitedTourProvider;
pub use tour_link_repository::TourLinkRepository;
pub use tour_provider::{TourItem, TourProvider};
pub use tour_repository::TourRepository;

pub struct LiveDetailService {
    pub cache: Arc<DetailCache>,
    pub links: Arc<dyn TourLinkRepository>,
    pub store: Arc<dyn TourRepository>,
    pub places: Arc<dyn PlaceRepository>,
}

impl LiveDetailService {
    /// Returns the detail for `id`, which is a TourAPI content id or a place id.
    pub async fn get_detail(&self, id: &str) -> StoreResult<DetailResult> {
        if is_content_id(id) {
            return match self.cache.get_detail(id).await {
                DetailResult::Failed => self.get_fallback(id).await,
                result => Ok(result),
            };
        }
        let Ok(place) = id.parse().map(PlaceId) else {
            tracing::warn!(id = text::sanitize_for_log(id), "live detail requested with a malformed id");
            return Ok(DetailResult::NotFound);
        };
        if let Some(content_id) = self.links.find_content_id(place).await?.filter(|id| is_content_id(id)) {
            match self.cache.get_detail(&content_id).await {
                // A place id must resolve even after TourAPI has deleted the content id.
                DetailResult::NotFound => {}
                DetailResult::Failed => return self.get_fallback(&content_id).await,
                result => return Ok(result),
            }
        }
        let found = self.places.find_place(place).await?;
        Ok(found.map_or(DetailResult::NotFound, |found| DetailResult::Found {
            poi: Poi::from_place(&found.canonical_place).into(),
            is_stale: false,
        }))
    }

    /// Returns the registry's values for a `content_id` whose lookup failed and that has no cached detail.
    async fn get_fallback(&self, content_id: &str) -> StoreResult<DetailResult> {
        let Some(place) = self.store.find_place_id(content_id).await? else { return Ok(DetailResult::Failed) };
        let Some(found) = self.places.find_place(place).await? else { return Ok(DetailResult::Failed) };
        let poi = Poi { content_id: content_id.to_owned(), ..Poi::from_place(&found.canonical_place) };
        Ok(DetailResult::Found { poi: poi.into(), is_stale: true })
    }
}

/// Returns whether `id` has 1 to 12 digits. A lookup of any other id would waste quota.
fn is_content_id(id: &str) -> bool {
    (1..=12).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_digit())
}
