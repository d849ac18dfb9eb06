use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use place_ports::{ClockProvider, UpstreamError};
use tokio::sync::Semaphore;

use super::text::sanitize_for_log;
use super::{Poi, TourProvider};

const FOUND_TTL: TimeDelta = TimeDelta::hours(6);
const NOT_FOUND_TTL: TimeDelta = TimeDelta::minutes(10);
const FAILURE_TTL: TimeDelta = TimeDelta::minutes(1);
const DETAIL_CAPACITY: u64 = 2000;
const LOOKUP_CAPACITY: u64 = 1000;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(8);
/// These two limits keep an unresponsive TourAPI from exhausting the threads and request slots of other routes.
const MAX_CONCURRENT_LOOKUPS: usize = 64;
const MAX_CONCURRENT_WAITERS: usize = 512;

#[derive(Clone, Debug)]
pub enum DetailResult {
    Found { poi: Arc<Poi>, is_stale: bool },
    NotFound,
    Failed,
}

struct CacheEntry {
    result: DetailResult,
    /// Checked on read, because an expired entry is retained and served as a stale result during an outage.
    expires_at: DateTime<Utc>,
    /// Set once the lookup that replaces this entry has started.
    is_refreshing: AtomicBool,
}

struct CacheEntries {
    /// The latest results of every kind. Concurrent lookups of one id are coalesced here.
    lookups: Cache<String, Arc<CacheEntry>>,
    /// Only the `Found` results, so that nonexistent ids cannot evict the details kept for an outage.
    details: Cache<String, Arc<CacheEntry>>,
}

enum FetchOutcome {
    Complete(Poi),
    WithoutIntro(Poi, UpstreamError),
    NotFound,
}

pub struct DetailCache {
    api: Arc<dyn TourProvider>,
    clock: Arc<dyn ClockProvider>,
    /// Replaced by `clear`, so that a lookup that started earlier stores its result in the discarded entries.
    entries: RwLock<Arc<CacheEntries>>,
    lookup_permits: Semaphore,
    waiter_permits: Semaphore,
}

impl DetailResult {
    fn to_stale(&self) -> Self {
        match self {
            Self::Found { poi, .. } => Self::Found { poi: poi.clone(), is_stale: true },
            other => other.clone(),
        }
    }

    /// Returns the result for a failed lookup: the `cached` detail marked as stale, or else `Failed`.
    fn build_fallback(cached: Option<&CacheEntry>) -> Self {
        match cached.map(|cached| &cached.result) {
            Some(found @ Self::Found { .. }) => found.to_stale(),
            _ => Self::Failed,
        }
    }
}

impl Default for CacheEntries {
    fn default() -> Self {
        // The default policy can refuse a new entry, and the next request for its id would use quota again.
        let build_cache = |capacity: u64| -> Cache<String, Arc<CacheEntry>> {
            Cache::builder().max_capacity(capacity).eviction_policy(EvictionPolicy::lru()).build()
        };
        Self { lookups: build_cache(LOOKUP_CAPACITY), details: build_cache(DETAIL_CAPACITY) }
    }
}

impl CacheEntries {
    async fn find_entry(&self, id: &str) -> Option<Arc<CacheEntry>> {
        match self.details.get(id).await {
            Some(entry) => Some(entry),
            None => self.lookups.get(id).await,
        }
    }
}

impl DetailCache {
    pub fn new(api: Arc<dyn TourProvider>, clock: Arc<dyn ClockProvider>) -> Arc<Self> {
        let [lookup_permits, waiter_permits] = [MAX_CONCURRENT_LOOKUPS, MAX_CONCURRENT_WAITERS].map(Semaphore::new);
        Arc::new(Self { api, clock, entries: RwLock::default(), lookup_permits, waiter_permits })
    }

    pub async fn get_detail(self: &Arc<Self>, id: &str) -> DetailResult {
        let entries = self.get_entries();
        let cached = entries.find_entry(id).await;
        match &cached {
            Some(cached) if !self.is_expired(cached) => return cached.result.clone(),
            Some(cached) if cached.is_refreshing.load(Ordering::Relaxed) => return cached.result.to_stale(),
            _ => {}
        }
        let fallback = DetailResult::build_fallback(cached.as_deref());
        let Ok(_permit) = self.waiter_permits.try_acquire() else { return fallback };
        // A separate task, so that the lookup continues if the caller disconnects or times out.
        let lookup = tokio::spawn(Arc::clone(self).await_shared_lookup(entries, id.to_owned()));
        tokio::time::timeout(LOOKUP_TIMEOUT, lookup).await.ok().and_then(Result::ok).unwrap_or(fallback)
    }

    pub fn clear(&self) {
        *self.entries.write().unwrap_or_else(PoisonError::into_inner) = Arc::default();
    }

    fn get_entries(&self) -> Arc<CacheEntries> {
        self.entries.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn is_expired(&self, entry: &CacheEntry) -> bool {
        entry.expires_at <= self.clock.get_time()
    }

    /// Returns the result of the running lookup of `id`, and starts one if there is none.
    async fn await_shared_lookup(self: Arc<Self>, entries: Arc<CacheEntries>, id: String) -> DetailResult {
        let refresh = self.refresh_entry(&entries, &id);
        let entry = entries.lookups.entry(id.clone()).or_insert_with_if(refresh, |entry| self.is_expired(entry)).await;
        entry.value().result.clone()
    }

    /// Fetches `id`, updates `entries.details`, and returns the entry for `entries.lookups`.
    async fn refresh_entry(&self, entries: &CacheEntries, id: &str) -> Arc<CacheEntry> {
        let previous = entries.find_entry(id).await;
        if let Some(previous) = &previous {
            previous.is_refreshing.store(true, Ordering::Relaxed);
        }
        let fetched = self.fetch_detail(id).await;
        if let Err(error) | Ok(FetchOutcome::WithoutIntro(_, error)) = &fetched {
            tracing::warn!(id, cause = sanitize_for_log(&error.0), "a live detail could not be fetched");
        }
        let entry = Arc::new(self.build_entry(fetched, previous.as_deref()));
        if matches!(entry.result, DetailResult::Found { .. }) {
            entries.details.insert(id.to_owned(), entry.clone()).await;
        } else {
            entries.details.invalidate(id).await;
        }
        entry
    }

    async fn fetch_detail(&self, id: &str) -> Result<FetchOutcome, UpstreamError> {
        let permit_result = tokio::time::timeout(LOOKUP_TIMEOUT, self.lookup_permits.acquire()).await;
        let _permit =
            permit_result.map_err(|_| UpstreamError("timed out waiting for a TourAPI lookup permit".to_owned()))?;
        let Some(common) = self.api.fetch_common(id).await? else { return Ok(FetchOutcome::NotFound) };
        let mut poi = Poi::from_item(id, &common, self.clock.get_time());
        let Some(content_type) = poi.content_type_id else { return Ok(FetchOutcome::Complete(poi)) };
        match self.api.fetch_intro(id, content_type).await {
            Ok(intro) => {
                intro.inspect(|intro| poi.add_block(intro));
                Ok(FetchOutcome::Complete(poi))
            }
            Err(error) => Ok(FetchOutcome::WithoutIntro(poi, error)),
        }
    }

    fn build_entry(&self, fetched: Result<FetchOutcome, UpstreamError>, previous: Option<&CacheEntry>) -> CacheEntry {
        let fresh = |poi| DetailResult::Found { poi: Arc::new(poi), is_stale: false };
        let fallback = DetailResult::build_fallback(previous);
        let has_cached_block = matches!(&fallback, DetailResult::Found { poi, .. } if poi.has_block());
        let (result, lifetime) = match fetched {
            Ok(FetchOutcome::Complete(poi)) => (fresh(poi), FOUND_TTL),
            Ok(FetchOutcome::NotFound) => (DetailResult::NotFound, NOT_FOUND_TTL),
            Ok(FetchOutcome::WithoutIntro(poi, _)) if !has_cached_block => (fresh(poi), FAILURE_TTL),
            Ok(FetchOutcome::WithoutIntro(..)) | Err(_) => (fallback, FAILURE_TTL),
        };
        CacheEntry { result, expires_at: self.clock.get_time() + lifetime, is_refreshing: AtomicBool::new(false) }
    }
}
