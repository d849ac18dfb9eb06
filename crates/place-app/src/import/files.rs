//! Imports files, for the command line and the console.

use std::io;
use std::sync::Arc;

use place_domain::rows::{FileSummary, SourceRow};
use place_ports::{ImportReport, RegistryRepository};

use super::reader::{InputReader, RowSink};
use super::{ImportError, ImportJob, ImportOptions, ImportOrigin, StagedRecord};

/// Imports all files of `reader` as one load. Nothing is stored until every file is read and the load is checked.
///
/// `progress` then receives the processed and the total row count, and `report_message` receives the duplicate-id
/// conflicts and import-level notices.
pub async fn import_files<R>(
    store: Arc<dyn RegistryRepository>,
    options: ImportOptions,
    reader: &mut R,
    progress: impl Fn(u64, u64),
    report_message: impl Fn(&str),
) -> Result<ImportReport, R::Error>
where
    R: InputReader,
    R::Error: From<ImportError>,
{
    let mut import_job = ImportJob::begin_import(store, options).await.map_err(ImportError::Store)?;
    reader.read_files(|record| options.stage_record(record), &mut import_job)?;
    import_job.prepare_import(ImportOrigin::Files).await?;
    let total_count = import_job.count_accepted_rows();
    Ok(import_job.run_import(|done_count| progress(done_count, total_count), report_message).await?)
}

impl RowSink<StagedRecord> for ImportJob {
    fn add_rows(&mut self, file_name: &str, rows: impl IntoIterator<Item = SourceRow<StagedRecord>>) -> io::Result<()> {
        ImportJob::add_rows(self, file_name, rows)
    }

    fn finish_file(&mut self, file_name: &str, summary: FileSummary) {
        ImportJob::finish_file(self, file_name, summary);
    }
}
