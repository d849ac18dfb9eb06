use async_trait::async_trait;
use chrono::NaiveDate;
use diesel::pg::Pg;
use diesel::sql_types::Double;
use diesel::{BoolExpressionMethods, CombineDsl, ExpressionMethods, IntoSql, QueryDsl, Queryable, Selectable};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_guide::restaurants::{Restaurant, RestaurantRepository};
use place_ports::{PageRequest, PlaceFilter, StoreResult};

use super::GuideTables;
use super::rankings::Ranking;
use super::restaurant_queries::{
    RestaurantQuery, RestaurantRow, build_id_condition, build_listed_condition, build_rating_condition,
    decode_restaurants, order_by_rating, select_rated_in_district, select_restaurants,
};
use crate::error::to_store_error;
use crate::filter::{PlaceExpression, build_distance, build_filter_condition};
use crate::ranked_page::RankedPage;
use crate::schema::{places, ratings};

#[derive(Queryable)]
struct NearestRow {
    /// The rank, which [`RankedPage`] requires as the first column.
    _distance: f64,
    restaurant: RestaurantRow,
    mean_rating: Option<f64>,
    review_count: Option<i32>,
}

/// Returns the distance from `filter.near`, or zero without one.
fn build_rank(filter: &PlaceFilter) -> PlaceExpression<Double> {
    match filter.near {
        Some(origin) => build_distance(origin),
        None => Box::new(0.0_f64.into_sql::<Double>()),
    }
}

fn select_listed_restaurants(filter: &PlaceFilter) -> RestaurantQuery {
    select_restaurants(Box::new(build_listed_condition().and(build_filter_condition(filter))))
}

/// Returns `page` of the rows of `rated`, followed by the unrated rows of `listed`. PostgreSQL runs the second query
/// only if the first does not fill `page`.
async fn load_rating_page(
    mut connection: &AsyncPgConnection,
    rated: RestaurantQuery,
    listed: RestaurantQuery,
    page: PageRequest,
) -> StoreResult<Vec<Restaurant>> {
    let (size, offset) = (i64::from(page.size), page.get_offset());
    let unrated = listed.filter(ratings::place_id.is_null()).order(places::ordinal);
    let query = rated.limit(offset + size).union_all(unrated.limit(offset + size)).limit(size).offset(offset);
    decode_restaurants(query.load(&mut connection).await)
}

#[async_trait]
impl RestaurantRepository for GuideTables {
    async fn list_nearest(&self, filter: &PlaceFilter, page: PageRequest) -> StoreResult<Vec<Restaurant>> {
        // Without a name or cuisine filter, the spatial index is always best, so a generic plan is sufficient.
        let pool =
            if filter.name.is_none() && filter.cuisines.is_empty() { &self.guide_pool } else { &self.search_pool };
        let mut connection = pool.get_connection().await?;
        let query = places::table
            .filter(build_listed_condition())
            .select(places::id)
            .into_boxed::<Pg>()
            .filter(build_filter_condition(filter))
            .order(build_rank(filter))
            // Unlike a join, the subqueries run after the sort, so only up to the end of the page.
            .select((
                build_rank(filter),
                <RestaurantRow as Selectable<Pg>>::construct_selection(),
                ratings::table.filter(build_rating_condition()).select(ratings::mean).single_value(),
                ratings::table.filter(build_rating_condition()).select(ratings::review_count).single_value(),
            ));
        let ranked_page = RankedPage { query, limit: i64::from(page.size), offset: page.get_offset() };
        let rows: Vec<NearestRow> = ranked_page.load(&mut connection).await.map_err(to_store_error)?;
        rows.into_iter().map(|row| row.restaurant.into_restaurant(row.mean_rating, row.review_count)).collect()
    }

    async fn list_top_rated(&self, filter: &PlaceFilter, page: PageRequest) -> StoreResult<Vec<Restaurant>> {
        let connection = self.search_pool.get_connection().await?;
        let rated = order_by_rating(select_listed_restaurants(filter));
        load_rating_page(&connection, rated, select_listed_restaurants(filter), page).await
    }

    async fn list_top_rated_in_district(&self, district_code: u32, page: PageRequest) -> StoreResult<Vec<Restaurant>> {
        if page.number == 0 {
            let rated =
                self.ranking_loader.load_value(Ranking::District { code: district_code, size: page.size }).await?;
            if let Some(full_page) = rated.filter(|rated| rated.len() == page.size as usize) {
                return Ok(full_page);
            }
        }
        let connection = self.guide_pool.get_connection().await?;
        let listed = select_restaurants(Box::new(build_listed_condition()))
            .filter(places::district_code.eq(district_code.cast_signed()));
        load_rating_page(&connection, select_rated_in_district(district_code), listed, page).await
    }

    async fn list_popular(&self, since: NaiveDate) -> StoreResult<Vec<Restaurant>> {
        Ok(self.ranking_loader.load_value(Ranking::Popular { since }).await?.unwrap_or_default())
    }

    async fn find_restaurant(&self, id: PlaceId) -> StoreResult<Option<Restaurant>> {
        let mut connection = self.guide_pool.get_connection().await?;
        Ok(decode_restaurants(select_restaurants(build_id_condition(id)).load(&mut connection).await)?.pop())
    }
}
