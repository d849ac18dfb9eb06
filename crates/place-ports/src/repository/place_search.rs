use async_trait::async_trait;
use place_domain::{Area, BusinessStatus, Cuisine, Facility, PlaceId, PlaceType};

use crate::{StoreResult, StoredPlace};

/// Coordinates anywhere on earth, unlike a [`place_domain::Position`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub lat: f64,
    pub lon: f64,
}

impl Point {
    pub fn new(lat: f64, lon: f64) -> Option<Self> {
        (lat.abs() <= 90.0 && lon.abs() <= 180.0).then_some(Self { lat, lon })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub south_west: Point,
    pub north_east: Point,
}

impl Bounds {
    pub fn get_centre(self) -> Point {
        let Self { south_west: low, north_east: high } = self;
        Point { lat: low.lat.midpoint(high.lat), lon: low.lon.midpoint(high.lon) }
    }
}

/// Search conditions, all of which must hold. An empty list imposes no condition.
#[derive(Clone, Debug, Default)]
pub struct PlaceFilter {
    /// The origin from which distances are measured.
    pub near: Option<Point>,
    /// In metres from `near`, inclusive.
    pub radius_metres: Option<f64>,
    pub bounds: Option<Bounds>,
    /// Part of the name or of an alias. Spacing, punctuation and case do not matter.
    pub name: Option<String>,
    pub district: Option<Area>,
    /// A place must have one of these types. `cuisines` and `statuses` match in the same way.
    pub types: Vec<PlaceType>,
    pub cuisines: Vec<Cuisine>,
    pub statuses: Vec<BusinessStatus>,
    /// A place must have all of these facilities.
    pub facilities: Vec<Facility>,
}

/// A result's position in the search order. It stays valid when places are added or removed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SearchCursor {
    /// The distance in metres from [`PlaceFilter::near`], or without `near`, a number derived from `id` alone.
    pub sort_key: f64,
    pub id: PlaceId,
}

/// A web map tile, addressed as `zoom/x/y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub zoom: u8,
    pub x: u32,
    pub y: u32,
}

/// Read-only search of the live places by position, name and attributes.
#[async_trait]
pub trait PlaceSearchRepository: Send + Sync {
    /// Returns up to `limit` places that match `filter` and follow the cursor `after`, nearest first.
    async fn search_places(
        &self,
        filter: &PlaceFilter,
        after: Option<SearchCursor>,
        limit: usize,
    ) -> StoreResult<Vec<(SearchCursor, StoredPlace)>>;

    /// Renders a vector tile with the layer `places`. Overlapping points become one feature with a `count`.
    async fn render_tile(&self, tile: Tile) -> StoreResult<Vec<u8>>;
}
