//! CSV, with any common separator.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use super::binding::Binding;
use super::quotes::QuoteChecker;
use super::size_limit::ReadCounter;
use super::table::{HEADER_SEARCH_ROWS, Table, build_missing_header_error, get_trimmed_width, to_header_names};
use super::{ReadError, RowPipeline};

const SEPARATORS: [u8; 4] = *b",\t;|";

fn build_reader<R: Read>(separator: u8, text: R) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(text)
}

pub fn read_csv<T: Send>(head: &str, text: impl Read, rows: &mut RowPipeline<'_, T>) -> Result<(), ReadError> {
    let options = rows.options;
    let read_top_rows = |separator| -> Vec<StringRecord> {
        build_reader(separator, head.as_bytes()).into_records().flatten().take(HEADER_SEARCH_ROWS).collect()
    };
    let has_header = |separator: &u8| {
        read_top_rows(*separator).iter().any(|row| Binding::detect_layout(&to_header_names(row), options).is_some())
    };
    let Some(separator) = SEPARATORS.into_iter().find(has_header) else {
        if head.contains('\0') {
            let cause =
                "the file has NUL bytes, so it is binary, or UTF-16 without a byte order mark; save it as UTF-8";
            return Err(ReadError::InvalidFile(cause.to_owned()));
        }
        return Err(build_missing_header_error(&SEPARATORS.map(read_top_rows).concat(), options));
    };

    let counter = ReadCounter::default();
    let mut reader = build_reader(separator, counter.wrap_reader(QuoteChecker::new(text, separator)));
    let mut row = StringRecord::new();
    let mut table = None;
    // The parser stops at the CR of a CRLF, before it has counted that line.
    let row_end_breaks = u64::from(!head.split('\n').next().is_some_and(|line| line.ends_with('\r')));
    let mut last_malformed_line = None;
    while reader.read_record(&mut row).map_err(std::io::Error::from)? {
        counter.start_row();
        let Some(table) = &mut table else {
            table = Table::from_header(&row, options)?.map(|table| table.with_separator(separator));
            continue;
        };
        let inner_breaks = memchr::memchr_iter(b'\n', row.as_slice().as_bytes()).count() as u64;
        let line = (reader.position().line() - inner_breaks)
            .saturating_sub(row_end_breaks)
            .max(row.position().map_or(1, csv::Position::line));
        last_malformed_line = (!table.has_valid_width(&row) && get_trimmed_width(&row) > 0).then_some(line);
        if last_malformed_line.is_some() && inner_breaks > 0 {
            return Err(ReadError::InvalidFile(format!(
                "line {line}: a quote is not closed, so the rows after it run together"
            )));
        }
        table.push_row(line, &mut row, rows)?;
    }
    if let Some(line) = last_malformed_line.filter(|_| !counter.ends_with_line_break()) {
        return Err(ReadError::InvalidFile(format!("line {line}: the file is cut off in the middle of this row")));
    }
    table.map_or(Ok(()), |mut table| table.flush_chunk(rows))
}
