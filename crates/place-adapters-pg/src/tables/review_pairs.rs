use diesel::pg::Pg;
use diesel::upsert::excluded;
use diesel::{
    ExpressionMethods, QueryDsl, Queryable, QueryableByName, Selectable, SelectableHelper, delete, insert_into,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::{LinkReason, PlaceId, RecordKey};
use place_ports::{ComponentId, ReviewPairFilter, StoreResult, StoredReviewPair};
use uuid::Uuid;

use super::{decode_rows, to_component_ids};
use crate::bulk::unnest_column;
use crate::columns::{JsonColumn, parse_column};
use crate::error::to_store_error;
use crate::schema::review_pairs;

#[derive(Queryable, QueryableByName, Selectable)]
#[diesel(table_name = review_pairs, check_for_backend(diesel::pg::Pg))]
pub struct ReviewPairRow {
    id: Uuid,
    component_id: i64,
    priority: i32,
    reason: JsonColumn<LinkReason>,
    place_a: Option<Uuid>,
    source_a: String,
    source_id_a: String,
    name_a: String,
    place_b: Option<Uuid>,
    source_b: String,
    source_id_b: String,
    name_b: String,
}

impl ReviewPairRow {
    pub fn into_stored(self) -> StoreResult<StoredReviewPair> {
        Ok(StoredReviewPair {
            id: self.id,
            component_id: ComponentId(self.component_id),
            records: [
                RecordKey { source: parse_column(&self.source_a)?, id: self.source_id_a },
                RecordKey { source: parse_column(&self.source_b)?, id: self.source_id_b },
            ],
            names: [self.name_a, self.name_b],
            places: [self.place_a.map(PlaceId), self.place_b.map(PlaceId)],
            reason: self.reason.0,
            priority: self.priority,
        })
    }
}

/// Returns the query for the rows that `filter` selects.
pub fn build_review_pair_query(filter: ReviewPairFilter) -> review_pairs::BoxedQuery<'static, Pg> {
    let query = review_pairs::table.into_boxed::<Pg>();
    match filter {
        ReviewPairFilter::All => query,
        ReviewPairFilter::PlacesOnly => {
            query.filter(review_pairs::place_a.is_not_null()).filter(review_pairs::place_b.is_not_null())
        }
    }
}

/// Returns a pair whose id has the same first 64 bits as `id`.
pub async fn find_review_pair(mut connection: &AsyncPgConnection, id: Uuid) -> StoreResult<Option<StoredReviewPair>> {
    let [first, last] = [0, u64::MAX].map(|suffix| Uuid::from_u64_pair(id.as_u64_pair().0, suffix));
    let query = review_pairs::table.filter(review_pairs::id.between(first, last)).select(ReviewPairRow::as_select());
    Ok(decode_rows(query.load::<ReviewPairRow>(&mut connection).await, ReviewPairRow::into_stored)?.pop())
}

pub async fn find_pairs_in_components(
    mut connection: &AsyncPgConnection,
    component_ids: &[ComponentId],
) -> StoreResult<Vec<StoredReviewPair>> {
    let query = review_pairs::table
        .filter(review_pairs::component_id.eq_any(to_component_ids(component_ids)))
        .select(ReviewPairRow::as_select());
    decode_rows(query.load::<ReviewPairRow>(&mut connection).await, ReviewPairRow::into_stored)
}

pub async fn write_review_pairs(mut connection: &AsyncPgConnection, rows: &[StoredReviewPair]) -> StoreResult<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let insertion = insert_into(review_pairs::table).values((
        review_pairs::id.eq(unnest_column(rows, |row| row.id)),
        review_pairs::component_id.eq(unnest_column(rows, |row| row.component_id.0)),
        review_pairs::priority.eq(unnest_column(rows, |row| row.priority)),
        review_pairs::reason.eq(unnest_column(rows, |row| JsonColumn(&row.reason))),
        review_pairs::place_a.eq(unnest_column(rows, |row| row.places[0].map(|id| id.0))),
        review_pairs::source_a.eq(unnest_column(rows, |row| row.records[0].source.get_name())),
        review_pairs::source_id_a.eq(unnest_column(rows, |row| row.records[0].id.as_str())),
        review_pairs::name_a.eq(unnest_column(rows, |row| row.names[0].as_str())),
        review_pairs::place_b.eq(unnest_column(rows, |row| row.places[1].map(|id| id.0))),
        review_pairs::source_b.eq(unnest_column(rows, |row| row.records[1].source.get_name())),
        review_pairs::source_id_b.eq(unnest_column(rows, |row| row.records[1].id.as_str())),
        review_pairs::name_b.eq(unnest_column(rows, |row| row.names[1].as_str())),
    ));
    let upsert = insertion.on_conflict(review_pairs::id).do_update().set((
        review_pairs::component_id.eq(excluded(review_pairs::component_id)),
        review_pairs::priority.eq(excluded(review_pairs::priority)),
        review_pairs::reason.eq(excluded(review_pairs::reason)),
        review_pairs::place_a.eq(excluded(review_pairs::place_a)),
        review_pairs::source_a.eq(excluded(review_pairs::source_a)),
        review_pairs::source_id_a.eq(excluded(review_pairs::source_id_a)),
        review_pairs::name_a.eq(excluded(review_pairs::name_a)),
        review_pairs::place_b.eq(excluded(review_pairs::place_b)),
        review_pairs::source_b.eq(excluded(review_pairs::source_b)),
        review_pairs::source_id_b.eq(excluded(review_pairs::source_id_b)),
        review_pairs::name_b.eq(excluded(review_pairs::name_b)),
    ));
    upsert.execute(&mut connection).await.map(drop).map_err(to_store_error)
}

pub async fn delete_review_pairs(mut connection: &AsyncPgConnection, ids: &[Uuid]) -> StoreResult<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let statement = delete(review_pairs::table).filter(review_pairs::id.eq_any(ids.to_vec()));
    statement.execute(&mut connection).await.map(drop).map_err(to_store_error)
}
