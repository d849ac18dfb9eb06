//! The worksheets of an `.xlsx` file.

use std::io::{Cursor, Read};

use calamine::{Data, DataType, Reader, Xlsx};
use csv::StringRecord;

use super::table::{HEADER_SEARCH_ROWS, Table, build_missing_header_error, get_trimmed_width};
use super::{ReadError, RowError, RowPipeline};
use crate::limits::MAX_WORKBOOK_BYTES;

pub fn read_workbook<T: Send>(input: impl Read, rows: &mut RowPipeline<'_, T>) -> Result<(), ReadError> {
    let mut bytes = Vec::new();
    if input.take(MAX_WORKBOOK_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_WORKBOOK_BYTES {
        return Err(ReadError::InvalidFile(format!(
            "workbook exceeds {} MiB; save it as CSV",
            MAX_WORKBOOK_BYTES >> 20
        )));
    }
    let to_read_error = |error| ReadError::InvalidFile(format!("cannot parse the .xlsx workbook: {error}"));
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(to_read_error)?;
    let (mut top_rows, mut unread_rows, mut first_missing_columns) = (Vec::new(), Vec::new(), None);
    let sheets = workbook.sheet_names();
    for sheet in &sheets {
        let location = if sheets.len() > 1 { format!("sheet {sheet:?}: ") } else { String::new() };
        let mut lines_above_table = Vec::new();
        let mut cells = workbook.worksheet_cells_reader(sheet).map_err(to_read_error)?;
        let mut next_cell = cells.next_cell().map_err(to_read_error)?;
        let mut table: Option<Table> = None;
        while let Some(number) = next_cell.as_ref().map(|cell| cell.get_position().0) {
            let mut row = StringRecord::new();
            while let Some(cell) = next_cell.take_if(|cell| cell.get_position().0 == number) {
                pad_row(&mut row, cell.get_position().1 as usize);
                row.push_field(&format_cell(cell.get_value().clone().into()));
                next_cell = cells.next_cell().map_err(to_read_error)?;
            }
            match &mut table {
                Some(table) => {
                    pad_row(&mut row, table.width);
                    table.push_row(u64::from(number) + 1, &mut row, rows)?;
                }
                None => {
                    // A row of one cell is a title or a note.
                    if row.iter().filter(|cell| !cell.trim().is_empty()).count() > 1 {
                        lines_above_table.push(u64::from(number) + 1);
                    }
                    if (number as usize) < HEADER_SEARCH_ROWS && get_trimmed_width(&row) > 0 {
                        table = Table::from_header(&row, rows.options)?;
                        top_rows.push(row);
                    }
                    if let Some(table) = &mut table {
                        table.location.clone_from(&location);
                        let missing_columns: Vec<_> = table.binding.find_missing_columns().collect();
                        let (layout, expected) = first_missing_columns
                            .get_or_insert_with(|| (table.binding.layout, missing_columns.clone()));
                        let is_unexpected = |names: &&[String]| {
                            std::ptr::eq(*layout, table.binding.layout) && !expected.contains(names)
                        };
                        let build_warning =
                            |names| format!("the header lacks the column {names:?}, which an earlier sheet has");
                        table.header_warnings =
                            missing_columns.into_iter().filter(is_unexpected).map(build_warning).collect();
                    }
                }
            }
        }
        match table {
            Some(mut table) => table.flush_chunk(rows)?,
            None => unread_rows.extend(lines_above_table.into_iter().map(|line| (line, sheet))),
        }
    }
    if first_missing_columns.is_none() {
        return Err(build_missing_header_error(&top_rows, rows.options));
    }
    rows.process_chunk(&unread_rows, |sheet| Err(RowError::from(format!("sheet {sheet:?} has no known header"))))
}

fn pad_row(row: &mut StringRecord, width: usize) {
    const MAX_SHEET_COLUMNS: usize = 16_384;
    row.extend(std::iter::repeat_n("", width.min(MAX_SHEET_COLUMNS).saturating_sub(row.len())));
}

fn format_cell(cell: Data) -> String {
    match cell {
        Data::DateTime(_) => cell.as_datetime().map(|time| time.to_string()).unwrap_or_default(),
        // A spreadsheet keeps 15 digits. Scientific notation makes `is_rounded_number` reject a longer id.
        Data::Float(number) if number >= 1e15 => format!("{number:.2E}"),
        cell => cell.to_string(),
    }
}
