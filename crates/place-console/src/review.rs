//! The review queue. A page holds `PREFETCH_PAIR_COUNT` pairs, so that the script shows the next without a request.

use actix_web::web::{Path, ReqData};
use actix_web::{get, post};
use askama::Template;
use place_app::curate::{CurationError, preview_merge, preview_record_merge};
use place_http::input::{self, Query};
use place_http::{ApiError, ApiResult};
use place_ports::{PageRequest, ReviewPairFilter, StoredReviewPair};
use uuid::Uuid;

use crate::context::PageContext;
use crate::extractors::{Form, FromQuery, QueryParameters};
use crate::formatting::format_count;
use crate::navigation::redirect_with_notice;
use crate::notice::Notice;
use crate::page::Section;
use crate::pair::PairComparison;
use crate::pair_side::PairSide;
use crate::place::load_place_details;

const PREFETCH_PAIR_COUNT: u32 = 6;

#[derive(Template)]
#[template(path = "review.html")]
struct ReviewPage<'a> {
    context: &'a PageContext,
    total: u64,
    /// The number of skipped pairs at the head of the queue.
    skipped_count: u16,
    pairs: Vec<(Uuid, PairComparison<'a>)>,
}

/// The parameter `skipped`, which is 0 if absent.
pub struct SkippedCount(u16);

impl FromQuery for SkippedCount {
    fn from_query(query: &Query<'_>) -> ApiResult<Self> {
        Ok(Self(query.parse_optional("skipped")?.unwrap_or(0)))
    }
}

#[get("/review")]
pub async fn get_review_page(
    QueryParameters(SkippedCount(skipped_count)): QueryParameters<SkippedCount>,
    notice: Option<Notice>,
    context: ReqData<PageContext>,
) -> ApiResult {
    let queue = context
        .services
        .curation
        .list_review_pairs(
            ReviewPairFilter::All,
            PageRequest { number: 0, size: u32::from(skipped_count) + PREFETCH_PAIR_COUNT },
        )
        .await?;
    let mut pairs = Vec::new();
    for review_pair in queue.items.iter().skip(skipped_count.into()) {
        let pair = load_comparison(&context, review_pair).await?;
        pairs.extend(pair.map(|pair| (review_pair.id, pair)));
    }
    context.render_page(
        notice,
        Section::Review,
        &context.translate_text("common.review"),
        &ReviewPage { context: &context, total: queue.total, skipped_count, pairs },
    )
}

/// Returns the comparison of `review_pair`, or `None` if its sides have changed since the queue was read.
async fn load_comparison<'a>(
    context: &'a PageContext,
    review_pair: &StoredReviewPair,
) -> ApiResult<Option<PairComparison<'a>>> {
    let (store, keys) = (&*context.services.store, &review_pair.records);
    let (sides, preview) = match review_pair.places {
        [Some(a), Some(b)] => {
            let details = [load_place_details(context, a).await?, load_place_details(context, b).await?];
            (details.each_ref().map(PairSide::from_place), preview_merge(store, [a, b]).await)
        }
        [Some(id), None] | [None, Some(id)] => {
            let unlocated_index = usize::from(review_pair.places[1].is_none());
            let details = load_place_details(context, id).await?;
            let Some(unlocated) = PairSide::from_unlocated_record(&details, &keys[unlocated_index]) else {
                return Ok(None);
            };
            let mut sides = [unlocated, PairSide::from_place(&details)];
            sides.swap(0, unlocated_index);
            (sides, preview_record_merge(store, id, keys.each_ref()).await)
        }
        [None, None] => return Ok(None),
    };
    let merged = match preview {
        Err(CurationError::AlreadyMerged | CurationError::ReviewPairNotFound) => return Ok(None),
        preview => preview?,
    };
    Ok(PairComparison::new(context, sides.each_ref(), &merged, Some(keys), Some(&review_pair.reason)))
}

#[post("/review/{id}/{verdict:same|different}")]
pub async fn decide_review_pair(path: Path<(String, String)>, form: Form) -> ApiResult {
    let (id, verdict) = path.into_inner();
    let is_same = verdict == "same";
    let SkippedCount(skipped_count) = SkippedCount::from_query(&form.parse_fields())?;
    let result = form.create_curation_service()?.decide_review_pair(input::parse_parameter("id", &id)?, is_same).await;
    let decision = result.map_err(|error| ApiError::from(error).into_conflict())?;
    redirect_with_notice(
        &format!("/console/review?skipped={skipped_count}"),
        if is_same { "merged" } else { "parted" },
        Some(decision),
    )
}
