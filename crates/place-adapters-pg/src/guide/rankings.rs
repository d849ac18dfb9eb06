//! Caches the first page of the rankings that are identical for all callers.

use std::collections::HashMap;

use chrono::NaiveDate;
use diesel::{ExpressionMethods, JoinOnDsl, QueryDsl, SelectableHelper};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use futures_util::future::try_join_all;
use place_guide::restaurants::Restaurant;
use place_ports::StoreResult;

use super::functions::{IsPositive, concat, pg_current_snapshot, pg_postmaster_start_time};
use super::restaurant_queries::{
    RatedRestaurantRow, build_listed_condition, decode_restaurants, select_rated_in_district,
};
use crate::error::to_store_error;
use crate::schema::{places, ratings};

const POPULAR_LIST_SIZE: i64 = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ranking {
    Popular { since: NaiveDate },
    District { code: u32, size: u32 },
}

/// Invalidated by any commit on the server, which changes `snapshot`, so a cached list is never stale.
#[derive(Default)]
pub struct RankingCache {
    snapshot: String,
    lists: HashMap<Ranking, Vec<Restaurant>>,
}

async fn load_ranking(mut connection: &AsyncPgConnection, ranking: Ranking) -> StoreResult<Vec<Restaurant>> {
    decode_restaurants(match ranking {
        Ranking::Popular { since } => {
            ratings::table
                .inner_join(places::table.on(places::id.eq(ratings::place_id)))
                .filter(ratings::window_start.eq(since))
                .filter(IsPositive::new(ratings::review_count))
                .filter(build_listed_condition())
                .order((ratings::mean.desc(), ratings::place_id))
                .limit(POPULAR_LIST_SIZE)
                .select(RatedRestaurantRow::as_select())
                .load(&mut connection)
                .await
        }
        Ranking::District { code, size } => {
            select_rated_in_district(code).limit(i64::from(size)).load(&mut connection).await
        }
    })
}

impl RankingCache {
    pub async fn get_rankings(
        &mut self,
        mut connection: &AsyncPgConnection,
        requested: Vec<Ranking>,
    ) -> StoreResult<HashMap<Ranking, Vec<Restaurant>>> {
        let query = diesel::select(concat(pg_current_snapshot(), pg_postmaster_start_time()));
        let snapshot: String = query.get_result(&mut connection).await.map_err(to_store_error)?;
        if snapshot != self.snapshot {
            *self = Self { snapshot, lists: HashMap::new() };
        }
        let missing: Vec<Ranking> =
            requested.iter().copied().filter(|ranking| !self.lists.contains_key(ranking)).collect();
        let fetched_lists = try_join_all(missing.iter().map(|ranking| load_ranking(connection, *ranking))).await?;
        self.lists.extend(missing.into_iter().zip(fetched_lists));
        Ok(requested.into_iter().map(|ranking| (ranking, self.lists[&ranking].clone())).collect())
    }
}
