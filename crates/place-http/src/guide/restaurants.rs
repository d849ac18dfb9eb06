use actix_web::web::Data;
use actix_web::{HttpResponse, get};
use place_domain::PlaceId;
use place_guide::restaurants::{REGIONS, Restaurant, get_popularity_window_start};
use place_ports::{PlaceFilter, Point};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::Guide;
use super::error::GuideResponse;
use super::extractors::AuthenticatedMember;
use super::paging::{ListPageParameters, skip_to_page};
use crate::Services;
use crate::error::{ApiError, ApiResult};
use crate::input::{Parameter, PathParameter, PlacePath, QueryParameters, parse_point};

#[derive(Serialize, ToSchema)]
struct Region {
    id: u32,
    name: &'static str,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RestaurantBody<'a> {
    id: Uuid,
    name: &'a str,
    address: Option<&'a str>,
    latitude: f64,
    longitude: f64,
    #[serde(rename = "type")]
    cuisine_label: &'static str,
    rate: Option<f64>,
    review_count: u32,
    /// Whole metres.
    distance: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LocationParameters {
    #[param(value_type = f64)]
    latitude: Parameter,
    #[param(value_type = f64)]
    longitude: Parameter,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RestaurantParameters {
    /// Metres, inclusive
    #[param(value_type = Option<f64>)]
    range: Parameter,
    /// Part of the name
    #[param(value_type = Option<String>)]
    search: Parameter,
    /// Any of these cuisines, such as `KOREAN`
    #[param(value_type = Option<Vec<String>>)]
    r#type: Parameter,
    /// `distance` or `rating`
    #[param(value_type = Option<String>)]
    sort: Parameter,
}

/// Returns the page of `items` that `paging` requests, or all items if it requests none.
fn select_page<T>(items: impl IntoIterator<Item = T>, paging: &ListPageParameters) -> ApiResult<Vec<T>> {
    let page = paging.parse_optional_page()?;
    Ok(skip_to_page(items, page).take(page.map_or(usize::MAX, |page| page.size as usize)).collect())
}

fn parse_location(LocationParameters { latitude, longitude }: &LocationParameters) -> ApiResult<Point> {
    parse_point(latitude, longitude)?.ok_or_else(|| ApiError::missing_field(latitude.get_name()))
}

fn build_restaurant_body(found: &Restaurant, origin: Option<Point>) -> RestaurantBody<'_> {
    RestaurantBody {
        id: found.id.0,
        name: &found.name,
        address: found.address.as_deref(),
        latitude: found.position.lat(),
        longitude: found.position.lon(),
        cuisine_label: found.cuisine.get_label(),
        rate: found.mean_rating,
        review_count: found.review_count,
        distance: origin.map(|origin| found.position.compute_distance_metres_from(origin.lat, origin.lon) as u32),
    }
}

fn build_list_response(found: &[Restaurant], origin: Point) -> GuideResponse {
    Ok(HttpResponse::Ok()
        .json(found.iter().map(|found| build_restaurant_body(found, Some(origin))).collect::<Vec<_>>()))
}

/// List the districts of Seoul
///
/// Returns all districts unless a page is requested.
#[utoipa::path(
    operation_id = "regions",
    tag = "restaurants",
    security(("member" = [])),
    params(ListPageParameters),
    responses((status = 200, body = Vec<Region>))
)]
#[get("")]
pub async fn list_regions(
    _current_member: AuthenticatedMember,
    QueryParameters(paging): QueryParameters<ListPageParameters>,
) -> GuideResponse {
    let all_regions = REGIONS.iter().map(|it| Region { id: it.id, name: it.name });
    Ok(HttpResponse::Ok().json(select_page(all_regions, &paging)?))
}

/// List open restaurants, nearest or highest-rated first
#[utoipa::path(
    operation_id = "restaurants",
    tag = "restaurants",
    security(("member" = [])),
    params(LocationParameters, ListPageParameters, RestaurantParameters),
    responses((status = 200, body = Vec<RestaurantBody>))
)]
#[get("")]
pub async fn list_restaurants(
    _current_member: AuthenticatedMember,
    QueryParameters(location): QueryParameters<LocationParameters>,
    QueryParameters(paging): QueryParameters<ListPageParameters>,
    QueryParameters(parameters): QueryParameters<RestaurantParameters>,
    guide: Data<Guide>,
) -> GuideResponse {
    let (origin, page) = (parse_location(&location)?, paging.parse_page()?);
    let filter = PlaceFilter {
        near: Some(origin),
        radius_metres: parameters.range.parse_metres()?,
        name: parameters.search.parse_search_text()?,
        cuisines: parameters.r#type.parse_codes()?,
        ..PlaceFilter::default()
    };
    let found = match parameters.sort.get_text().map(str::to_lowercase).as_deref() {
        None | Some("distance") => guide.restaurants.list_nearest(&filter, page).await?,
        Some("rating") => guide.restaurants.list_top_rated(&filter, page).await?,
        Some(other) => Err(ApiError::wrong_type(parameters.sort.get_name(), other))?,
    };
    build_list_response(&found, origin)
}

/// List a district's open restaurants, highest-rated first
#[utoipa::path(
    operation_id = "in_region",
    tag = "restaurants",
    security(("member" = [])),
    params(("regionId" = u32, Path, example = 3000000), LocationParameters, ListPageParameters),
    responses((status = 200, body = Vec<RestaurantBody>))
)]
#[get("/region/{regionId}")]
pub async fn list_region_restaurants(
    _current_member: AuthenticatedMember,
    region_id: ApiResult<PathParameter<u32>>,
    QueryParameters(location): QueryParameters<LocationParameters>,
    QueryParameters(paging): QueryParameters<ListPageParameters>,
    guide: Data<Guide>,
) -> GuideResponse {
    let id = region_id?.0;
    let origin = parse_location(&location)?;
    let region =
        REGIONS.iter().find(|region| region.id == id).ok_or_else(|| ApiError::unknown_district("regionId", id))?;
    build_list_response(
        &guide.restaurants.list_top_rated_in_district(region.district_code, paging.parse_page()?).await?,
        origin,
    )
}

/// List the ten highest-rated restaurants by the last week's reviews
#[utoipa::path(
    operation_id = "popular",
    tag = "restaurants",
    security(("member" = [])),
    params(LocationParameters, ListPageParameters),
    responses((status = 200, body = Vec<RestaurantBody>))
)]
#[get("/popular")]
pub async fn list_popular_restaurants(
    _current_member: AuthenticatedMember,
    QueryParameters(location): QueryParameters<LocationParameters>,
    QueryParameters(paging): QueryParameters<ListPageParameters>,
    guide: Data<Guide>,
    services: Data<Services>,
) -> GuideResponse {
    let origin = parse_location(&location)?;
    let best = guide.restaurants.list_popular(get_popularity_window_start(services.clock.get_time())).await?;
    build_list_response(&select_page(best, &paging)?, origin)
}

/// Get a restaurant, open or closed
#[utoipa::path(
    operation_id = "restaurant",
    tag = "restaurants",
    security(("member" = [])),
    params(("placeId" = Uuid, Path)),
    responses((status = 200, body = RestaurantBody))
)]
#[get("/{placeId}")]
pub async fn get_restaurant(
    _current_member: AuthenticatedMember,
    place_id: ApiResult<PlacePath>,
    guide: Data<Guide>,
) -> GuideResponse {
    Ok(HttpResponse::Ok().json(build_restaurant_body(&load_restaurant(&guide, place_id?.0).await?, None)))
}

pub async fn load_restaurant(guide: &Guide, id: PlaceId) -> ApiResult<Restaurant> {
    guide.restaurants.find_restaurant(id).await?.ok_or(ApiError::PlaceNotFound)
}
