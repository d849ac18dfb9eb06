//! Converts the stored models to the rows of the export files.

use std::io;

use place_app::export::{ExportSink, ExportTable};
use place_formats::{ExportFiles, LinkRow, ReviewRow};
use place_ports::{StoredLink, StoredPlace, StoredReviewPair};

pub struct FileExportSink(pub ExportFiles);

impl ExportSink for FileExportSink {
    fn is_requested(&self, table: ExportTable) -> bool {
        match table {
            ExportTable::Places => self.0.places.is_some(),
            ExportTable::Links => self.0.links.is_some(),
            ExportTable::ReviewPairs => self.0.review.is_some(),
        }
    }

    fn write_places(&mut self, places: &[StoredPlace]) -> io::Result<()> {
        let Some(writer) = &mut self.0.places else { return Ok(()) };
        writer.write_places(places, |stored| Some((stored.id, &stored.place)))
    }

    fn write_links(&mut self, links: &[StoredLink]) -> io::Result<()> {
        let Some(writer) = &mut self.0.links else { return Ok(()) };
        writer.write_links(links, |stored| {
            let link = stored.link.as_ref();
            [LinkRow { key: &stored.key, name: &stored.name, place: stored.place, link, is_closed: stored.is_closed }]
        })
    }

    fn write_review_pairs(&mut self, review_pairs: &[StoredReviewPair]) -> io::Result<()> {
        let Some(writer) = &mut self.0.review else { return Ok(()) };
        writer.write_review(review_pairs, |pair| ReviewRow {
            records: pair.records.each_ref(),
            places: pair.places,
            names: pair.names.each_ref().map(String::as_str),
            reason: &pair.reason,
        })
    }

    fn commit_outputs(self) -> io::Result<()> {
        self.0.commit_files()
    }
}
