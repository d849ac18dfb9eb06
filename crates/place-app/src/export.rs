//! Exports a consistent snapshot of the registry, one batch at a time.

use std::io;

use place_ports::{ExportRepository, StoreError, StoredLink, StoredPlace, StoredReviewPair};
use serde::Serialize;

#[derive(Clone, Copy)]
pub enum ExportTable {
    Places,
    Links,
    ReviewPairs,
}

/// Receives the batches of an export.
pub trait ExportSink {
    /// Returns whether `table` is exported. Any other table is not read.
    fn is_requested(&self, table: ExportTable) -> bool;

    fn write_places(&mut self, places: &[StoredPlace]) -> io::Result<()>;

    fn write_links(&mut self, links: &[StoredLink]) -> io::Result<()>;

    fn write_review_pairs(&mut self, review_pairs: &[StoredReviewPair]) -> io::Result<()>;

    /// Completes the outputs. It is not called after an error.
    fn commit_outputs(self) -> io::Result<()>;
}

/// The number of rows written to each requested output.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ExportSummary {
    pub places: usize,
    pub links: usize,
    pub review_pairs: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Output(#[from] io::Error),
}

/// Writes the requested tables to `sink`, and commits it. `progress` receives the number of rows read.
pub async fn export_registry(
    store: &dyn ExportRepository,
    mut sink: impl ExportSink,
    progress: impl Fn(u64),
) -> Result<ExportSummary, ExportError> {
    let mut snapshot = store.open_snapshot().await?;
    let (mut summary, mut total_row_count) = (ExportSummary::default(), 0);
    let mut count_rows = |row_count: usize| {
        total_row_count += row_count as u64;
        progress(total_row_count);
        row_count
    };
    while sink.is_requested(ExportTable::Places)
        && let places = snapshot.read_next_places().await?
        && !places.is_empty()
    {
        summary.places += count_rows(places.len());
        sink.write_places(&places)?;
    }
    while sink.is_requested(ExportTable::Links)
        && let links = snapshot.read_next_links().await?
        && !links.is_empty()
    {
        summary.links += count_rows(links.len());
        sink.write_links(&links)?;
    }
    while sink.is_requested(ExportTable::ReviewPairs)
        && let review_pairs = snapshot.read_next_review_pairs().await?
        && !review_pairs.is_empty()
    {
        summary.review_pairs += count_rows(review_pairs.len());
        sink.write_review_pairs(&review_pairs)?;
    }
    sink.commit_outputs()?;
    Ok(summary)
}
