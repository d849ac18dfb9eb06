use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use chrono::NaiveDate;
use diesel::dsl::not;
use diesel::query_dsl::methods;
use diesel::{
    BoolExpressionMethods, CombineDsl, ExpressionMethods, JoinOnDsl, NullableExpressionMethods, OptionalExtension,
    QueryDsl, Queryable, TextExpressionMethods, insert_into,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::{PlaceId, Source};
use place_guide::live::TourRepository;
use place_ports::StoreResult;
use uuid::Uuid;

use super::GuideTables;
use crate::coordination::decrement_counters;
use crate::error::to_store_error;
use crate::functions::build_deadline;
use crate::schema::{places, rate_limit_counters as counters, records, retired_ids};
use crate::tables::to_uuids;

/// A day's counter outlasts that day in every time zone.
const COUNTER_LIFETIME: Duration = Duration::from_hours(48);

/// The sources whose record ids are content ids.
static TOUR_SOURCES: [Source; 2] = [Source::PET_TOUR, Source::TOUR_API];

#[derive(Queryable)]
struct ContentIdRow {
    requested_id: Uuid,
    source: String,
    content_id: String,
}

fn list_source_names() -> [&'static str; 2] {
    TOUR_SOURCES.each_ref().map(Source::get_name)
}

/// Returns the content id of the canonical place of each of `ids`. Of several records, the greatest key is used.
pub async fn find_content_ids(
    mut connection: &AsyncPgConnection,
    ids: Vec<PlaceId>,
) -> StoreResult<HashMap<PlaceId, String>> {
    let build_join_condition = || {
        records::component_id
            .eq(places::component_id)
            .and(records::place_id.assume_not_null().eq(places::id))
            // The concatenation keeps the planner from scanning a whole source through the primary key.
            .and(records::source.concat("").eq_any(list_source_names()))
            .and(not(records::is_withdrawn))
    };
    let live = places::table
        .inner_join(records::table.on(build_join_condition()))
        .filter(places::id.eq_any(to_uuids(&ids)))
        .select((places::id, records::source, records::source_id));
    let retired = retired_ids::table
        .inner_join(places::table.on(places::id.eq(retired_ids::successor)))
        .inner_join(records::table.on(build_join_condition()))
        .filter(retired_ids::id.eq_any(to_uuids(&ids)))
        .select((retired_ids::id, records::source, records::source_id));
    let mut rows: Vec<ContentIdRow> = live.union_all(retired).load(&mut connection).await.map_err(to_store_error)?;
    rows.sort_unstable_by(|a, b| (&a.source, &a.content_id).cmp(&(&b.source, &b.content_id)));
    Ok(rows.into_iter().map(|row| (PlaceId(row.requested_id), row.content_id)).collect())
}

#[async_trait]
impl TourRepository for GuideTables {
    async fn find_place_id(&self, content_id: &str) -> StoreResult<Option<PlaceId>> {
        let place_id: Option<Uuid> = records::table
            .filter(records::source.eq_any(list_source_names()))
            .filter(records::source_id.eq(content_id))
            .filter(records::place_id.is_not_null())
            .filter(records::is_withdrawn.eq(false))
            .order(records::source)
            .select(records::place_id.assume_not_null())
            .first(&mut self.guide_pool.get_connection().await?)
            .await
            .optional()
            .map_err(to_store_error)?;
        Ok(place_id.map(PlaceId))
    }

    async fn reserve_lookup(&self, day: NaiveDate, limit: u32) -> StoreResult<bool> {
        if limit == 0 {
            return Ok(false);
        }
        let upsert = insert_into(counters::table)
            .values((
                counters::key.eq(format_counter_key(day)),
                counters::attempt_count.eq(1),
                counters::expires_at.eq(build_deadline(COUNTER_LIFETIME)),
            ))
            .on_conflict(counters::key)
            .do_update()
            .set(counters::attempt_count.eq(counters::attempt_count + 1));
        let is_below_limit = counters::attempt_count.lt(i32::try_from(limit).unwrap_or(i32::MAX));
        let upsert_if_allowed = methods::FilterDsl::filter(upsert, is_below_limit);
        let row_count = upsert_if_allowed.execute(&mut self.guide_pool.get_connection().await?).await;
        Ok(row_count.map_err(to_store_error)? == 1)
    }

    async fn release_lookup(&self, day: NaiveDate) -> StoreResult<()> {
        decrement_counters(&mut *self.guide_pool.get_connection().await?, &[&format_counter_key(day)]).await
    }
}

fn format_counter_key(day: NaiveDate) -> String {
    format!("tour look-ups on {day}")
}
