//! Pages through an API until it has returned every id.
//!
//! The page order of these APIs is unstable: a pass repeats some rows and omits others, on Seoul's about 18 %.

use futures_util::{StreamExt, stream};
use place_domain::Record;
use place_domain::rows::{ParsedRow, SourceRow};
use place_ports::{ApiError, ROWS_PER_PAGE, SourcePage};
use rustc_hash::FxHashMap;

use super::SyncRun;
use super::quota::QuotaTracker;
use crate::import::duplicates::compute_content_hash;
use crate::import::editions::hash_id;

/// With 18 % omitted per pass, two million rows are all seen within 20 passes, in all but one run in 300 million.
const MAX_PASSES: u32 = 20;
/// The sync stops after this many consecutive passes without a new id.
const MAX_PASSES_WITHOUT_PROGRESS: u32 = 5;

/// A listed row whose details require further API calls.
pub struct PartialRow {
    pub origin: String,
    pub row: SourceRow<Record>,
    /// The raw item, which is the argument of the detail call.
    pub item: String,
}

#[derive(Default)]
struct ListingState {
    /// The total row count that the API reports.
    total_row_count: Option<u64>,
    /// Maps the hash of each received id to the hash of its row's content.
    content_hashes: FxHashMap<u64, u64>,
    /// Number of rows without a readable id. Further passes cannot identify them.
    unidentified_count: u64,
    partial_rows: Vec<PartialRow>,
}

impl ListingState {
    fn count_ids(&self) -> u64 {
        self.content_hashes.len() as u64
    }
}

impl SyncRun<'_> {
    /// Adds the API's rows to the import. For a source with detail calls, returns the accepted rows instead.
    pub(super) async fn fetch_listing(
        &mut self,
        quota_tracker: &QuotaTracker,
        progress: impl Fn(u64, u64),
    ) -> std::io::Result<Vec<PartialRow>> {
        let mut listing = ListingState::default();
        if let first_page @ 1.. = self.checkpoint.next_page {
            self.report.problems.push(format!("it continued an earlier run, from page {}", first_page + 1));
        }
        let mut passes_without_progress = 0;
        for pass_number in 1.. {
            let id_count = listing.count_ids();
            self.fetch_pass(&mut listing, quota_tracker, &progress).await?;
            let (seen_count, total) = (listing.count_ids(), listing.total_row_count.unwrap_or_default());
            if !self.report.problems.is_empty() || (seen_count == total && listing.unidentified_count == 0) {
                break;
            }
            passes_without_progress = if seen_count == id_count { passes_without_progress + 1 } else { 0 };
            let cannot_complete = listing.unidentified_count > 0
                || seen_count > total
                || passes_without_progress == MAX_PASSES_WITHOUT_PROGRESS;
            if cannot_complete || pass_number == MAX_PASSES {
                let problem =
                    format!("{pass_number} passes gave {seen_count} distinct ids, but the API states {total} rows");
                self.report.problems.push(problem);
                break;
            }
        }
        Ok(listing.partial_rows)
    }

    async fn fetch_pass(
        &mut self,
        listing: &mut ListingState,
        quota_tracker: &QuotaTracker,
        progress: impl Fn(u64, u64),
    ) -> std::io::Result<()> {
        let (api, first_page_index, is_first_pass) =
            (self.api, self.checkpoint.next_page, listing.total_row_count.is_none());
        let fetch_page = |page_index| async move {
            (page_index, quota_tracker.call_with_retries(|| api.fetch_page(page_index)).await)
        };
        let first_response = fetch_page(first_page_index).await;
        let total =
            *listing.total_row_count.get_or_insert(first_response.1.as_ref().map_or(0, |page| page.total_row_count));
        let remaining_responses = stream::iter(first_page_index + 1..total.div_ceil(ROWS_PER_PAGE))
            .map(fetch_page)
            .buffered(api.get_config().max_concurrent_calls);
        let mut pages = stream::iter([first_response]).chain(remaining_responses);

        while let Some((page_index, response)) = pages.next().await {
            let origin = format!("page {}", page_index + 1);
            self.record_call_result(response.as_ref().err());
            match response {
                Ok(page) => {
                    if total == 0 {
                        self.report.problems.push("the API lists nothing".to_owned());
                    } else if page.total_row_count != total {
                        self.report.problems.push(format!(
                            "{origin}: the total changed from {total} to {} during the run",
                            page.total_row_count
                        ));
                    }
                    self.report.pages += 1;
                    self.add_page(listing, &origin, page)?;
                    progress(listing.count_ids(), total);
                }
                Err(error) => {
                    self.is_stopped |= matches!(error, ApiError::Permanent(_));
                    self.report.problems.push(format!("{origin}: {error}"));
                }
            }
            if self.is_stopped {
                self.checkpoint.next_page = if is_first_pass { page_index } else { 0 };
                return Ok(());
            }
            if !is_first_pass && listing.count_ids() >= total {
                break;
            }
        }
        if self.report.pages > 0 {
            self.checkpoint.next_page = 0;
        }
        Ok(())
    }

    fn add_page(&mut self, listing: &mut ListingState, origin: &str, page: SourcePage) -> std::io::Result<()> {
        let (mut items, mut new_rows) = (page.items.into_iter(), Vec::new());
        for row in page.rows {
            let (item, content_hash) = (
                items.next(),
                if let ParsedRow::Accepted(record) = &row.content { compute_content_hash(record) } else { 0 },
            );
            let earlier_hash =
                row.content.get_key().and_then(|key| listing.content_hashes.insert(hash_id(&key.id), content_hash));
            listing.unidentified_count += u64::from(row.content.get_key().is_none());
            match item.filter(|_| self.api.get_config().has_details && matches!(row.content, ParsedRow::Accepted(_))) {
                _ if earlier_hash == Some(content_hash) => self.import_job.add_duplicate_row(),
                Some(item) => listing.partial_rows.push(PartialRow { origin: origin.to_owned(), row, item }),
                None => new_rows.push(row),
            }
        }
        self.add_rows(origin, new_rows)
    }
}
