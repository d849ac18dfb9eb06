//! Streaming readers. The file format is detected from the content.

mod binding;
mod cells;
mod delimited;
mod json_document;
mod json_item;
mod json_lines;
mod layout;
mod paths;
mod quotes;
mod size_limit;
mod table;
mod workbook;

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::OnceLock;

use place_domain::rows::{FileSummary, ParsedRow, SourceRow};
use place_domain::{Record, RecordKey, Source};
use rayon::prelude::*;

pub use layout::Layout;
pub use paths::{SourceArgumentError, open_input_file};

use crate::limits;

#[derive(Debug, Default)]
pub struct ReadOptions {
    /// The source of the file. A file whose content indicates another source is rejected.
    pub source: Option<Source>,
    /// Used instead of the built-in layouts.
    pub layout: Option<Layout>,
    /// Sources that bulk items may name besides the built-in ones.
    pub declared_sources: Vec<Source>,
    /// Keep the rows that are out of their source's default scope.
    pub all_rows: bool,
}

impl ReadOptions {
    /// Lets bulk items name the source that the caller has given, by name or in a mapping.
    pub fn with_own_source_declared(mut self) -> Self {
        self.declared_sources.extend(self.get_own_source().cloned());
        self
    }

    fn get_own_source(&self) -> Option<&Source> {
        self.source.as_ref().or(self.layout.as_ref().and_then(Layout::get_source))
    }
}

/// An error that invalidates the whole file. The caller must discard all rows read from it.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    InvalidFile(String),
}

/// An error in one row. `InvalidFile` rejects the whole file.
#[derive(Debug)]
enum RowError {
    InvalidRow(String, Option<RecordKey>),
    DamagedId(String),
    InvalidFile(String),
}

impl From<String> for RowError {
    fn from(cause: String) -> Self {
        Self::InvalidRow(cause, None)
    }
}

/// A row whose line number is not set yet.
type RowResult = Result<SourceRow<Record>, RowError>;

const HEAD_BYTES: u64 = 64 << 10;
/// Number of rows that are converted in one parallel batch.
const CHUNK_ROWS: usize = 4096;

/// Reads one file, gzip or not, and passes its rows to `sink` in order, a chunk at a time.
///
/// `prepare` runs on every accepted record, in parallel. A [`ReadError`] can occur after many rows, so the caller must
/// `prepare` runs on not store any row before this function returns.
pub fn read_file<T: Send>(
    input: impl Read,
    options: &ReadOptions,
    prepare: impl Fn(Record) -> T + Sync,
    mut sink: impl FnMut(Vec<SourceRow<T>>) -> io::Result<()>,
) -> Result<FileSummary, ReadError> {
    let mut rows = RowPipeline {
        options,
        prepare: &prepare,
        sink: &mut sink,
        counts: RowCounts::default(),
        summary: FileSummary::default(),
    };
    let mut input = BufReader::with_capacity(1 << 16, input);
    let input: Box<dyn Read + '_> = match input.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        _ => Box::new(input),
    };
    let (head, bytes) = peek_head(input)?;
    if head.starts_with(b"PK\x03\x04") {
        workbook::read_workbook(bytes, &mut rows)?;
        return rows.finish_file();
    }
    let encoding = [encoding_rs::UTF_8, encoding_rs::EUC_KR]
        .into_iter()
        .min_by_key(|encoding| encoding.decode(&head).0.matches(char::REPLACEMENT_CHARACTER).count());
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).strip_bom(true);
    let (head, text) = peek_head(decoder.build_with_buffer(bytes, vec![0; 1 << 16])?)?;
    let head = String::from_utf8_lossy(&head);
    match head.trim_start().chars().next() {
        None => return Err(ReadError::InvalidFile("the file is empty".to_owned())),
        Some('{') if json_lines::is_json_lines(&head) => json_lines::read_lines(text, &mut rows)?,
        Some('{' | '[') if json_document::is_json_document(&head) => json_document::read_document(text, &mut rows)?,
        Some(_) => delimited::read_csv(&head, text, &mut rows)?,
    }
    rows.finish_file()
}

/// Reads the items of one page of an API, each a JSON object. An item's line is its number on the page.
pub fn read_items(items: &[&str], options: &ReadOptions) -> Result<Vec<SourceRow<Record>>, ReadError> {
    if items.is_empty() {
        return Ok(Vec::new());
    }
    let (schema, mut counts) =
        (json_item::ItemSchema::infer_from_items(items.iter().copied(), options)?, RowCounts::default());
    let parse = |item| match check_limits(schema.convert_item(item)) {
        Err(RowError::InvalidFile(cause)) => Err(RowError::InvalidRow(cause, None)),
        parsed => parsed,
    };
    let mut rows: Vec<_> =
        (1..).zip(items).map(|(line, item)| counts.record_row(line, parse(item))).collect::<Result<_, _>>()?;
    let absent_fields = schema.find_absent_fields()?;
    rows.iter_mut().for_each(|row| row.layout_fields -= absent_fields);
    Ok(rows)
}

/// Returns the first `HEAD_BYTES` of `input`, and a reader that yields all of `input`.
fn peek_head(mut input: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(input)))
}

/// Converts, validates and counts the raw rows of any reader, and passes them to `sink`.
struct RowPipeline<'a, T> {
    options: &'a ReadOptions,
    prepare: &'a (dyn Fn(Record) -> T + Sync),
    sink: &'a mut dyn FnMut(Vec<SourceRow<T>>) -> io::Result<()>,
    counts: RowCounts,
    summary: FileSummary,
}

impl<T: Send> RowPipeline<'_, T> {
    /// Converts `raw`, which pairs line numbers with raw rows, using `parse`, and passes the results to `sink`.
    fn process_chunk<R: Sync>(
        &mut self,
        raw: &[(u64, R)],
        parse: impl Fn(&R) -> RowResult + Sync,
    ) -> Result<(), ReadError> {
        let (prepare, own_source, has_own_source) =
            (self.prepare, self.options.get_own_source(), &self.counts.has_own_source);
        let convert = |raw: &R| {
            let row = check_limits(parse(raw))?;
            if row.content.get_key().is_some_and(|key| own_source == Some(&key.source)) {
                has_own_source.get_or_init(|| ());
            }
            Ok(row.map(prepare))
        };
        let converted: Vec<_> = raw.par_iter().with_min_len(64).map(|(_, raw)| convert(raw)).collect();
        let rows = converted.into_iter().zip(raw).map(|(row, (line, _))| self.counts.record_row(*line, row));
        let rows = rows.collect::<Result<_, _>>()?;
        Ok((self.sink)(rows)?)
    }

    fn finish_file(self) -> Result<FileSummary, ReadError> {
        let lacks_own_source = self.counts.row_count > 0 && self.counts.has_own_source.get().is_none();
        self.counts.validate_counts()?;
        match self.options.get_own_source().filter(|_| lacks_own_source) {
            Some(source) => {
                Err(ReadError::InvalidFile(format!("--source names {source}, but no item has that source")))
            }
            None => Ok(self.summary),
        }
    }
}

fn check_limits(parsed: RowResult) -> RowResult {
    if let Ok(SourceRow { content: ParsedRow::Accepted(record), .. }) = &parsed {
        limits::check_record(record).map_err(|cause| RowError::InvalidRow(cause, Some(record.key.clone())))?;
    }
    parsed
}

#[derive(Default)]
struct RowCounts {
    row_count: u64,
    rejected_count: u64,
    /// Set once a row has the source that the caller named.
    has_own_source: OnceLock<()>,
    first_rejection: Option<String>,
    damaged_id_count: u64,
    first_damaged_ids: Vec<String>,
}

impl RowCounts {
    fn record_row<T>(&mut self, line: u64, row: Result<SourceRow<T>, RowError>) -> Result<SourceRow<T>, ReadError> {
        self.row_count += 1;
        let (cause, key) = match row {
            Ok(row) => return Ok(SourceRow { line, ..row }),
            Err(RowError::InvalidFile(cause)) => return Err(ReadError::InvalidFile(format!("line {line}: {cause}"))),
            Err(RowError::InvalidRow(cause, key)) => (cause, key),
            Err(RowError::DamagedId(id)) => {
                self.damaged_id_count += 1;
                if self.first_damaged_ids.len() < 3 {
                    self.first_damaged_ids.push(format!("line {line}: {id}"));
                }
                (format!("the id {id} is damaged: a spreadsheet has turned it into a rounded number"), None)
            }
        };
        self.rejected_count += 1;
        self.first_rejection.get_or_insert_with(|| format!("line {line}: {cause}"));
        Ok(SourceRow::from_rejection(line, cause, key))
    }

    fn validate_counts(self) -> Result<(), ReadError> {
        let Self { row_count: rows, damaged_id_count, .. } = self;
        if damaged_id_count * 2 > rows {
            return Err(ReadError::InvalidFile(format!(
                "{damaged_id_count} of {rows} ids are damaged ({}): a spreadsheet has turned them into rounded numbers. \
                 Use the file as it was published",
                self.first_damaged_ids.join(", ")
            )));
        }
        match self.first_rejection.filter(|_| self.rejected_count == rows) {
            Some(first) => Err(ReadError::InvalidFile(format!("none of its {rows} rows can be used; {first}"))),
            None => Ok(()),
        }
    }
}
