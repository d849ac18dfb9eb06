use async_trait::async_trait;
use chrono::NaiveDate;
use place_domain::{Cuisine, PlaceId, Position};
use place_ports::{PageRequest, PlaceFilter, StoreResult};

#[derive(Clone, Debug)]
pub struct Restaurant {
    pub id: PlaceId,
    pub name: String,
    pub address: Option<String>,
    pub position: Position,
    pub cuisine: Cuisine,
    /// `None` if there are no reviews.
    pub mean_rating: Option<f64>,
    pub review_count: u32,
}

/// Restaurant queries. Ties have a deterministic order, so that pages neither repeat nor skip rows.
#[async_trait]
pub trait RestaurantRepository: Send + Sync {
    /// Returns a page of the restaurants that match `filter`, nearest first.
    async fn list_nearest(&self, filter: &PlaceFilter, page: PageRequest) -> StoreResult<Vec<Restaurant>>;

    /// Returns a page of the restaurants that match `filter`, highest rating first and unrated ones last.
    async fn list_top_rated(&self, filter: &PlaceFilter, page: PageRequest) -> StoreResult<Vec<Restaurant>>;

    /// Returns a page of the restaurants in the district `district_code`, highest rating first.
    async fn list_top_rated_in_district(&self, district_code: u32, page: PageRequest) -> StoreResult<Vec<Restaurant>>;

    /// Returns the ten restaurants rated highest in the reviews written from `since` on. `since` is at most a week ago.
    async fn list_popular(&self, since: NaiveDate) -> StoreResult<Vec<Restaurant>>;

    /// Returns the restaurant `id`, even if it is closed. A retired id resolves to the live place.
    async fn find_restaurant(&self, id: PlaceId) -> StoreResult<Option<Restaurant>>;
}
