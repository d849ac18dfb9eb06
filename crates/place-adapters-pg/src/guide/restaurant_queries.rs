//! The rows and query fragments that the restaurant lists, the rankings and the reviews share.

use diesel::dsl::{self, And, AsSelect, IntoBoxed, IsNotNull, LeftJoinOn, Select};
use diesel::pg::Pg;
use diesel::{
    BoolExpressionMethods, ExpressionMethods, JoinOnDsl, QueryDsl, QueryResult, Queryable, Selectable, SelectableHelper,
};
use place_domain::{PlaceId, Position};
use place_guide::restaurants::Restaurant;
use place_ports::StoreResult;
use postgis_diesel::types::Point;
use uuid::Uuid;

use super::functions::{IsActive, IsAllTime, IsPositive};
use crate::columns::parse_column;
use crate::filter::PlaceCondition;
use crate::functions::coalesce;
use crate::schema::{places, ratings, retired_ids};
use crate::tables::decode_rows;

#[derive(Queryable, Selectable)]
#[diesel(table_name = places, check_for_backend(diesel::pg::Pg))]
pub struct RestaurantRow {
    id: Uuid,
    name: String,
    address_road: Option<String>,
    address_jibun: Option<String>,
    position: Point,
    cuisine: Option<String>,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = ratings, check_for_backend(diesel::pg::Pg))]
pub struct RatingRow {
    review_count: i32,
    mean: Option<f64>,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = places, check_for_backend(diesel::pg::Pg))]
pub struct RatedRestaurantRow {
    #[diesel(embed)]
    restaurant: RestaurantRow,
    #[diesel(embed)]
    rating: Option<RatingRow>,
}

impl RestaurantRow {
    pub fn into_restaurant(self, mean_rating: Option<f64>, review_count: Option<i32>) -> StoreResult<Restaurant> {
        Ok(Restaurant {
            id: PlaceId(self.id),
            name: self.name,
            address: self.address_road.or(self.address_jibun),
            position: Position::clamp_to_bounds(self.position.y, self.position.x),
            cuisine: parse_column(&self.cuisine.unwrap_or_default())?,
            mean_rating,
            review_count: review_count.unwrap_or(0).cast_unsigned(),
        })
    }
}

pub fn decode_restaurants(result: QueryResult<Vec<RatedRestaurantRow>>) -> StoreResult<Vec<Restaurant>> {
    let decode = |RatedRestaurantRow { restaurant, rating }: RatedRestaurantRow| match rating {
        Some(rating) => restaurant.into_restaurant(rating.mean, Some(rating.review_count)),
        None => restaurant.into_restaurant(None, None),
    };
    decode_rows(result, decode)
}

pub type RatingCondition = And<
    And<dsl::Eq<ratings::place_id, places::id>, IsAllTime<ratings::window_start>>,
    IsPositive<ratings::review_count>,
>;

pub type RestaurantQuery = IntoBoxed<
    'static,
    Select<LeftJoinOn<places::table, ratings::table, RatingCondition>, AsSelect<RatedRestaurantRow, Pg>>,
    Pg,
>;

/// Returns the predicate of the index `restaurants_by_district`.
pub fn build_listed_condition() -> And<IsNotNull<places::cuisine>, IsActive<places::status>> {
    places::cuisine.is_not_null().and(IsActive::new(places::status))
}

/// Returns the condition for the all-time rating of a place. It implies the predicate of `ratings_by_district`.
pub fn build_rating_condition() -> RatingCondition {
    ratings::place_id
        .eq(places::id)
        .and(IsAllTime::new(ratings::window_start))
        .and(IsPositive::new(ratings::review_count))
}

/// Returns the condition for the restaurant that `id` resolves to, even if it is closed.
pub fn build_id_condition(id: PlaceId) -> PlaceCondition {
    let successor = retired_ids::table.find(id.0).select(retired_ids::successor).single_value();
    Box::new(places::id.eq(coalesce(successor, id.0)).and(places::cuisine.is_not_null()))
}

/// Selects the places that meet `condition`, with their all-time ratings.
pub fn select_restaurants(condition: PlaceCondition) -> RestaurantQuery {
    // A `PlaceCondition` is valid only on `places` alone, so the query is boxed and filtered before the join.
    places::table
        .select(places::id)
        .into_boxed::<Pg>()
        .filter(condition)
        .left_join(ratings::table.on(build_rating_condition()))
        .select(RatedRestaurantRow::as_select())
}

/// Restricts `query` to rated restaurants, highest mean first. The restriction lets PostgreSQL use an inner join and
/// read `ratings` in index order.
pub fn order_by_rating(query: RestaurantQuery) -> RestaurantQuery {
    query.filter(ratings::place_id.is_not_null()).order((ratings::mean.desc(), ratings::place_id))
}

/// Selects the open, rated restaurants of a district, highest mean first.
pub fn select_rated_in_district(district_code: u32) -> RestaurantQuery {
    let query = select_restaurants(Box::new(build_listed_condition()));
    order_by_rating(query.filter(ratings::district_code.eq(district_code.cast_signed())))
}
