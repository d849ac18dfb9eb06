//! Reads places, from the replica if the reader tolerates replication lag.

use std::sync::Arc;

use place_domain::PlaceId;
use place_ports::{PlaceFilter, PlaceRepository, PlaceSearchRepository, SearchCursor, StoreResult, StoredPlace};

/// The repositories of the read replica.
pub struct Replica {
    pub places: Arc<dyn PlaceRepository>,
    pub search: Arc<dyn PlaceSearchRepository>,
}

/// The kind of caller, which determines the reads that may be stale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reader {
    /// Lookups and searches use the replica.
    Anonymous,
    /// Only searches use the replica.
    User,
    /// No read uses the replica, so that curators see their own changes.
    Curator,
}

/// The lookup and search of places for one `reader`. `places` and `search` read the primary.
pub struct PlaceQueries<'a> {
    pub places: &'a dyn PlaceRepository,
    pub search: &'a dyn PlaceSearchRepository,
    pub replica: Option<&'a Replica>,
    pub reader: Reader,
}

#[derive(Debug)]
pub struct SearchPage {
    pub results: Vec<(SearchCursor, StoredPlace)>,
    /// The cursor after which the next page starts. `None` on the last page.
    pub next: Option<SearchCursor>,
}

impl PlaceQueries<'_> {
    /// Returns the live place that `id` resolves to. An id that has not replicated yet is read from the primary.
    pub async fn find_place(&self, id: PlaceId) -> StoreResult<Option<StoredPlace>> {
        let replica = self.replica.filter(|_| self.reader == Reader::Anonymous);
        let replica_read = replica.map(|replica| replica.places.find_place(id));
        let lookup = read_with_fallback(replica_read, self.places.find_place(id), Option::is_some).await?;
        Ok(lookup.map(|lookup| lookup.canonical_place))
    }

    /// Returns up to `page_size` places that match `filter`, starting after the cursor `after`.
    pub async fn search_places(
        &self,
        filter: &PlaceFilter,
        after: Option<SearchCursor>,
        page_size: usize,
    ) -> StoreResult<SearchPage> {
        let (replica, limit) = (self.replica.filter(|_| self.reader != Reader::Curator), page_size + 1);
        let replica_read = replica.map(|replica| replica.search.search_places(filter, after, limit));
        let primary_read = self.search.search_places(filter, after, limit);
        let mut results = read_with_fallback(replica_read, primary_read, |_| true).await?;
        let has_next_page = results.len() > page_size;
        results.truncate(page_size);
        let next = results.last().filter(|_| has_next_page).map(|(cursor, _)| *cursor);
        Ok(SearchPage { results, next })
    }
}

/// Returns the value of `replica_read` if it succeeds and `is_usable` accepts it. Otherwise runs `primary_read`.
async fn read_with_fallback<T>(
    replica_read: Option<impl Future<Output = StoreResult<T>>>,
    primary_read: impl Future<Output = StoreResult<T>>,
    is_usable: impl FnOnce(&T) -> bool,
) -> StoreResult<T> {
    if let Some(replica_read) = replica_read
        && let Ok(value) = replica_read.await
        && is_usable(&value)
    {
        return Ok(value);
    }
    primary_read.await
}
