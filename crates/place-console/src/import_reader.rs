//! Parses the files of one upload for an import.

use std::collections::BTreeMap;
use std::io::Seek;

use place_app::import::{InputReader, RowSink};
use place_domain::rows::{ParsedRow, SourceRow};
use place_domain::{Record, Source};
use place_formats::ReadOptions;
use place_ports::BoxError;

use crate::import_files::UploadedFiles;

pub struct FileReport {
    pub name: String,
    /// The number of rows of each source. A row rejected before its key was read is not counted.
    pub row_counts: BTreeMap<Source, u64>,
}

pub struct UploadReader<F> {
    pub files: UploadedFiles,
    pub read_options: ReadOptions,
    /// Receives the number of bytes read and the size of the upload.
    pub progress: F,
    /// A report on each file that has been read.
    pub file_reports: Vec<FileReport>,
}

impl<F: Fn(u64, u64)> InputReader for UploadReader<F> {
    type Error = BoxError;

    fn read_files<T: Send>(
        &mut self,
        prepare_record: impl Fn(Record) -> T + Sync,
        sink: &mut impl RowSink<T>,
    ) -> Result<(), BoxError> {
        let Self { files, read_options, progress, file_reports } = self;
        let size = files.body.metadata()?.len();
        for entry in &files.entries {
            let (input, mut row_counts) = (files.open_entry(entry)?, BTreeMap::new());
            let prepare_with_source = |record: Record| (record.key.source.clone(), prepare_record(record));
            let add_rows = |rows: Vec<SourceRow<(Source, T)>>| {
                progress((&files.body).stream_position()?, size);
                count_rows(&rows, &mut row_counts);
                sink.add_rows(&entry.name, rows.into_iter().map(|row| row.map(|(_, prepared)| prepared)))
            };
            let summary = tokio::task::block_in_place(|| {
                place_formats::read_file(input, read_options, prepare_with_source, add_rows)
            })
            .map_err(|read_error| format!("{}: {read_error}", entry.name))?;
            sink.finish_file(&entry.name, summary);
            file_reports.push(FileReport { name: entry.name.clone(), row_counts });
        }
        Ok(())
    }
}

fn count_rows<T>(rows: &[SourceRow<(Source, T)>], row_counts: &mut BTreeMap<Source, u64>) {
    let sources = rows.iter().filter_map(|row| match &row.content {
        ParsedRow::Accepted((source, _)) => Some(source),
        ParsedRow::OutOfScope(key) => Some(&key.source),
        ParsedRow::Rejected(rejection) => rejection.key.as_ref().map(|key| &key.source),
    });
    for source in sources {
        *row_counts.entry(source.clone()).or_default() += 1;
    }
}
