//! Imports a source from its API, through the same `ImportJob` as files.

mod checkpoint;
mod details;
mod listing;
mod quota;

use std::sync::Arc;

use place_domain::rows::{FileSummary, SourceRow};
use place_domain::{Record, convert_utc_to_kst};
use place_ports::{ApiError, ClockProvider, JobCheckpointRepository, LoadSummary, RegistryRepository, SourceProvider};
use serde::Serialize;

use crate::import::{ImportError, ImportJob, ImportOptions, ImportOrigin};
use checkpoint::SyncCheckpoint;
use quota::QuotaTracker;

/// After this many consecutive failed calls, each with its retries, the API is considered unavailable.
const MAX_CONSECUTIVE_FAILURES: u32 = 8;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SyncReport {
    #[serde(flatten)]
    pub load: LoadSummary,
    pub pages: u64,
    pub retries: u32,
    /// True if every row was fetched, in which case the stored records that the API omits are withdrawn.
    pub complete: bool,
    pub quota_spent: bool,
    /// The reasons why the run is incomplete.
    pub problems: Vec<String>,
    /// The first rejected rows and unreadable values, each as `page N:item: cause`.
    pub messages: Vec<String>,
}

pub struct SyncService {
    pub api: Arc<dyn SourceProvider>,
    pub store: Arc<dyn RegistryRepository>,
    pub checkpoints: Arc<dyn JobCheckpointRepository>,
    pub clock: Arc<dyn ClockProvider>,
}

struct SyncRun<'a> {
    api: &'a dyn SourceProvider,
    options: ImportOptions,
    import_job: ImportJob,
    checkpoint: SyncCheckpoint,
    report: SyncReport,
    consecutive_failure_count: u32,
    is_stopped: bool,
}

impl SyncService {
    /// Fetches the source and stores the rows, even if some calls fail. `progress` receives the fetched and the total
    /// row count.
    pub async fn run_sync(&self, force: bool, progress: impl Fn(u64, u64)) -> Result<SyncReport, ImportError> {
        let (api_config, today) = (self.api.get_config(), convert_utc_to_kst(self.clock.get_time()).date());
        let checkpoint = SyncCheckpoint::load_checkpoint(&*self.checkpoints, &api_config.source, today).await?;
        let [page_quota, detail_quota] =
            checkpoint.calls.map(|call_count| QuotaTracker::new(call_count, api_config.daily_call_limit));
        let options = ImportOptions { complete: true, force, dry_run: false };
        let mut run = SyncRun {
            api: &*self.api,
            options,
            import_job: ImportJob::begin_import(self.store.clone(), options).await?,
            checkpoint,
            report: SyncReport::default(),
            consecutive_failure_count: 0,
            is_stopped: false,
        };
        let partial_rows = run.fetch_listing(&page_quota, progress).await?;
        if api_config.has_details {
            let record_summaries = self.store.list_record_summaries(&api_config.source, "", i32::MAX as usize).await?;
            run.fetch_details(
                partial_rows,
                &record_summaries.into_iter().map(|record_summary| record_summary.id).collect(),
                &detail_quota,
            )
            .await?;
        }

        let SyncRun { mut import_job, mut checkpoint, mut report, .. } = run;
        import_job.finish_file(api_config.source.get_name(), FileSummary::default());
        match import_job
            .prepare_import(ImportOrigin::Api {
                covers_id: api_config.covers_id,
                has_all_rows: report.problems.is_empty(),
            })
            .await
        {
            Err(ImportError::Incomplete(error)) => report.problems.push(error.to_string()),
            outcome => outcome?,
        }
        let import_report = import_job.run_import(|_| (), |_| ()).await?;
        (report.load, report.messages) = (import_report.summary, import_report.rejections);
        report.complete = report.problems.is_empty();
        report.retries = page_quota.get_retry_count() + detail_quota.get_retry_count();
        if api_config.daily_call_limit.is_some() {
            checkpoint.calls = [page_quota.get_call_count(), detail_quota.get_call_count()];
            checkpoint.save_checkpoint(&*self.checkpoints, &api_config.source).await?;
        }
        Ok(report)
    }
}

impl SyncRun<'_> {
    fn add_rows(&mut self, origin: &str, rows: impl IntoIterator<Item = SourceRow<Record>>) -> std::io::Result<()> {
        let options = self.options;
        let staged = rows.into_iter().map(|row| row.map(|record| options.stage_record(record)));
        tokio::task::block_in_place(|| self.import_job.add_rows(origin, staged))
    }

    /// Records the result of a call. Stops the run if the quota is exceeded or `MAX_CONSECUTIVE_FAILURES` is reached.
    fn record_call_result(&mut self, error: Option<&ApiError>) {
        self.consecutive_failure_count = if error.is_none() { 0 } else { self.consecutive_failure_count + 1 };
        let is_quota_spent = matches!(error, Some(ApiError::QuotaExceeded));
        self.report.quota_spent |= is_quota_spent;
        self.is_stopped |= is_quota_spent || self.consecutive_failure_count >= MAX_CONSECUTIVE_FAILURES;
    }
}
