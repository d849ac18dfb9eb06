//! The overview page, and the page of one source's rejected rows and unlocated records.

use place_http::input;
use place_http::{ApiResult, republish_event};
use std::collections::BTreeMap;

use actix_web::web::{Path, ReqData};
use actix_web::{get, post, routes};
use askama::Template;
use futures_util::try_join;
use place_domain::{Record, Source};
use place_ports::{PageRequest, RetryEvent, ReviewPairFilter};

use crate::context::PageContext;
use crate::extractors::{Form, QueryParameters};
use crate::formatting::{format_count, format_timestamp};
use crate::navigation::redirect_with_notice;
use crate::notice::Notice;
use crate::page::Section;

const STUCK_EVENTS_PAGE: PageRequest = PageRequest { number: 0, size: 20 };
const UNLOCATED_PER_PAGE: u32 = 100;

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    context: &'a PageContext,
    total: u64,
    /// Label, count and link.
    queues: [(String, String, &'a str); 4],
    /// Each breakdown's heading and its counts.
    breakdowns: [(String, Vec<LabelCount>); 2],
    sources: BTreeMap<Source, SourceStatistics>,
    stuck_events: Vec<(String, RetryEvent)>,
    stuck_total: u64,
}

struct LabelCount {
    label: String,
    count: u64,
}

#[derive(Default)]
struct SourceStatistics {
    place_count: u64,
    unlocated_count: u64,
    rejected_count: u64,

    loaded_at: Option<String>,
}

fn sum_by_label(counts: impl Iterator<Item = (String, u64)>) -> Vec<LabelCount> {
    let mut sums = BTreeMap::new();
    counts.for_each(|(label, count)| *sums.entry(label).or_default() += count);
    let mut label_counts: Vec<LabelCount> =
        sums.into_iter().map(|(label, count)| LabelCount { label, count }).collect();
    label_counts.sort_by_key(|label_count| std::cmp::Reverse(label_count.count));
    label_counts
}

#[routes]
#[get("")]
#[get("/")]
pub async fn get_overview_page(notice: Option<Notice>, context: ReqData<PageContext>) -> ApiResult {
    let (services, language, empty_page) = (&context.services, context.language, PageRequest { number: 0, size: 0 });
    let (counts, loads, unlocated, review_pairs, pending, backlog, stuck) = try_join!(
        services.curation.get_place_counts(),
        services.curation.list_last_loads(),
        services.store.count_unlocated_records(),
        services.curation.list_review_pairs(ReviewPairFilter::All, empty_page),
        services.curation.list_pending_values(empty_page),
        services.outbox.get_backlog(),
        services.outbox.list_stuck_events(STUCK_EVENTS_PAGE),
    )?;

    let mut sources: BTreeMap<Source, SourceStatistics> = BTreeMap::new();
    for count_row in &counts {
        count_row
            .sources
            .iter()
            .for_each(|name| sources.entry(name.clone()).or_default().place_count += count_row.count);
    }
    unlocated.into_iter().for_each(|(name, count)| sources.entry(name).or_default().unlocated_count = count);
    for load in loads {
        let row = sources.entry(load.source).or_default();
        (row.loaded_at, row.rejected_count) = (Some(format_timestamp(load.loaded_at)), load.report.summary.rejected);
    }

    let total = counts.iter().map(|count_row| count_row.count).sum();
    let content = OverviewPage {
        context: &context,
        total,
        queues: [
            (context.translate_text("overview.places"), format_count(total), "/console/find"),
            (context.translate_text("overview.pairs_to_review"), format_count(review_pairs.total), "/console/review"),
            (context.translate_text("common.pending_values"), format_count(pending.total), "/console/pending"),
            (context.translate_text("overview.events_waiting"), format_count(backlog.waiting_count), "#events"),
        ],
        breakdowns: [
            (
                context.translate_text("overview.by_type"),
                sum_by_label(counts.iter().map(|it| (language.get_place_type_label(it.place_type), it.count))),
            ),
            (
                context.translate_text("overview.by_status"),
                sum_by_label(counts.iter().map(|it| (language.get_status_label(it.status), it.count))),
            ),
        ],
        sources,
        stuck_total: stuck.total,
        stuck_events: stuck
            .items
            .into_iter()
            .map(|retry_entry| (format_timestamp(retry_entry.event.occurred_at), retry_entry))
            .collect(),
    };
    context.render_page(notice, Section::Overview, &context.translate_text("common.overview"), &content)
}

#[post("/events/{id}/retry")]
pub async fn retry_event(id: Path<String>, form: Form) -> ApiResult {
    republish_event(&form.context.services, input::parse_parameter("id", &id)?).await?;
    redirect_with_notice("/console", "sent", None)
}

#[derive(Template)]
#[template(path = "source.html")]
struct SourcePage<'a> {
    context: &'a PageContext,
    name: &'a Source,
    loaded_at: Option<String>,
    statistics: Vec<(String, String)>,
    rejections: Vec<String>,
    unlocated_records: Vec<Record>,
    next_page: Option<u32>,
}

#[get("/sources/{name}")]
pub async fn get_source_page(
    name: Path<String>,
    QueryParameters(requested_page): QueryParameters<PageRequest>,
    notice: Option<Notice>,
    context: ReqData<PageContext>,
) -> ApiResult {
    let name: Source = input::parse_parameter("name", &name)?;
    let page = PageRequest { size: UNLOCATED_PER_PAGE, ..requested_page };
    let (loads, unlocated) = try_join!(
        context.services.curation.list_last_loads(),
        context.services.curation.list_unlocated_records(&name, page)
    )?;
    let load = loads.into_iter().find(|load| load.source == name);
    let content = SourcePage {
        context: &context,
        name: &name,
        loaded_at: load.as_ref().map(|load| format_timestamp(load.loaded_at)),
        statistics: load
            .as_ref()
            .map(|load| context.language.format_statistics(&load.report.summary))
            .unwrap_or_default(),
        rejections: load.map(|load| load.report.rejections).unwrap_or_default(),
        next_page: (unlocated.len() == page.size as usize).then(|| page.number + 1),
        unlocated_records: unlocated,
    };
    context.render_page(notice, Section::Overview, name.get_name(), &content)
}
