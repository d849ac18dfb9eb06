//! Read endpoints for other services. Each result has the requested id, even if that id is retired.

use actix_web::get;
use actix_web::web::Data;
use chrono::{NaiveDate, NaiveDateTime};
use place_domain::{BusinessStatus, Code, Facilities, PlaceId, convert_utc_to_kst};
use place_formats::Degrees;
use place_ports::PlaceLookup;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::Services;
use crate::envelope::{Envelope, build_success_response};
use crate::error::{ApiError, ApiResult};
use crate::input::{Parameter, QueryParameters, parse_parameter};

const MAX_INDEX_PAGE_SIZE: i128 = 500;
const MAX_IDS_PER_REQUEST: usize = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SummaryParameters {
    /// Repeated, or separated by commas
    #[param(value_type = Vec<Uuid>, max_items = 100)]
    ids: Parameter,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct IndexParameters {
    #[param(value_type = Option<Vec<Uuid>>, max_items = 100)]
    ids: Parameter,
    /// The last id of the page before
    #[param(value_type = Option<Uuid>)]
    after: Parameter,
    /// Clamped to 1-500
    #[param(value_type = Option<i32>)]
    size: Parameter,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Card<'a> {
    place_id: Uuid,
    name: &'a str,
    place_type: &'a str,
    image_url: Option<&'a str>,
    lat: Degrees,
    lon: Degrees,
    /// The live id, if `placeId` is retired.
    merged_into: Option<Uuid>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Summary<'a> {
    #[serde(flatten)]
    card: Card<'a>,
    supply_point: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct IndexEntry<'a> {
    #[serde(flatten)]
    card: Card<'a>,
    name_alias: &'a [String],
    address_road: Option<&'a str>,
    address_jibun: Option<&'a str>,
    sido_code: Option<String>,
    sigungu_name: Option<&'a str>,
    #[schema(value_type = Vec<String>)]
    facilities: Facilities,
    /// `CLOSED` for a retired id, so that a search index stops returning the duplicate.
    status: &'a str,
    overview: Option<&'a str>,
    data_base_date: Option<NaiveDate>,
    /// Seoul time. Strictly later after any change.
    #[schema(value_type = String)]
    updated_at: NaiveDateTime,
}

impl<'a> From<&'a PlaceLookup> for Card<'a> {
    fn from(found: &'a PlaceLookup) -> Self {
        let place = &found.canonical_place.place;
        Self {
            place_id: found.requested_id.0,
            name: &place.name,
            place_type: place.place_type.code(),
            image_url: place.image_url.as_deref(),
            lat: Degrees(place.position.lat()),
            lon: Degrees(place.position.lon()),
            merged_into: found.get_successor_id().map(|id| id.0),
        }
    }
}

impl<'a> From<&'a PlaceLookup> for IndexEntry<'a> {
    fn from(found: &'a PlaceLookup) -> Self {
        let place = &found.canonical_place.place;
        Self {
            card: found.into(),
            name_alias: &place.aliases,
            address_road: place.address_road.as_deref(),
            address_jibun: place.address_jibun.as_deref(),
            sido_code: place.sido.map(|sido| sido.code().to_string()),
            sigungu_name: place.district_name.as_deref(),
            facilities: place.facilities,
            status: found.get_successor_id().map_or(place.status, |_| BusinessStatus::Closed).code(),
            overview: place.overview.as_deref(),
            data_base_date: place.data_base_date,
            updated_at: convert_utc_to_kst(found.updated_at),
        }
    }
}

/// List place summaries for cards
///
/// Results are in the order of `ids`. Unknown ids are omitted.
#[utoipa::path(
    operation_id = "summaries",
    tag = "internal", security(("token" = [])),
    params(SummaryParameters),
    responses((status = 200, body = Envelope<Vec<Summary>>))
)]
#[get("/places")]
pub async fn list_place_summaries(
    QueryParameters(parameters): QueryParameters<SummaryParameters>,
    services: Data<Services>,
) -> ApiResult {
    let found = services.places.find_places(&parse_ids(&parameters.ids)?).await?;
    let summaries = found
        .iter()
        .map(|found| Summary { card: found.into(), supply_point: found.canonical_place.place.supply_point });
    Ok(build_success_response(summaries.collect::<Vec<_>>()))
}

/// List places for a search index
///
/// Returns the places in `ids`, or else all live places in id order. Only the last page has fewer than `size` items.
#[utoipa::path(
    operation_id = "indexing",
    tag = "internal", security(("token" = [])),
    params(IndexParameters),
    responses((status = 200, body = Envelope<Vec<IndexEntry>>))
)]
#[get("/places/indexing")]
pub async fn list_index_entries(
    QueryParameters(parameters): QueryParameters<IndexParameters>,
    services: Data<Services>,
) -> ApiResult {
    let after = parameters.after.parse_optional()?.map(PlaceId);
    let size =
        parameters.size.parse_optional::<i128>()?.unwrap_or(MAX_INDEX_PAGE_SIZE).clamp(1, MAX_INDEX_PAGE_SIZE) as usize;
    let found = match (parameters.ids.is_present(), after) {
        (true, Some(_)) => return Err(ApiError::ValidationFailed(Vec::new())),
        (true, None) => services.places.find_places(&parse_ids(&parameters.ids)?).await?,
        (false, _) => {
            let page = services.places.list_places_after(after, size).await?;
            page.into_iter()
                .map(|live| PlaceLookup { requested_id: live.id, updated_at: live.updated_at, canonical_place: live })
                .collect()
        }
    };
    Ok(build_success_response(found.iter().map(IndexEntry::from).collect::<Vec<_>>()))
}

fn parse_ids(parameter: &Parameter) -> ApiResult<Vec<PlaceId>> {
    let name = parameter.get_name();
    if !parameter.is_present() {
        return Err(ApiError::missing_field(name));
    }
    let ids: Vec<PlaceId> =
        parameter.get_list().map(|id| parse_parameter(name, id).map(PlaceId)).collect::<ApiResult<_>>()?;
    if ids.len() > MAX_IDS_PER_REQUEST {
        return Err(ApiError::invalid_field(name, format!("한 번에 {MAX_IDS_PER_REQUEST}개까지 조회할 수 있습니다.")));
    }
    Ok(ids)
}
