//! Fetches the details of the new and changed rows of a listing.

use place_domain::rows::{ParsedRow, SourceRow};
use place_ports::{ApiError, RowDetails};
use rustc_hash::FxHashSet;

use super::SyncRun;
use super::listing::PartialRow;
use super::quota::QuotaTracker;

impl SyncRun<'_> {
    /// Fetches the details of `partial_rows` and adds them to the import. `listed_ids` are the ids of the stored
    /// records that are not withdrawn.
    ///
    /// An item whose calls fail is reported and skipped. The next run tries it last, so it never blocks the others.
    pub(super) async fn fetch_details(
        &mut self,
        mut partial_rows: Vec<PartialRow>,
        listed_ids: &FxHashSet<String>,
        quota_tracker: &QuotaTracker,
    ) -> std::io::Result<()> {
        let failed_ids = &self.checkpoint.failed_ids;
        partial_rows.sort_by_key(|partial_row| {
            partial_row.row.content.get_key().is_some_and(|key| failed_ids.contains(&key.id))
        });
        let (api, mut postponed_count) = (self.api, 0);
        // Page calls have a separate quota, so exceeding it does not stop the detail calls.
        self.is_stopped &= !self.report.quota_spent;
        for PartialRow { origin, row, item } in partial_rows {
            let ParsedRow::Accepted(partial_row) = &row.content else { continue };
            let (key, modified_at, is_listed) =
                (partial_row.key.clone(), partial_row.modified_at, listed_ids.contains(&partial_row.key.id));
            if partial_row.withdrawn {
                self.add_rows(
                    &origin,
                    [if is_listed { row } else { SourceRow::new(row.line, ParsedRow::OutOfScope(key)) }],
                )?;
                continue;
            }
            if is_listed && self.checkpoint.detailed.get(&key.id) == Some(&modified_at) {
                self.import_job.add_unchanged_row(&key);
                continue;
            }
            if self.is_stopped {
                postponed_count += 1;
                continue;
            }

            let response = quota_tracker.call_with_retries(|| api.fetch_details(&item)).await;
            // A repeated failure of the same item does not indicate an API outage.
            let has_failed_before = self.checkpoint.failed_ids.remove(&key.id);
            let error =
                response.as_ref().err().filter(|error| !has_failed_before || matches!(error, ApiError::QuotaExceeded));
            self.record_call_result(error);
            let completed = match response {
                Ok(RowDetails { row, is_complete: true }) => {
                    self.checkpoint.detailed.insert(key.id, modified_at);
                    row
                }
                Ok(RowDetails { mut row, .. }) => {
                    row.warnings.push(format!("the details of {key} are empty, so the next run fetches them again"));
                    self.checkpoint.failed_ids.insert(key.id);
                    row
                }
                Err(ApiError::QuotaExceeded) => {
                    self.checkpoint.failed_ids.extend(has_failed_before.then_some(key.id));
                    postponed_count += 1;
                    continue;
                }
                Err(error) => {
                    self.checkpoint.failed_ids.insert(key.id.clone());
                    SourceRow::from_rejection(0, format!("fetching the details of {key} failed: {error}"), Some(key))
                }
            };
            self.add_rows(&origin, [SourceRow { line: row.line, ..completed }])?;
        }
        if postponed_count > 0 {
            let cause = if self.report.quota_spent { "the daily quota is spent" } else { "the API does not answer" };
            self.report.problems.push(format!("the details of {postponed_count} items wait for the next run: {cause}"));
        }
        Ok(())
    }
}
