//! Writers of exports.

mod atomic_file;
mod csv_encoder;
mod error_context;
mod export_files;
mod feed;
mod resumable_output;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use place_domain::{BusinessStatus, Code, Link, LinkReason, Place, PlaceId, RecordKey};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Degrees, PlaceDetail};
pub use atomic_file::AtomicFile;
use csv_encoder::CsvEncoder;
pub use export_files::{ExportFiles, ExportPaths};
pub use feed::{FeedBody, FeedFormat, FeedItem};
pub use resumable_output::ResumableOutput;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlaceFormat {
    GeoJson,
    Csv,
    JsonLines,
}

impl PlaceFormat {
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "geojson" => Some(Self::GeoJson),
            "csv" => Some(Self::Csv),
            "jsonl" => Some(Self::JsonLines),
            _ => None,
        }
    }
}

/// A record and the place it belongs to, if any.
pub struct LinkRow<'a> {
    pub key: &'a RecordKey,
    pub name: &'a str,
    pub place: Option<(PlaceId, BusinessStatus)>,
    /// The link to another record; `None` for the first record of a group.
    pub link: Option<&'a Link>,
    pub is_closed: bool,
}

/// The link reason of the root record, to which all links of a place lead.
pub const FIRST_RECORD_REASON: &str = "first record of its place";

impl LinkRow<'_> {
    fn format_reason(&self) -> Cow<'_, str> {
        let unassigned_reason = if self.is_closed { "closed, and never had a place" } else { "no position yet" };
        match (self.place, self.link) {
            (Some(_), None) => FIRST_RECORD_REASON.into(),
            (Some(_), Some(link)) => link.to_string().into(),
            (None, None) => unassigned_reason.into(),
            (None, Some(link)) => format!("{unassigned_reason}; {link}").into(),
        }
    }
}

/// A review pair, with the two records whose verdict is "review".
pub struct ReviewRow<'a> {
    pub records: [&'a RecordKey; 2],
    /// `None` for a record that has no position, and so no place.
    pub places: [Option<PlaceId>; 2],
    pub names: [&'a str; 2],
    pub reason: &'a LinkReason,
}

/// One export file. Rows are encoded on all cores and written in order.
pub struct ExportWriter<W> {
    file: W,
    format: PlaceFormat,
    is_empty: bool,
}

const ROWS_PER_TASK: usize = 1024;
const MAX_CONCURRENT_TASKS: usize = 32;

impl<W: Write> ExportWriter<W> {
    pub fn start_places(file: W, format: PlaceFormat) -> io::Result<Self> {
        match format {
            PlaceFormat::Csv => {
                Self::write_header(file, format, &CsvEncoder::encode_header(&PlaceDetail::get_column_names())?)
            }
            PlaceFormat::GeoJson => Self::write_header(file, format, br#"{"type":"FeatureCollection","features":["#),
            PlaceFormat::JsonLines => Self::write_header(file, format, b""),
        }
    }

    pub fn start_links(file: W) -> io::Result<Self> {
        let columns = ["source", "source_id", "place_id", "status", "reason", "name"];
        Self::write_header(file, PlaceFormat::Csv, &CsvEncoder::encode_header(&columns)?)
    }

    pub fn start_review(file: W) -> io::Result<Self> {
        let columns = [
            "source_a",
            "source_id_a",
            "source_b",
            "source_id_b",
            "reason",
            "name_a",
            "name_b",
            "place_id_a",
            "place_id_b",
            "score",
        ];
        Self::write_header(file, PlaceFormat::Csv, &CsvEncoder::encode_header(&columns)?)
    }

    fn write_header(mut file: W, format: PlaceFormat, header: &[u8]) -> io::Result<Self> {
        file.write_all(header)?;
        Ok(Self { file, format, is_empty: true })
    }

    pub fn write_places<'a, T: Sync, P: std::borrow::Borrow<Place>>(
        &mut self,
        items: &'a [T],
        place: impl Fn(&'a T) -> Option<(PlaceId, P)> + Sync,
    ) -> io::Result<()> {
        let format = self.format;
        self.write_rows(items, |items| {
            let (mut json, mut sheet) = (Vec::new(), CsvEncoder::default());
            for (id, place) in items.iter().filter_map(&place) {
                let detail = PlaceDetail::new(id, place.borrow());
                match format {
                    PlaceFormat::Csv => {
                        sheet.write_row(detail.to_cells().iter().map(|cell| cell.as_deref().unwrap_or_default()))?
                    }
                    PlaceFormat::JsonLines => {
                        serde_json::to_writer(&mut json, &detail)?;
                        json.push(b'\n');
                    }
                    PlaceFormat::GeoJson => {
                        json.extend(b",\n");
                        serde_json::to_writer(&mut json, &Feature::new(&detail, &detail))?;
                    }
                }
            }
            if format == PlaceFormat::Csv { sheet.into_bytes() } else { Ok(json) }
        })
    }

    pub fn write_links<'a, T: Sync, R: IntoIterator<Item = LinkRow<'a>>>(
        &mut self,
        items: &'a [T],
        rows: impl Fn(&'a T) -> R + Sync,
    ) -> io::Result<()> {
        self.write_rows(items, |items| {
            let (mut sheet, mut buffer) = (CsvEncoder::default(), uuid::Uuid::encode_buffer());
            for row in items.iter().flat_map(&rows) {
                let (id, status) = row
                    .place
                    .map_or(("", ""), |(id, status)| (id.0.hyphenated().encode_lower(&mut buffer), status.code()));
                sheet.write_row([
                    row.key.source.get_name(),
                    &row.key.id,
                    id,
                    status,
                    &row.format_reason(),
                    row.name,
                ])?;
            }
            sheet.into_bytes()
        })
    }

    pub fn write_review<'a, T: Sync>(
        &mut self,
        items: &'a [T],
        row: impl Fn(&'a T) -> ReviewRow<'a> + Sync,
    ) -> io::Result<()> {
        self.write_rows(items, |items| {
            let mut sheet = CsvEncoder::default();
            for ReviewRow { records: [a, b], places, names, reason } in items.iter().map(&row) {
                let ids = places.map(|place| place.map(|id| id.to_string()).unwrap_or_default());
                let score = reason.get_evidence().map(|evidence| format!("{:.3}", evidence.get_score()));
                sheet.write_row([
                    a.source.get_name(),
                    &a.id,
                    b.source.get_name(),
                    &b.id,
                    &reason.to_string(),
                    names[0],
                    names[1],
                    &ids[0],
                    &ids[1],
                    score.as_deref().unwrap_or_default(),
                ])?;
            }
            sheet.into_bytes()
        })
    }

    fn write_rows<'a, T: Sync>(
        &mut self,
        items: &'a [T],
        encode: impl Fn(&'a [T]) -> io::Result<Vec<u8>> + Sync,
    ) -> io::Result<()> {
        for items in items.chunks(ROWS_PER_TASK * MAX_CONCURRENT_TASKS) {
            for bytes in items.par_chunks(ROWS_PER_TASK).map(&encode).collect::<io::Result<Vec<_>>>()? {
                let has_leading_comma = self.format == PlaceFormat::GeoJson && self.is_empty && !bytes.is_empty();
                self.file.write_all(&bytes[usize::from(has_leading_comma)..])?;
                self.is_empty &= bytes.is_empty();
            }
        }
        Ok(())
    }

    pub fn finish_file(mut self) -> io::Result<W> {
        if self.format == PlaceFormat::GeoJson {
            self.file.write_all(b"\n]}\n")?;
        }
        self.file.flush()?;
        Ok(self.file)
    }
}

/// A place as a GeoJSON feature.
#[derive(Serialize)]
#[serde(tag = "type")]
pub struct Feature<P> {
    id: PlaceId,
    geometry: Point,
    properties: P,
}

#[derive(Serialize)]
#[serde(tag = "type")]
struct Point {
    coordinates: [Degrees; 2],
}

impl<P> Feature<P> {
    pub fn new(detail: &PlaceDetail, properties: P) -> Self {
        Self { id: detail.place_id, geometry: Point { coordinates: [detail.lon, detail.lat] }, properties }
    }
}
