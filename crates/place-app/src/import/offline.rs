//! Converts the rows of files into one prepared record per key, without a database.

use std::io;

use itertools::Itertools;
use place_domain::rows::{FileSummary, ParsedRow, SourceRow};
use place_domain::versioning::VersionedRecord;
use place_domain::{Entry, RecordKey, Source};
use place_ports::LoadSummary;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::duplicates::{DuplicateRows, InputRow};
use super::reader::RowSink;
use super::shared_ids::assign_ids;
use super::summary::add_record_counts;

/// All rows of one file.
struct ParsedFile {
    name: String,
    summary: FileSummary,
    chunks: Vec<Vec<SourceRow<Entry>>>,
}

/// Keeps all rows of a load in memory.
#[derive(Default)]
pub struct ParsedFiles {
    files: Vec<ParsedFile>,
    current_chunks: Vec<Vec<SourceRow<Entry>>>,
}

impl RowSink<Entry> for ParsedFiles {
    fn add_rows(&mut self, _: &str, rows: impl IntoIterator<Item = SourceRow<Entry>>) -> io::Result<()> {
        // If `rows` is a `Vec`, this reuses its allocation and moves no row.
        self.current_chunks.push(rows.into_iter().collect());
        Ok(())
    }

    fn finish_file(&mut self, file_name: &str, summary: FileSummary) {
        let chunks = std::mem::take(&mut self.current_chunks);
        self.files.push(ParsedFile { name: file_name.to_owned(), summary, chunks });
    }
}

/// The deduplicated records of a set of files.
#[derive(Default)]
pub struct DistinctRecords<'a> {
    /// The records whose key occurs in exactly one row.
    single_row_records: Vec<&'a Entry>,
    merged_records: Vec<Entry>,
    /// Accounts for every row.
    pub summary: LoadSummary,
    /// A message for each row that another row of its file replaces.
    pub conflicts: Vec<String>,
}

impl<'a> DistinctRecords<'a> {
    /// Applies the rules of an import into an empty database to `parsed_files`.
    pub fn from_files(parsed_files: &'a ParsedFiles) -> Self {
        let files = &parsed_files.files;
        let (mut distinct, mut accepted_rows) = (Self::default(), Vec::new());
        let mut editions: FxHashMap<(usize, &Source), _> = FxHashMap::default();
        for (file_index, file) in files.iter().enumerate() {
            for row in file.chunks.iter().flatten() {
                distinct.summary.count_row(row);
                if let ParsedRow::Accepted(prepared_record) = &row.content {
                    let edition = editions.entry((file_index, &prepared_record.get_key().source)).or_insert(None);
                    *edition = prepared_record.get_record().get_source_timestamp().max(*edition);
                    accepted_rows.push((get_sort_prefix(prepared_record.get_key()), prepared_record, file_index, row));
                }
            }
        }
        accepted_rows.par_sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.get_key().cmp(b.1.get_key())));

        let mut duplicates = DuplicateRows::default();
        for group in accepted_rows.chunk_by(|a, b| a.0 == b.0 && a.1.get_key() == b.1.get_key()) {
            if let [(_, only_record, ..)] = group {
                distinct.single_row_records.push(only_record);
                continue;
            }
            let build_row = |&(_, prepared_record, file_index, row): &(_, &Entry, usize, &SourceRow<Entry>)| {
                let layout_fields = row.layout_fields - files[file_index].summary.absent_fields;
                let edition = editions[&(file_index, &prepared_record.get_key().source)];
                let content = VersionedRecord::new(prepared_record.get_record().clone(), layout_fields, edition);
                InputRow { file_index, line: row.line, has_unique_id: row.has_unique_id, content }
            };
            let mut rows = group.iter().map(build_row).collect_vec();
            assign_ids(&mut rows, &[]);
            let by_id = rows.into_iter().into_group_map_by(|row| row.content.record.key.id.clone());
            distinct
                .merged_records
                .extend(by_id.into_values().filter_map(|rows| duplicates.merge_rows(rows)).map(Entry::from));
        }
        let file_names = files.iter().map(|file| file.name.clone()).collect_vec();
        distinct.conflicts = duplicates.add_to_summary(&mut distinct.summary, &file_names);
        let record_count = (distinct.single_row_records.len() + distinct.merged_records.len()) as u64;
        add_record_counts(&mut distinct.summary, record_count, record_count, 0);
        distinct
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.single_row_records.iter().copied().chain(&self.merged_records)
    }
}

/// Returns an inline prefix of `key` that decides most comparisons without a pointer dereference.
fn get_sort_prefix(key: &RecordKey) -> [u64; 4] {
    let mut bytes = [[0; 8]; 4];
    let (source, id) = bytes.as_flattened_mut().split_at_mut(2);
    source.copy_from_slice(&key.source.get_precedence().to_be_bytes());
    id.iter_mut().zip(key.id.bytes()).for_each(|(slot, byte)| *slot = byte);
    bytes.map(u64::from_be_bytes)
}
