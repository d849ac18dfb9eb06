//! Parses input files into records, and serializes places for exports and feeds.

mod bulk_item;
mod coordinates;
mod dates;
mod detail;
pub mod limits;
mod read;
mod write;

pub use bulk_item::{BulkItem, Violation, parse_bulk_item};
pub use detail::{Degrees, PlaceDetail, SourceLabel};
pub use read::{Layout, ReadError, ReadOptions, SourceArgumentError, open_input_file, read_file, read_items};
pub use write::{
    AtomicFile, ExportFiles, ExportPaths, ExportWriter, FIRST_RECORD_REASON, Feature, FeedBody, FeedFormat, FeedItem,
    LinkRow, PlaceFormat, ResumableOutput, ReviewRow,
};
