use chrono::{DateTime, Utc};
use diesel::upsert::excluded;
use diesel::{
    ExpressionMethods, NullableExpressionMethods, PgArrayExpressionMethods, QueryDsl, QueryResult, Queryable,
    Selectable, SelectableHelper, insert_into,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_domain::curation::{Decision, DecisionKind};
use place_ports::{AuditInfo, ComponentId, StoreResult, StoredDecision};
use uuid::Uuid;

use super::{to_component_ids, to_uuids};
use crate::bulk::{unnest_column, unnest_uuid_arrays};
use crate::columns::JsonColumn;
use crate::error::to_store_error;
use crate::schema::decisions;

#[derive(Queryable, Selectable)]
#[diesel(table_name = decisions, check_for_backend(diesel::pg::Pg))]
struct DecisionRow {
    id: Uuid,
    component_id: Option<i64>,
    created_at: DateTime<Utc>,
    author: String,
    payload: JsonColumn<DecisionKind>,
    place_ids: Vec<Uuid>,
    undone_at: Option<DateTime<Utc>>,
    undone_by: Option<String>,
}

fn decode_decisions(result: QueryResult<Vec<DecisionRow>>) -> StoreResult<Vec<StoredDecision>> {
    let decode_decision = |row: DecisionRow| StoredDecision {
        decision: Decision { id: row.id, author: row.author, created_at: row.created_at, kind: row.payload.0 },
        component_id: row.component_id.map(ComponentId),
        places: row.place_ids.into_iter().map(PlaceId).collect(),
        undone: row.undone_at.zip(row.undone_by).map(|(at, author)| AuditInfo { author, at }),
    };
    Ok(result.map_err(to_store_error)?.into_iter().map(decode_decision).collect())
}

pub async fn find_decisions(mut connection: &AsyncPgConnection, ids: &[Uuid]) -> StoreResult<Vec<StoredDecision>> {
    let query = decisions::table.filter(decisions::id.eq_any(ids.to_vec()));
    decode_decisions(query.select(DecisionRow::as_select()).load(&mut connection).await)
}

pub async fn find_decisions_in_components(
    mut connection: &AsyncPgConnection,
    component_ids: &[ComponentId],
) -> StoreResult<Vec<StoredDecision>> {
    let query = decisions::table.filter(decisions::component_id.eq_any(to_component_ids(component_ids)));
    decode_decisions(query.select(DecisionRow::as_select()).load(&mut connection).await)
}

pub async fn find_decisions_on_places(
    mut connection: &AsyncPgConnection,
    ids: &[PlaceId],
) -> StoreResult<Vec<StoredDecision>> {
    let query = decisions::table.filter(decisions::place_ids.overlaps_with(to_uuids(ids)));
    decode_decisions(query.select(DecisionRow::as_select()).load(&mut connection).await)
}

/// Returns the newest `limit` decisions on the places `ids`, newest first.
pub async fn find_newest_decisions(
    mut connection: &AsyncPgConnection,
    ids: &[PlaceId],
    limit: i64,
) -> StoreResult<Vec<StoredDecision>> {
    let query = decisions::table
        .filter(decisions::place_ids.overlaps_with(to_uuids(ids)))
        .order(decisions::created_at.desc())
        .limit(limit);
    decode_decisions(query.select(DecisionRow::as_select()).load(&mut connection).await)
}

pub async fn find_decisions_after(
    mut connection: &AsyncPgConnection,
    after: Uuid,
    limit: usize,
) -> StoreResult<Vec<StoredDecision>> {
    let query = decisions::table.filter(decisions::id.gt(after)).order(decisions::id).limit(limit as i64);
    decode_decisions(query.select(DecisionRow::as_select()).load(&mut connection).await)
}

pub async fn write_decisions(mut connection: &AsyncPgConnection, rows: &[StoredDecision]) -> StoreResult<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let insertion = insert_into(decisions::table).values((
        decisions::id.eq(unnest_column(rows, |row| row.decision.id)),
        decisions::component_id.eq(unnest_column(rows, |row| row.component_id.map(|component_id| component_id.0))),
        decisions::created_at.eq(unnest_column(rows, |row| row.decision.created_at)),
        decisions::author.eq(unnest_column(rows, |row| row.decision.author.as_str())),
        decisions::payload.eq(unnest_column(rows, |row| JsonColumn(&row.decision.kind))),
        decisions::place_ids.eq(unnest_uuid_arrays(rows, |row| row.places.iter()).assume_not_null()),
        decisions::undone_at.eq(unnest_column(rows, |row| row.undone.as_ref().map(|undone| undone.at))),
        decisions::undone_by.eq(unnest_column(rows, |row| row.undone.as_ref().map(|undone| undone.author.as_str()))),
    ));
    let upsert = insertion.on_conflict(decisions::id).do_update().set((
        decisions::component_id.eq(excluded(decisions::component_id)),
        decisions::created_at.eq(excluded(decisions::created_at)),
        decisions::author.eq(excluded(decisions::author)),
        decisions::payload.eq(excluded(decisions::payload)),
        decisions::place_ids.eq(excluded(decisions::place_ids)),
        decisions::undone_at.eq(excluded(decisions::undone_at)),
        decisions::undone_by.eq(excluded(decisions::undone_by)),
    ));
    upsert.execute(&mut connection).await.map(drop).map_err(to_store_error)
}
