//! Header detection and row conversion, shared by CSV files and worksheets.

use csv::StringRecord;

use super::binding::Binding;
use super::cells::{convert_row, is_undecodable};
use super::layout::format_unknown_header_error;
use super::{CHUNK_ROWS, ReadError, ReadOptions, RowError, RowPipeline, RowResult};

/// Number of leading rows that are searched for the header, which can follow titles and notes.
pub const HEADER_SEARCH_ROWS: usize = 30;

pub fn to_header_names(row: &StringRecord) -> Vec<String> {
    row.iter().map(str::to_owned).collect()
}

/// Returns the error for a table without a known header. It shows the widest of `top_rows`.
pub fn build_missing_header_error(top_rows: &[StringRecord], options: &ReadOptions) -> ReadError {
    let widest_row = top_rows.iter().rev().max_by_key(|row| get_trimmed_width(row));
    ReadError::InvalidFile(format_unknown_header_error(
        &widest_row.map(to_header_names).unwrap_or_default(),
        options.layout.as_ref(),
    ))
}

/// Returns the number of cells in `row`, excluding trailing blank cells.
pub fn get_trimmed_width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

pub struct Table<'a> {
    pub binding: Binding<'a>,
    header: StringRecord,
    /// `None` for a worksheet.
    separator: Option<u8>,
    /// The prefix of every message about a row.
    pub location: String,
    /// Warnings about the header, which are reported with the first row.
    pub header_warnings: Vec<String>,
    pub width: usize,
    /// Rows not yet converted. Their buffers are reused.
    chunk: Vec<(u64, StringRecord)>,
    buffered_row_count: usize,
}

impl<'a> Table<'a> {
    /// Returns `None` if `header` matches no layout.
    pub fn from_header(header: &StringRecord, options: &'a ReadOptions) -> Result<Option<Self>, ReadError> {
        let Some(binding) = Binding::detect_layout(&to_header_names(header), options) else { return Ok(None) };
        if let Some(missing) = binding.find_missing_user_column() {
            let found = to_header_names(header);
            return Err(ReadError::InvalidFile(format!(
                "the mapping names the column {missing:?}, but those found are {found:?}"
            )));
        }
        if let Some(name) = header.iter().find(|name| is_undecodable(name)) {
            return Err(ReadError::InvalidFile(format!(
                "the header {name:?} holds bytes that are not text in the file's encoding"
            )));
        }
        Ok(Some(Self {
            binding,
            header: header.clone(),
            separator: None,
            location: String::new(),
            header_warnings: Vec::new(),
            width: get_trimmed_width(header),
            chunk: Vec::new(),
            buffered_row_count: 0,
        }))
    }

    pub fn with_separator(self, separator: u8) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Buffers `row` by swapping it with a reusable buffer. Skips blank rows and repeated headers.
    pub fn push_row<T: Send>(
        &mut self,
        line: u64,
        row: &mut StringRecord,
        rows: &mut RowPipeline<'_, T>,
    ) -> Result<(), ReadError> {
        if get_trimmed_width(row) == 0 || *row == self.header {
            return Ok(());
        }
        if self.buffered_row_count == self.chunk.len() {
            self.chunk.push(Default::default());
        }
        self.chunk[self.buffered_row_count].0 = line;
        std::mem::swap(&mut self.chunk[self.buffered_row_count].1, row);
        self.buffered_row_count += 1;
        if self.buffered_row_count == CHUNK_ROWS { self.flush_chunk(rows) } else { Ok(()) }
    }

    pub fn flush_chunk<T: Send>(&mut self, rows: &mut RowPipeline<'_, T>) -> Result<(), ReadError> {
        let buffered_row_count = std::mem::take(&mut self.buffered_row_count);
        let header_warnings = std::mem::take(&mut self.header_warnings);
        rows.process_chunk(&self.chunk[..buffered_row_count], |cells| {
            let add_location = |message: String| format!("{}{message}", self.location);
            let mut row = self.convert_record(cells).map_err(|error| match error {
                RowError::InvalidRow(cause, key) => RowError::InvalidRow(add_location(cause), key),
                error => error,
            })?;
            if std::ptr::eq(cells, &self.chunk[0].1) {
                row.warnings.extend_from_slice(&header_warnings);
            }
            row.warnings = row.warnings.into_iter().map(add_location).collect();
            Ok(row)
        })
    }

    fn convert_record(&self, row: &StringRecord) -> RowResult {
        if !self.has_valid_width(row) {
            return Err(RowError::from(format!("the row has {} cells where the header has {}", row.len(), self.width)));
        }
        if self.has_embedded_rows(row) {
            return Err(RowError::from("a quote is not closed, so a cell holds the rows that follow".to_owned()));
        }
        convert_row(&self.binding, |index| row.get(index).unwrap_or_default())
    }

    /// Returns whether each line of a cell completes a whole row, as it does between two stray quotes.
    fn has_embedded_rows(&self, row: &StringRecord) -> bool {
        let Some(separator) = self.separator.filter(|_| self.width > 2 && row.as_slice().contains('\n')) else {
            return false;
        };
        let count_separators = |text: &str| memchr::memchr_iter(separator, text.as_bytes()).count();
        row.iter().enumerate().any(|(column_index, cell)| {
            let Some((first_line, rest)) = cell.split_once('\n') else { return false };
            let (inner_lines, last_line) = rest.rsplit_once('\n').unwrap_or(("", rest));
            let is_whole_row = |separator_count: usize| separator_count + 1 == self.header.len();
            is_whole_row(column_index + count_separators(first_line))
                && is_whole_row(count_separators(last_line) + row.len() - column_index - 1)
                && inner_lines.lines().map(count_separators).all(is_whole_row)
        })
    }

    pub fn has_valid_width(&self, row: &StringRecord) -> bool {
        row.len() >= self.width && get_trimmed_width(row) <= self.header.len()
    }
}
