//! Encodes CSV for spreadsheets, with a byte order mark and escaped formulas.

use std::borrow::Cow;
use std::io;

pub struct CsvEncoder(csv::Writer<Vec<u8>>);

impl Default for CsvEncoder {
    fn default() -> Self {
        Self(csv::Writer::from_writer(Vec::new()))
    }
}

impl CsvEncoder {
    /// Encodes the header row after a byte order mark, without which Korean Excel reads UTF-8 as CP949.
    pub fn encode_header(columns: &[&str]) -> io::Result<Vec<u8>> {
        let mut encoder = Self(csv::Writer::from_writer("\u{feff}".into()));
        encoder.write_row(columns.iter().copied())?;
        encoder.into_bytes()
    }

    pub fn write_row<'a>(&mut self, cells: impl IntoIterator<Item = &'a str>) -> io::Result<()> {
        for cell in cells {
            let is_formula = cell.starts_with(['=', '+', '-', '@', '\t', '\r']);
            self.0.write_field(if is_formula { format!("'{cell}").into() } else { Cow::Borrowed(cell) }.as_bytes())?;
        }
        Ok(self.0.write_record(None::<&[u8]>)?)
    }

    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        self.0.into_inner().map_err(|error| error.into_error())
    }
}
