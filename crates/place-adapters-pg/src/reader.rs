use async_trait::async_trait;
use diesel::dsl::count_star;
use diesel::pg::Pg;
use diesel::sql_types::Text;
use diesel::{
    ExpressionMethods, JoinOnDsl, NullableExpressionMethods, QueryDsl, Queryable, QueryableByName, SelectableHelper,
    sql_query,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use futures_util::try_join;
use place_domain::{PlaceId, Record, Source};
use place_ports::{
    Change, CurationRepository, History, LastLoad, Page, PageRequest, PendingValue, PlaceCount, PlaceLookup,
    PlaceRepository, ReviewPairFilter, StoreResult, StoredPlace, StoredReviewPair,
};
use uuid::Uuid;

use crate::columns::{parse_array_column, parse_column};
use crate::error::to_store_error;
use crate::filter::build_word_condition;
use crate::lookups::find_places;
use crate::schema::{change_log, pending_values, places, review_pairs};
use crate::tables::change_log::ChangeRow;
use crate::tables::pending_values::PendingValueRow;
use crate::tables::places::PlaceRow;
use crate::tables::review_pairs::{ReviewPairRow, build_review_pair_query};
use crate::tables::{decisions, decode_rows, import_reports, to_uuids};
use crate::{Postgres, geocoding};

/// Maximum number of decisions, and of changes, in a place's history.
const MAX_HISTORY_ROWS: i64 = 200;

#[derive(Queryable)]
struct PlaceCountRow {
    place_type: String,
    status: String,
    sources: Vec<String>,
    place_count: i64,
}

#[derive(QueryableByName)]
#[diesel(table_name = places)]
struct PlaceIdRow {
    id: Uuid,
}

/// Returns the newest `limit` changes of the places `ids`, newest first.
async fn find_newest_changes(
    mut connection: &AsyncPgConnection,
    ids: &[PlaceId],
    limit: i64,
) -> StoreResult<Vec<Change>> {
    // `+ 0` prevents a backward scan of the whole primary key, so the planner uses `change_log_by_place`.
    let query = change_log::table
        .filter(change_log::place_id.eq_any(to_uuids(ids)))
        .select(ChangeRow::as_select())
        .order((change_log::seq + 0_i64).desc())
        .limit(limit);
    decode_rows(query.load::<ChangeRow>(&mut connection).await, ChangeRow::into_change)
}

#[async_trait]
impl PlaceRepository for Postgres {
    async fn find_place(&self, id: PlaceId) -> StoreResult<Option<PlaceLookup>> {
        self.place_loader.load_value(id).await
    }

    async fn find_places(&self, ids: &[PlaceId]) -> StoreResult<Vec<PlaceLookup>> {
        let mut found = find_places(&*self.read_pool.get_connection().await?, ids.to_vec()).await?;
        Ok(ids.iter().filter_map(|id| found.remove(id)).collect())
    }

    async fn list_places_after(&self, after: Option<PlaceId>, limit: usize) -> StoreResult<Vec<StoredPlace>> {
        let mut connection = self.read_pool.get_connection().await?;
        let mut query = places::table.select(PlaceRow::as_select()).into_boxed::<Pg>();
        if let Some(after) = after {
            query = query.filter(places::id.gt(after.0));
        }
        let result = query.order(places::id).limit(limit as i64).load::<PlaceRow>(&mut connection).await;
        decode_rows(result, PlaceRow::into_stored)
    }

    async fn check_connection(&self) -> StoreResult<()> {
        self.find_place(PlaceId(Uuid::nil())).await.map(drop)
    }
}

#[async_trait]
impl CurationRepository for Postgres {
    async fn list_pending_values(&self, page: PageRequest) -> StoreResult<Page<(PendingValue, Option<String>)>> {
        let mut connection = self.read_pool.get_connection().await?;
        let query = pending_values::table
            .left_join(places::table.on(places::id.eq(pending_values::place_id)))
            .filter(pending_values::component_id.is_not_null())
            .select((PendingValueRow::as_select(), places::name.nullable()))
            .order((pending_values::detected_at.desc(), pending_values::id.desc()))
            .limit(i64::from(page.size))
            .offset(page.get_offset());
        let result = query.load::<(PendingValueRow, Option<String>)>(&mut connection).await;
        let items = decode_rows(result, |(row, place_name)| Ok((row.into_stored()?, place_name)))?;
        let count_query = pending_values::table.filter(pending_values::component_id.is_not_null()).count();
        let total = count_query.get_result::<i64>(&mut connection).await.map_err(to_store_error)?;
        Ok(Page { items, total: total.cast_unsigned() })
    }

    async fn list_review_pairs(
        &self,
        filter: ReviewPairFilter,
        page: PageRequest,
    ) -> StoreResult<Page<StoredReviewPair>> {
        let mut connection = self.read_pool.get_connection().await?;
        let query = build_review_pair_query(filter)
            .select(ReviewPairRow::as_select())
            .order((review_pairs::priority, review_pairs::id))
            .limit(i64::from(page.size))
            .offset(page.get_offset());
        let items = decode_rows(query.load::<ReviewPairRow>(&mut connection).await, ReviewPairRow::into_stored)?;
        let count_query = build_review_pair_query(filter).count();
        let total = count_query.get_result::<i64>(&mut connection).await.map_err(to_store_error)?;
        Ok(Page { items, total: total.cast_unsigned() })
    }

    async fn get_history(&self, ids: &[PlaceId]) -> StoreResult<History> {
        let connection = self.read_pool.get_connection().await?;
        let (decisions, changes) = try_join!(
            decisions::find_newest_decisions(&connection, ids, MAX_HISTORY_ROWS),
            find_newest_changes(&connection, ids, MAX_HISTORY_ROWS),
        )?;
        Ok(History { decisions, changes })
    }

    async fn get_place_counts(&self) -> StoreResult<Vec<PlaceCount>> {
        let mut connection = self.search_pool.get_connection().await?;
        let query = places::table.group_by((places::place_type, places::status, places::sources)).select((
            places::place_type,
            places::status,
            places::sources,
            count_star(),
        ));
        decode_rows(query.load::<PlaceCountRow>(&mut connection).await, |row| {
            Ok(PlaceCount {
                place_type: parse_column(&row.place_type)?,
                status: parse_column(&row.status)?,
                sources: parse_array_column(&row.sources)?,
                count: row.place_count.cast_unsigned(),
            })
        })
    }

    async fn list_last_loads(&self) -> StoreResult<Vec<LastLoad>> {
        import_reports::list_last_loads(&*self.read_pool.get_connection().await?).await
    }

    async fn list_unlocated_records(&self, source: &Source, page: PageRequest) -> StoreResult<Vec<Record>> {
        geocoding::list_unlocated_records(&*self.read_pool.get_connection().await?, source, page).await
    }

    async fn find_places_by_words(&self, text: &str, limit: usize) -> StoreResult<Vec<StoredPlace>> {
        let mut connection = self.search_pool.get_connection().await?;
        let query = places::table.select(PlaceRow::as_select()).into_boxed::<Pg>().filter(build_word_condition(text));
        decode_rows(query.limit(limit as i64).load::<PlaceRow>(&mut connection).await, PlaceRow::into_stored)
    }

    async fn find_places_by_record_id(&self, id: &str) -> StoreResult<Vec<PlaceId>> {
        let mut connection = self.read_pool.get_connection().await?;
        let query = sql_query(include_str!("sql/find_places_by_record_id.sql")).bind::<Text, _>(id);
        decode_rows(query.load::<PlaceIdRow>(&mut connection).await, |row| Ok(PlaceId(row.id)))
    }
}
