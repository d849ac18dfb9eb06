//! Search over all places.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::web::Data;
use actix_web::{FromRequest, HttpRequest, HttpResponse, get};
use place_domain::{Area, BusinessStatus, PlaceId};
use place_formats::{Feature, PlaceDetail};
use place_ports::{Bounds, PlaceFilter, Point, SearchCursor};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Services;
use crate::auth::Principal;
use crate::envelope::{Envelope, build_success_response};
use crate::error::{ApiError, ApiResult};
use crate::input::{Parameter, QueryParameters, parse_point};

const DEFAULT_PAGE_SIZE: usize = 20;
const MAX_PAGE_SIZE: usize = 500;
const GEOJSON: &str = "application/geo+json";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SearchParameters {
    #[param(value_type = Option<f64>, minimum = -90, maximum = 90)]
    lat: Parameter,
    #[param(value_type = Option<f64>, minimum = -180, maximum = 180)]
    lon: Parameter,
    /// Metres from `lat` and `lon`, inclusive
    #[param(value_type = Option<f64>, minimum = 0)]
    radius: Parameter,
    /// west,south,east,north
    #[param(value_type = Option<String>, example = "126.9,37.5,127.0,37.6")]
    bbox: Parameter,
    /// Part of the name or an alias; spacing and case do not matter
    #[param(value_type = Option<String>, max_length = 200)]
    name: Parameter,
    /// Any of these place types
    #[param(value_type = Option<Vec<String>>)]
    r#type: Parameter,
    /// Any of these
    #[param(value_type = Option<Vec<String>>)]
    cuisine: Parameter,
    /// All of these
    #[param(value_type = Option<Vec<String>>)]
    facility: Parameter,
    /// A province or district, by a current or former name or code
    #[param(value_type = Option<String>, max_length = 200, example = "서울 종로구")]
    district: Parameter,
    /// Any of these; `ACTIVE` by default
    #[param(value_type = Option<Vec<String>>)]
    status: Parameter,
    /// 20 by default, and at most 500
    #[param(value_type = Option<u32>)]
    size: Parameter,
    /// The `next` of the page before
    #[param(value_type = Option<String>)]
    after: Parameter,
    /// `json` or `geojson`
    #[param(value_type = Option<String>)]
    format: Parameter,
}

/// Extracts the validated [`SearchParameters`].
struct SearchRequest {
    is_geojson: bool,
    filter: PlaceFilter,
    page_size: usize,
    after: Option<SearchCursor>,
}

#[derive(Serialize, ToSchema)]
struct Hits<'a> {
    content: Vec<Hit<'a>>,
    /// The `after` of the next page, or null on the last.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Hit<'a> {
    #[serde(flatten)]
    place: PlaceDetail<'a>,
    /// Whole metres from `lat` and `lon`, or from the centre of `bbox`.
    distance: Option<u32>,
}

#[derive(Serialize)]
#[serde(tag = "type")]
struct FeatureCollection<'a> {
    features: Vec<Feature<&'a Hit<'a>>>,
    next: Option<String>,
}

/// Search places
///
/// Returns the nearest places first. List parameters may be repeated or comma-separated.
#[utoipa::path(
    operation_id = "search",
    tag = "places",
    params(SearchParameters),
    responses((status = 200, content((Envelope<Hits> = "application/json"), (Object = "application/geo+json"))))
)]
#[get("")]
pub async fn search_places(search: SearchRequest, principal: Principal, services: Data<Services>) -> ApiResult {
    let SearchRequest { is_geojson, filter, page_size, after } = search;
    let page = services.create_place_queries(principal).search_places(&filter, after, page_size).await?;
    let next = page.next.map(format_cursor);
    let content: Vec<Hit> = page
        .results
        .iter()
        .map(|(cursor, stored)| Hit {
            place: PlaceDetail::new(stored.id, &stored.place),
            distance: filter.near.map(|_| cursor.sort_key as u32),
        })
        .collect();
    if !is_geojson {
        return Ok(build_success_response(Hits { content, next }));
    }
    let features = content.iter().map(|hit| Feature::new(&hit.place, hit)).collect();
    Ok(HttpResponse::Ok().content_type(GEOJSON).json(FeatureCollection { features, next }))
}

impl FromRequest for SearchRequest {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(parse_search_request(request))
    }
}

fn parse_search_request(request: &HttpRequest) -> ApiResult<SearchRequest> {
    let parameters = QueryParameters::<SearchParameters>::parse_request(request)?;
    let accepts_geojson = request.headers().get("accept").is_some_and(|accepted| accepted == GEOJSON);
    let is_geojson = parameters.format.parse_with(|format| match format {
        "geojson" => Some(true),
        "json" => Some(false),
        _ => None,
    })?;
    Ok(SearchRequest {
        is_geojson: is_geojson.unwrap_or(accepts_geojson),
        filter: parse_filter(&parameters)?,
        page_size: parameters.size.parse_optional::<usize>()?.unwrap_or(DEFAULT_PAGE_SIZE).clamp(1, MAX_PAGE_SIZE),
        after: parameters.after.parse_with(parse_cursor)?,
    })
}

fn parse_filter(parameters: &SearchParameters) -> ApiResult<PlaceFilter> {
    let bounds = parameters.bbox.parse_with(parse_bounds)?;
    let (near, radius) = (parse_point(&parameters.lat, &parameters.lon)?, parameters.radius.parse_metres()?);
    if radius.is_some() && near.is_none() {
        return Err(ApiError::missing_field(parameters.lat.get_name()));
    }
    let statuses = parameters.status.parse_codes()?;
    Ok(PlaceFilter {
        near: near.or(bounds.map(Bounds::get_centre)),
        radius_metres: radius,
        bounds,
        name: parameters.name.parse_search_text()?,
        district: parse_area(&parameters.district)?,
        types: parameters.r#type.parse_codes()?,
        cuisines: parameters.cuisine.parse_codes()?,
        statuses: if statuses.is_empty() { vec![BusinessStatus::Active] } else { statuses },
        facilities: parameters.facility.parse_codes()?,
    })
}

fn parse_area(parameter: &Parameter) -> ApiResult<Option<Area>> {
    let Some(text) = parameter.parse_search_text()? else { return Ok(None) };
    text.parse().map(Some).map_err(|_| ApiError::unknown_district(parameter.get_name(), &text))
}

fn parse_bounds(text: &str) -> Option<Bounds> {
    let edges = text.split(',').map(|edge| edge.trim().parse().ok()).collect::<Option<Vec<f64>>>()?;
    let [west, south, east, north] = edges[..] else { return None };
    let bounds = Bounds { south_west: Point::new(south, west)?, north_east: Point::new(north, east)? };
    (west <= east && south <= north).then_some(bounds)
}

fn format_cursor(cursor: SearchCursor) -> String {
    format!("{}_{}", cursor.sort_key, cursor.id)
}

fn parse_cursor(text: &str) -> Option<SearchCursor> {
    let (rank, id) = text.split_once('_')?;
    Some(SearchCursor {
        sort_key: rank.parse().ok().filter(|rank: &f64| rank.is_finite())?,
        id: PlaceId(id.parse().ok()?),
    })
}
