//! Lists of restaurants: the open places that have a cuisine.

mod repository;

use std::sync::LazyLock;

use chrono::{DateTime, Days, NaiveDate, Utc};
use place_domain::{District, Sido, convert_utc_to_kst};

pub use repository::{Restaurant, RestaurantRepository};

pub fn get_popularity_window_start(now: DateTime<Utc>) -> NaiveDate {
    convert_utc_to_kst(now).date() - Days::new(7)
}

pub struct Region {
    /// The code of its licensing authority.
    pub id: u32,
    pub name: &'static str,
    pub district_code: u32,
}

/// The districts of Seoul, whose authorities are numbered in the order of the districts' codes.
pub static REGIONS: LazyLock<Vec<Region>> = LazyLock::new(|| {
    let districts = (3_000_000..).step_by(10_000).zip(District::list_in_province(Sido::Seoul));
    districts
        .filter_map(|(id, district)| Some(Region { id, name: district.name, district_code: district.code? }))
        .collect()
});
