//! The daily quota of TourAPI lookups, which all instances share.

use std::sync::Arc;

use async_trait::async_trait;
use place_domain::convert_utc_to_kst;
use place_ports::{ClockProvider, StoreError, UpstreamError};

use super::{TourItem, TourProvider, TourRepository};

/// Keeps `api` within its quota. The second half of a day's quota is reserved for the content ids of the registry's
/// records, so that callers who enumerate ids cannot exhaust it.
pub struct QuotaLimitedTourProvider {
    pub api: Arc<dyn TourProvider>,
    pub store: Arc<dyn TourRepository>,
    pub clock: Arc<dyn ClockProvider>,
    /// The quota of each operation per day, which starts at midnight Korea Standard Time.
    pub daily_call_limit: u32,
}

#[async_trait]
impl TourProvider for QuotaLimitedTourProvider {
    async fn fetch_common(&self, content_id: &str) -> Result<Option<TourItem>, UpstreamError> {
        let to_upstream_error = |error: StoreError| UpstreamError(error.to_string());
        let day = convert_utc_to_kst(self.clock.get_time()).date();
        let is_registered = self.store.find_place_id(content_id).await.map_err(to_upstream_error)?.is_some();
        let limit = if is_registered { self.daily_call_limit } else { self.daily_call_limit / 2 };
        if !self.store.reserve_lookup(day, limit).await.map_err(to_upstream_error)? {
            return Err(UpstreamError(format!(
                "today's lookups have reached {limit}, this id's share of tour.daily_calls"
            )));
        }
        let outcome = self.api.fetch_common(content_id).await;
        // A failed lookup is retried every minute, so a short outage would otherwise exhaust the reserved half.
        if outcome.is_err() && is_registered {
            self.store.release_lookup(day).await.map_err(to_upstream_error)?;
        }
        outcome
    }

    /// Fetches without counting: this operation has its own quota, and is called at most once per `fetch_common`.
    async fn fetch_intro(&self, content_id: &str, content_type: u32) -> Result<Option<TourItem>, UpstreamError> {
        self.api.fetch_intro(content_id, content_type).await
    }
}
