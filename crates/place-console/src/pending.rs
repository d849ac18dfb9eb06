//! The pending values page, which shows each locked value beside the new source value.

use actix_web::web::{Path, ReqData};
use actix_web::{get, post};
use askama::Template;
use place_app::curate::CurationError;
use place_domain::{FieldValue, PlaceField};
use place_http::input;
use place_http::{ApiError, ApiResult};
use place_ports::{PageRequest, PendingValue};
use uuid::Uuid;

use crate::context::PageContext;
use crate::extractors::{Form, QueryParameters};
use crate::formatting::format_timestamp;
use crate::navigation::{build_place_path, redirect_with_notice, sanitize_return_path};
use crate::notice::Notice;
use crate::page::Section;

const PAGE_SIZE: u32 = 50;

#[derive(Template)]
#[template(path = "pending_table.html")]
pub struct PendingTable<'a> {
    context: &'a PageContext,
    rows: Vec<Row<'a>>,
    /// The path of the page that contains the table, to which its forms redirect.
    return_path: String,
}

struct Row<'a> {
    pending: &'a PendingValue,
    place: Option<(String, &'a str)>,
    field_label: String,
    old_value: String,
    new_value: String,
    detected_at: String,
}

impl<'a> PendingTable<'a> {
    /// Builds the table. Each item of `values` has its place's name if the row should show it.
    pub fn new(
        context: &'a PageContext,
        values: impl Iterator<Item = (&'a PendingValue, Option<&'a str>)>,
        return_path: String,
    ) -> Self {
        let row = |(pending, name): (&'a PendingValue, Option<&'a str>)| {
            let old_text = pending.current_text.clone().unwrap_or_default();
            let enum_value = match pending.field {
                PlaceField::Status => old_text.parse().map(FieldValue::Status).ok(),
                PlaceField::PlaceType => old_text.parse().map(FieldValue::PlaceType).ok(),
                _ => None,
            };
            Row {
                pending,
                place: name.map(|name| (build_place_path(pending.place), name)),
                field_label: context.language.get_field_label(pending.field),
                old_value: enum_value.map_or(old_text, |value| context.language.format_value(&value)),
                new_value: context.language.format_value(&pending.value),
                detected_at: format_timestamp(pending.detected_at),
            }
        };
        Self { context, rows: values.map(row).collect(), return_path }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

#[derive(Template)]
#[template(path = "pending.html")]
struct PendingPage<'a> {
    context: &'a PageContext,
    total: u64,
    table: PendingTable<'a>,
    next_page: Option<u32>,
}

#[get("/pending")]
pub async fn get_pending_page(
    QueryParameters(requested_page): QueryParameters<PageRequest>,
    notice: Option<Notice>,
    context: ReqData<PageContext>,
) -> ApiResult {
    let mut page_request = PageRequest { size: PAGE_SIZE, ..requested_page };
    let mut page = context.services.curation.list_pending_values(page_request).await?;
    // Resolving all values of the last page leaves the page number out of range.
    if page.items.is_empty() && page.total > 0 {
        page_request.number = u32::try_from((page.total - 1) / u64::from(PAGE_SIZE)).unwrap_or_default();
        page = context.services.curation.list_pending_values(page_request).await?;
    }
    let table = PendingTable::new(
        &context,
        page.items.iter().map(|(value, name)| (value, name.as_deref())),
        format!("/console/pending?page={}", page_request.number),
    );
    let next_page = (page_request.get_offset().cast_unsigned() + u64::from(PAGE_SIZE) < page.total)
        .then(|| page_request.number + 1);
    let content = PendingPage { context: &context, total: page.total, table, next_page };
    context.render_page(notice, Section::Pending, &context.translate_text("common.pending_values"), &content)
}

/// Approves or rejects the value in the `only` field (a row's button), or else all values in `ticked`.
#[post("/pending/{answer:approve|reject}")]
pub async fn resolve_pending_values(answer: Path<String>, form: Form) -> ApiResult {
    let (fields, curator, is_approval) =
        (form.parse_fields(), form.create_curation_service()?, answer.as_str() == "approve");
    let names = [if fields.has_parameter("only") { "only" } else { "ticked" }];
    let selected_ids: Vec<Uuid> =
        fields.get_list(&names).map(|id| input::parse_parameter(names[0], id)).collect::<ApiResult<_>>()?;
    let batch_result = curator.decide_pending_values(&selected_ids, is_approval).await?;
    match batch_result.decision_ids[..] {
        [] if batch_result.conflict_count > 0 => Err(ApiError::from(CurationError::PendingAlreadyResolved)),
        [] => redirect_with_notice(sanitize_return_path(fields.get_text("next")), "unselected", None),
        _ if batch_result.conflict_count > 0 => Err(ApiError::PendingPartlyResolved),
        ref decisions => {
            let single = decisions.first().copied().filter(|_| decisions.len() == 1);
            redirect_with_notice(
                sanitize_return_path(fields.get_text("next")),
                if is_approval { "approved" } else { "rejected" },
                single,
            )
        }
    }
}
