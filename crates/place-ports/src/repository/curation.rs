use async_trait::async_trait;
use place_domain::{PlaceId, Record, Source};

use crate::{
    Change, LastLoad, Page, PageRequest, PendingValue, PlaceCount, StoreResult, StoredDecision, StoredPlace,
    StoredReviewPair,
};

/// Decisions and changes, each newest first.
#[derive(Debug, Default)]
pub struct History {
    pub decisions: Vec<StoredDecision>,
    /// Limited to the entries that the change log still retains.
    pub changes: Vec<Change>,
}

/// Selects review pairs by whether their sides have places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewPairFilter {
    All,
    /// Omits the pairs of a place and an unlocated record.
    PlacesOnly,
}

/// Read-only queries for curators. Writers never block them.
#[async_trait]
pub trait CurationRepository: Send + Sync {
    /// Returns a page of pending values, newest first, each with the name of its place.
    async fn list_pending_values(&self, page: PageRequest) -> StoreResult<Page<(PendingValue, Option<String>)>>;

    /// Returns a page of the review pairs that `filter` selects, most likely match first.
    async fn list_review_pairs(
        &self,
        filter: ReviewPairFilter,
        page: PageRequest,
    ) -> StoreResult<Page<StoredReviewPair>>;

    /// Returns the decisions and changes of any of `ids`. Each list may be truncated to its newest entries.
    async fn get_history(&self, ids: &[PlaceId]) -> StoreResult<History>;

    /// Counts the live places per type, status and list of sources. Scans all places.
    async fn get_place_counts(&self) -> StoreResult<Vec<PlaceCount>>;

    /// Returns the last saved import report of each source, in no particular order.
    async fn list_last_loads(&self) -> StoreResult<Vec<LastLoad>>;

    /// Returns a page of the records of `source` that are neither withdrawn nor closed and need a position, in id
    /// order.
    async fn list_unlocated_records(&self, source: &Source, page: PageRequest) -> StoreResult<Vec<Record>>;

    /// Returns the places of the records with `id` in any source. A licence number matches without its authority code.
    async fn find_places_by_record_id(&self, id: &str) -> StoreResult<Vec<PlaceId>>;

    /// Returns places whose name or address contains every word of `text`. May scan all places.
    async fn find_places_by_words(&self, text: &str, limit: usize) -> StoreResult<Vec<StoredPlace>>;
}
