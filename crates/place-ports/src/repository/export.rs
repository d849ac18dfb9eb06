use async_trait::async_trait;
use place_domain::{BusinessStatus, Link, PlaceId, RecordKey};

use crate::{StoreResult, StoredPlace, StoredReviewPair};

#[derive(Debug)]
pub struct StoredLink {
    pub key: RecordKey,
    pub name: String,
    pub place: Option<(PlaceId, BusinessStatus)>,
    pub link: Option<Link>,
    pub is_closed: bool,
}

/// Reads the whole registry in batches.
#[async_trait]
pub trait ExportRepository: Send + Sync {
    /// Opens a snapshot of the committed state. Later commits do not affect it, and it blocks no writer.
    async fn open_snapshot(&self) -> StoreResult<Box<dyn Snapshot>>;
}

/// A consistent snapshot of the registry. Each method returns the next batch, and an empty batch at the end.
#[async_trait]
pub trait Snapshot: Send {
    /// Returns the next live places, in id order.
    async fn read_next_places(&mut self) -> StoreResult<Vec<StoredPlace>>;

    /// Returns the links of the next records, in key order. Includes records that have no place.
    async fn read_next_links(&mut self) -> StoreResult<Vec<StoredLink>>;

    /// Returns the next review pairs, most likely match first.
    async fn read_next_review_pairs(&mut self) -> StoreResult<Vec<StoredReviewPair>>;
}
