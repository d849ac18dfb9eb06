use actix_web::web::Data;
use actix_web::{HttpResponse, delete, get, post, put};
use place_domain::convert_utc_to_kst;
use place_guide::reviews::{Review, ReviewContent, ReviewFilter, ReviewOrder};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::Guide;
use super::error::{GuideApiError, GuideResponse};
use super::extractors::{AuthenticatedMember, GuideJson};
use super::paging::ListPageParameters;
use super::restaurants::load_restaurant;
use crate::Services;
use crate::error::ApiResult;
use crate::input::{Parameter, PathParameter, PlacePath, QueryParameters};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReviewRequest {
    #[schema(minimum = 1, maximum = 5)]
    rate: i64,
    #[schema(max_length = 5000)]
    content: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ReviewBody {
    review_id: i64,
    rate: i16,
    content: Option<String>,
    /// `yyyy-MM-dd HH:mm` in Seoul.
    created_at: String,
    updated_at: String,
    restaurant_id: Uuid,
    restaurant_name: String,
    address: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SortParameter {
    /// `latest`, `highest` or `lowest`.
    #[param(value_type = Option<String>)]
    sort: Parameter,
}

impl SortParameter {
    fn get_order(&self) -> ReviewOrder {
        match self.sort.get_text() {
            Some("highest") => ReviewOrder::Highest,
            Some("lowest") => ReviewOrder::Lowest,
            _ => ReviewOrder::Latest,
        }
    }
}

impl From<Review> for ReviewBody {
    fn from(review: Review) -> Self {
        let [created_at, updated_at] = [review.created_at, review.updated_at]
            .map(|time| convert_utc_to_kst(time).format("%Y-%m-%d %H:%M").to_string());
        Self {
            review_id: review.id,
            rate: review.content.rating,
            content: review.content.text,
            created_at,
            updated_at,
            restaurant_id: review.restaurant.0,
            restaurant_name: review.restaurant_name,
            address: review.address,
        }
    }
}

fn parse_review_content(body: ApiResult<GuideJson<ReviewRequest>>) -> Result<ReviewContent, GuideApiError<false>> {
    let ReviewRequest { rate, content } = body?.0;
    Ok(ReviewContent::new(rate, content.as_deref())?)
}

async fn list_reviews(
    guide: &Guide,
    filter: ReviewFilter,
    order: ReviewOrder,
    paging: &ListPageParameters,
) -> GuideResponse {
    let reviews = guide.reviews.list_reviews(filter, order, paging.parse_page()?).await?;
    Ok(HttpResponse::Ok().json(reviews.into_iter().map(ReviewBody::from).collect::<Vec<_>>()))
}

/// Review a restaurant
#[utoipa::path(
    tag = "reviews",
    security(("member" = [])),
    params(("placeId" = Uuid, Path)),
    request_body = ReviewRequest,
    responses((status = 201, body = ReviewBody))
)]
#[post("/{placeId}/review")]
pub async fn add_review(
    current_member: AuthenticatedMember,
    place_id: ApiResult<PlacePath>,
    body: ApiResult<GuideJson<ReviewRequest>>,
    guide: Data<Guide>,
    services: Data<Services>,
) -> GuideResponse {
    let (place, review_content) = (place_id?.0, parse_review_content(body)?);
    let review = guide.reviews.add_review(current_member.0, place, &review_content, services.clock.get_time()).await?;
    Ok(HttpResponse::Created().json(ReviewBody::from(review)))
}

/// Change my review
#[utoipa::path(
    tag = "reviews",
    security(("member" = [])),
    params(("reviewId" = i64, Path)),
    request_body = ReviewRequest,
    responses((status = 200, body = ReviewBody))
)]
#[put("/{reviewId}")]
pub async fn edit_review(
    current_member: AuthenticatedMember,
    review_id: ApiResult<PathParameter<i64>>,
    body: ApiResult<GuideJson<ReviewRequest>>,
    guide: Data<Guide>,
    services: Data<Services>,
) -> GuideResponse {
    let (id, review_content) = (review_id?.0, parse_review_content(body)?);
    Ok(HttpResponse::Ok().json(ReviewBody::from(
        guide.reviews.edit_review(current_member.0, id, &review_content, services.clock.get_time()).await?,
    )))
}

/// Delete my review
#[utoipa::path(tag = "reviews", security(("member" = [])), params(("reviewId" = i64, Path)), responses((status = 204)))]
#[delete("/{reviewId}")]
pub async fn remove_review(
    current_member: AuthenticatedMember,
    review_id: ApiResult<PathParameter<i64>>,
    guide: Data<Guide>,
) -> GuideResponse {
    guide.reviews.remove_review(current_member.0, review_id?.0).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// List a restaurant's reviews
#[utoipa::path(
    operation_id = "reviews_of_restaurant",
    tag = "reviews",
    security(("member" = [])),
    params(("placeId" = Uuid, Path), SortParameter, ListPageParameters),
    responses((status = 200, body = Vec<ReviewBody>))
)]
#[get("/{placeId}/review")]
pub async fn list_restaurant_reviews(
    _current_member: AuthenticatedMember,
    place_id: ApiResult<PlacePath>,
    QueryParameters(sort): QueryParameters<SortParameter>,
    QueryParameters(paging): QueryParameters<ListPageParameters>,
    guide: Data<Guide>,
) -> GuideResponse {
    let restaurant = load_restaurant(&guide, place_id?.0).await?;
    list_reviews(&guide, ReviewFilter::Restaurant(restaurant.id), sort.get_order(), &paging).await
}

/// List my reviews
#[utoipa::path(
    operation_id = "own_reviews",
    tag = "reviews",
    security(("member" = [])),
    params(SortParameter, ListPageParameters),
    responses((status = 200, body = Vec<ReviewBody>))
)]
#[get("/review")]
pub async fn list_own_reviews(
    current_member: AuthenticatedMember,
    QueryParameters(sort): QueryParameters<SortParameter>,
    QueryParameters(paging): QueryParameters<ListPageParameters>,
    guide: Data<Guide>,
) -> GuideResponse {
    list_reviews(&guide, ReviewFilter::Member(current_member.0), sort.get_order(), &paging).await
}

/// List all members' reviews, newest first
#[utoipa::path(
    operation_id = "all_reviews",
    tag = "reviews",
    security(("member" = [])),
    params(ListPageParameters),
    responses((status = 200, body = Vec<ReviewBody>))
)]
#[get("")]
pub async fn list_all_reviews(
    _current_member: AuthenticatedMember,
    QueryParameters(paging): QueryParameters<ListPageParameters>,
    guide: Data<Guide>,
) -> GuideResponse {
    list_reviews(&guide, ReviewFilter::All, ReviewOrder::Latest, &paging).await
}
