//! Resolves files without a database, with the result of an import into an empty one.

use std::io;

use place_domain::{Entry, PlaceId, Resolution, resolve};
use place_ports::LoadSummary;
use serde::Serialize;

use crate::import::InputReader;
use crate::import::offline::{DistinctRecords, ParsedFiles};
use crate::import::summary::add_group_counts;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResolveSummary {
    #[serde(flatten)]
    pub load: LoadSummary,
    pub review_pairs: usize,
}

/// Resolves all files of `reader`, and passes the result to `write_resolution`. `report_message` receives the
/// duplicate-id conflicts.
///
/// The records are leaked, so call this only in a process that exits afterwards.
pub fn resolve_files<R>(
    reader: &mut R,
    report_message: impl Fn(&str),
    write_resolution: impl FnOnce(&Resolution) -> io::Result<()>,
) -> Result<ResolveSummary, R::Error>
where
    R: InputReader,
    R::Error: From<io::Error>,
{
    let mut parsed_files = ParsedFiles::default();
    reader.read_files(Entry::new, &mut parsed_files)?;
    let records = DistinctRecords::from_files(&parsed_files);
    records.conflicts.iter().for_each(|message| report_message(message));

    let resolution = resolve(records.iter(), &[], PlaceId::derived_from);
    write_resolution(&resolution)?;
    let mut summary = ResolveSummary { load: records.summary.clone(), review_pairs: resolution.review_pairs.len() };
    add_group_counts(&mut summary.load, &resolution.groups);

    // Freeing half a million records one by one would take a tenth of the whole run.
    std::mem::forget(resolution);
    drop(records);
    std::mem::forget(parsed_files);
    Ok(summary)
}
