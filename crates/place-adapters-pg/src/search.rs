use async_trait::async_trait;
use diesel::pg::Pg;
use diesel::sql_types::{Binary, Bool, Double, Integer};
use diesel::{BoolExpressionMethods, ExpressionMethods, QueryDsl, QueryableByName, SelectableHelper, sql_query};
use diesel_async::RunQueryDsl;
use place_ports::{Bounds, PlaceFilter, PlaceSearchRepository, Point, SearchCursor, StoreResult, StoredPlace, Tile};
use postgis_diesel::sql_types::Geometry;

use crate::Postgres;
use crate::error::to_store_error;
use crate::filter::{PlaceExpression, build_distance, build_filter_condition, compute_enclosing_circle};
use crate::functions::{float8, uuid_hash};
use crate::ranked_page::RankedPage;
use crate::schema::places;
use crate::tables::decode_rows;
use crate::tables::places::{PlaceRow, build_point};

/// At this zoom level and above, only places with the same position are aggregated into one point.
const DETAIL_ZOOM: u8 = 16;
const CELLS_PER_TILE: f64 = 128.0;

#[derive(QueryableByName)]
struct TileRow {
    #[diesel(sql_type = Binary)]
    content: Vec<u8>,
}

/// Returns a place's sort key: its distance from `near`, or else the hash of its id. Ids are in insertion order, so a
/// scan by id could read most of the table before the first match.
fn build_sort_key(near: Option<Point>) -> PlaceExpression<Double> {
    match near {
        Some(origin) => build_distance(origin),
        None => Box::new(float8(uuid_hash(places::id))),
    }
}

#[async_trait]
impl PlaceSearchRepository for Postgres {
    async fn search_places(
        &self,
        filter: &PlaceFilter,
        after: Option<SearchCursor>,
        limit: usize,
    ) -> StoreResult<Vec<(SearchCursor, StoredPlace)>> {
        let mut connection = self.search_pool.get_connection().await?;
        let mut query = places::table
            .select((build_sort_key(filter.near), PlaceRow::as_select()))
            .into_boxed::<Pg>()
            .filter(build_filter_condition(filter));
        // The index `places_by_id_hash` is on the integer hash, so the order and the range use that form.
        query = match filter.near {
            Some(origin) => query.order(build_distance(origin)),
            None => query.order(uuid_hash(places::id)),
        };
        if let Some(after) = after {
            query = query
                .filter(build_sort_key(filter.near).ge(after.sort_key))
                .filter(places::id.gt(after.id.0).or(build_sort_key(filter.near).gt(after.sort_key)));
            if filter.near.is_none() {
                query = query.filter(uuid_hash(places::id).ge(after.sort_key as i32));
            }
        }
        let page = RankedPage { query, limit: limit as i64, offset: 0 };
        decode_rows(page.load::<(f64, PlaceRow)>(&mut connection).await, |(sort_key, row)| {
            let stored = row.into_stored()?;
            Ok((SearchCursor { sort_key, id: stored.id }, stored))
        })
    }

    async fn render_tile(&self, tile: Tile) -> StoreResult<Vec<u8>> {
        let tiles_per_axis = f64::from(tile.zoom).exp2();
        let corner = |x: u32, y: u32| Point {
            lat: (std::f64::consts::PI * (1.0 - 2.0 * f64::from(y) / tiles_per_axis)).sinh().atan().to_degrees(),
            lon: f64::from(x) / tiles_per_axis * 360.0 - 180.0,
        };
        let bounds = Bounds { south_west: corner(tile.x, tile.y + 1), north_east: corner(tile.x + 1, tile.y) };
        let circle = compute_enclosing_circle(bounds);
        let has_labels = tile.zoom >= DETAIL_ZOOM;
        let cells_per_degree: f64 = if has_labels { 1e7 } else { tiles_per_axis * CELLS_PER_TILE / 360.0 };
        let mut connection = self.search_pool.get_connection().await?;
        let query = sql_query(include_str!("sql/render_tile.sql"))
            .bind::<Integer, _>(i32::from(tile.zoom))
            .bind::<Integer, _>(tile.x.cast_signed())
            .bind::<Integer, _>(tile.y.cast_signed())
            .bind::<Double, _>(bounds.south_west.lon)
            .bind::<Double, _>(bounds.north_east.lon)
            .bind::<Double, _>(bounds.south_west.lat)
            .bind::<Double, _>(bounds.north_east.lat)
            .bind::<Geometry, _>(build_point(circle.centre.lat, circle.centre.lon))
            .bind::<Double, _>(circle.radius_metres)
            .bind::<Double, _>(cells_per_degree)
            .bind::<Bool, _>(has_labels);
        query.get_result::<TileRow>(&mut connection).await.map(|row| row.content).map_err(to_store_error)
    }
}
