//! Imports any number of records: stages them all, then stores them in batches.

mod batches;
mod completeness;
pub(crate) mod duplicates;
pub(crate) mod editions;
mod extent;
mod external_sorter;
mod files;
mod input;
pub(crate) mod offline;
mod reader;
mod rekeying;
mod shared_ids;
pub(crate) mod summary;
mod writer;

use std::io;
use std::sync::Arc;

use chrono::{DateTime, NaiveDateTime, Utc};
use place_domain::rows::{FileSummary, ParsedRow, SourceRow};
use place_domain::versioning::RecordFields;
use place_domain::{Record, RecordKey, Source};
use place_ports::{LoadSummary, RegistryRepository, StoreError, StoreResult, TransactionMode};

pub use completeness::CompletenessError;
pub use files::import_files;
pub use reader::{InputReader, RowSink};

use completeness::{WithdrawalPlan, hash_name};
use editions::hash_id;
use external_sorter::{ExternalSorter, RowOrigin, SerializedRow};
use input::{InputFile, InputFiles, RowSummary, compute_name_checksum};

/// Maximum number of messages in an import report, which the console shows.
const MAX_REPORT_MESSAGES: usize = 200;

#[derive(Clone, Copy, Debug, Default)]
pub struct ImportOptions {
    /// The input has every record of its sources or districts, so stored records that it lacks are withdrawn.
    pub complete: bool,
    /// Accept a complete import even if it appears outdated or truncated.
    pub force: bool,
    /// Count without writing. Each batch is compared with the stored state, but not with the other batches.
    pub dry_run: bool,
}

/// The origin of an import's rows.
#[derive(Clone, Copy)]
pub enum ImportOrigin {
    Files,
    /// An API, which returns its source's current state.
    Api {
        /// Returns whether a record id is within the API's scope.
        covers_id: fn(&str) -> bool,
        /// True if the number of distinct ids equals the total that the API reports.
        has_all_rows: bool,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// A completeness check failed. Nothing was written.
    #[error(transparent)]
    Incomplete(#[from] CompletenessError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("reading or writing the import's temporary files failed: {0}")]
    TemporaryFile(#[from] io::Error),
}

/// A serialized record that can be added to an [`ImportJob`].
pub struct StagedRecord {
    item: SerializedRow,
    timestamp: Option<NaiveDateTime>,
    filled_fields: RecordFields,
    name_checksum: u32,
    /// Set only for a complete import.
    district_code: Option<u32>,
    name_hash: Option<u64>,
}

impl ImportOptions {
    /// Serializes and hashes `record`. Separate from [`ImportJob::add_rows`], so that callers can parallelize it.
    pub fn stage_record(self, record: Record) -> StagedRecord {
        let district_code = if self.complete { record.get_canonical_district_code() } else { None };
        StagedRecord {
            timestamp: record.get_source_timestamp(),
            filled_fields: RecordFields::find_filled(&record),
            name_checksum: compute_name_checksum(&record.name),
            district_code,
            name_hash: self.complete.then(|| hash_name(&record.name, district_code)),
            item: SerializedRow::new(record),
        }
    }
}

/// An import in progress. For each file, call [`ImportJob::add_rows`] and then [`ImportJob::finish_file`]. Then call
/// [`ImportJob::prepare_import`] and [`ImportJob::run_import`], before which nothing is stored.
pub struct ImportJob {
    store: Arc<dyn RegistryRepository>,
    options: ImportOptions,
    /// The time of the last write before the import began.
    started_at: DateTime<Utc>,
    sorter: ExternalSorter,
    input: InputFiles,
    file_names: Vec<String>,
    current_file: InputFile,
    summary: LoadSummary,
    /// The first messages about rows, each as `origin:line: cause`.
    row_messages: Vec<String>,
    /// Messages about the import as a whole.
    notices: Vec<String>,
    /// Number of rejected rows without a readable id.
    unidentified_count: usize,
    withdrawal_plans: Vec<WithdrawalPlan>,
}

impl ImportJob {
    /// Starts an import. Call it before reading the first row: a complete import withdraws only records that were
    /// stored before this call.
    pub async fn begin_import(store: Arc<dyn RegistryRepository>, options: ImportOptions) -> StoreResult<Self> {
        let started_at = store.begin_transaction(TransactionMode::ReadOnly).await?.get_head().version.0;
        Ok(Self {
            store,
            options,
            started_at,
            sorter: ExternalSorter::default(),
            input: InputFiles::default(),
            file_names: Vec::new(),
            current_file: InputFile::default(),
            summary: LoadSummary::default(),
            row_messages: Vec::new(),
            notices: Vec::new(),
            unidentified_count: 0,
            withdrawal_plans: Vec::new(),
        })
    }

    /// Adds `rows` to the current file. A rejected or out-of-scope row still proves that its record is listed, so a
    /// complete import does not withdraw that record.
    pub fn add_rows(
        &mut self,
        origin: &str,
        rows: impl IntoIterator<Item = SourceRow<StagedRecord>>,
    ) -> io::Result<()> {
        for row in rows {
            self.summary.count_row(&row);
            let remaining_capacity = MAX_REPORT_MESSAGES.saturating_sub(self.row_messages.len());
            self.row_messages.extend(row.format_messages(origin).take(remaining_capacity));
            match row.content {
                ParsedRow::Accepted(StagedRecord {
                    item,
                    timestamp,
                    filled_fields,
                    name_checksum,
                    district_code,
                    name_hash,
                }) => {
                    let SourceRow { line, layout_fields, has_unique_id, .. } = row;
                    let file = self.current_file.get_source_rows(&item.key.source);
                    let (file_index, row_index) = (self.input.files.len(), file.rows.len());
                    file.rows.push(RowSummary {
                        id_hash: hash_id(&item.key.id),
                        name_checksum,
                        timestamp,
                        layout_fields,
                        filled_fields,
                    });
                    file.edition = file.edition.max(timestamp);
                    file.may_share_ids |= !has_unique_id;
                    file.name_hashes.extend(name_hash);
                    if let Some(district_code) = district_code {
                        *file.row_counts.entry(district_code).or_default() += 1;
                    }
                    self.sorter.push(SerializedRow { origin: RowOrigin { file_index, row_index, line }, ..item })?;
                }
                ParsedRow::OutOfScope(key) => self.current_file.add_unstored_id(&key),
                ParsedRow::Rejected(rejection) => match rejection.key {
                    Some(key) => self.current_file.add_unstored_id(&key),
                    None => self.unidentified_count += 1,
                },
            }
        }
        Ok(())
    }

    /// Counts a row that is known to equal the stored record `key`.
    pub fn add_unchanged_row(&mut self, key: &RecordKey) {
        self.summary.read += 1;
        self.summary.unchanged += 1;
        self.current_file.add_unstored_id(key);
    }

    /// Counts a row that is known to equal a row that was already added.
    pub fn add_duplicate_row(&mut self) {
        self.summary.read += 1;
        self.summary.repeated += 1;
    }

    /// Ends the file to which the rows since the last call belong.
    pub fn finish_file(&mut self, name: &str, summary: FileSummary) {
        self.input.files.push(InputFile { summary, ..std::mem::take(&mut self.current_file) });
        self.file_names.push(name.to_owned());
    }

    /// Returns the number of rows that [`Self::run_import`] will process, including those with duplicate keys.
    pub fn count_accepted_rows(&self) -> u64 {
        let LoadSummary { read, out_of_scope, rejected, unchanged, repeated, .. } = self.summary;
        read - out_of_scope - rejected - unchanged - repeated
    }

    /// Assigns the rows their final keys and, for a complete import, plans what [`Self::run_import`] withdraws. After
    /// [`ImportError::Incomplete`] the import can still run, and withdraws nothing.
    pub async fn prepare_import(&mut self, origin: ImportOrigin) -> Result<(), ImportError> {
        self.sorter =
            rekeying::rekey_shared_ids(&*self.store, &mut self.input, std::mem::take(&mut self.sorter)).await?;
        if !self.options.complete {
            return Ok(());
        }
        let mut withdrawal_plans = Vec::new();
        for source in self.input.list_sources() {
            withdrawal_plans.extend(self.plan_withdrawal(source, origin).await?);
        }
        self.withdrawal_plans = withdrawal_plans;
        Ok(())
    }

    async fn plan_withdrawal(
        &mut self,
        source: Source,
        origin: ImportOrigin,
    ) -> Result<Option<WithdrawalPlan>, ImportError> {
        let (is_forced, newest_timestamp) = (self.options.force, self.input.find_newest_timestamp(&source));
        let mut coverage = self.input.build_coverage(&source, self.started_at);
        let totals = self.input.verify_totals(&source);
        coverage.is_count_verified = matches!(totals, Ok(true));
        if let ImportOrigin::Api { covers_id, .. } = origin {
            (coverage.covers_id, coverage.is_count_verified) = (Some(covers_id), true);
        }
        let plan = WithdrawalPlan::build_plan(&*self.store, coverage, is_forced).await?;

        // The newest row may have been removed from the source, so a current input can predate the stored edition.
        let is_current = matches!(origin, ImportOrigin::Api { .. })
            || newest_timestamp.is_none()
            || (is_forced && !plan.has_outdated_row());
        let stored_edition = if is_current { self.store.find_newest_edition(&source).await? } else { None };
        self.input.load_editions.extend(newest_timestamp.max(stored_edition).map(|edition| (source.clone(), edition)));

        if matches!(origin, ImportOrigin::Api { has_all_rows: false, .. }) {
            return Ok(None);
        }
        if !is_forced {
            plan.check_age(newest_timestamp)?;
        }
        if self.unidentified_count > 0 {
            let count = self.unidentified_count;
            self.notices
                .push(format!("no record of {source} is withdrawn, because {count} rejected rows have no readable id"));
            return Ok(None);
        }
        if !is_forced {
            totals?;
            plan.check_size()?;
        }
        if let count @ 1.. = plan.count_uncovered() {
            self.notices.push(format!(
                "{count} records of {source} are not withdrawn, because the load has no row in their area"
            ));
        }
        Ok(Some(plan))
    }
}
