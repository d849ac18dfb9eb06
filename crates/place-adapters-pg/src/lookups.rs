//! Resolves any issued place id, live or retired, to its canonical place.
//!
//! An issued id is in either `places` or `retired_ids`, so each query is a union of one branch per table.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use diesel::{CombineDsl, ExpressionMethods, JoinOnDsl, QueryDsl, SelectableHelper};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_ports::{ComponentId, PlaceLookup, StoreResult};
use uuid::Uuid;

use crate::error::to_store_error;
use crate::functions::greatest;
use crate::schema::{places, retired_ids};
use crate::tables::places::PlaceRow;
use crate::tables::to_uuids;

pub async fn find_places(
    mut connection: &AsyncPgConnection,
    ids: Vec<PlaceId>,
) -> StoreResult<HashMap<PlaceId, PlaceLookup>> {
    let live = places::table.filter(places::id.eq_any(to_uuids(&ids))).select((
        places::id,
        places::updated_at,
        PlaceRow::as_select(),
    ));
    let retired = retired_ids::table
        .inner_join(places::table.on(places::id.eq(retired_ids::successor)))
        .filter(retired_ids::id.eq_any(to_uuids(&ids)))
        .select((retired_ids::id, greatest(retired_ids::updated_at, places::updated_at), PlaceRow::as_select()));
    let rows = live.union_all(retired).load::<(Uuid, DateTime<Utc>, PlaceRow)>(&mut connection).await;
    let mut lookups = HashMap::with_capacity(ids.len());
    for (id, updated_at, row) in rows.map_err(to_store_error)? {
        let requested_id = PlaceId(id);
        lookups.insert(requested_id, PlaceLookup { requested_id, updated_at, canonical_place: row.into_stored()? });
    }
    Ok(lookups)
}

pub async fn find_component_ids(
    mut connection: &AsyncPgConnection,
    ids: &[PlaceId],
) -> StoreResult<Vec<(PlaceId, ComponentId)>> {
    let live = places::table.filter(places::id.eq_any(to_uuids(ids))).select((places::id, places::component_id));
    let retired = retired_ids::table
        .inner_join(places::table.on(places::id.eq(retired_ids::successor)))
        .filter(retired_ids::id.eq_any(to_uuids(ids)))
        .select((retired_ids::id, places::component_id));
    let rows = live.union_all(retired).load::<(Uuid, i64)>(&mut connection).await.map_err(to_store_error)?;
    Ok(rows.into_iter().map(|(id, component_id)| (PlaceId(id), ComponentId(component_id))).collect())
}
