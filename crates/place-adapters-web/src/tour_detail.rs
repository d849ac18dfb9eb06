//! Fetches TourAPI's details of one item during a user's request, with short timeouts.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use backon::{BackoffBuilder, ExponentialBuilder};
use place_guide::live::{TourItem, TourProvider};
use place_ports::UpstreamError;

use crate::data_portal::{DataPortal, get_text};

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(6);
const TOTAL_TIMEOUT: Duration = Duration::from_secs(8);
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(400)).with_max_times(2).with_jitter();

/// Holds `None` if `tour.key` is not set, in which case every lookup fails.
pub struct TourDetail(pub Option<DataPortal>);

impl TourDetail {
    async fn fetch_item(
        &self,
        operation: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Option<TourItem>, UpstreamError> {
        let portal = self.0.as_ref().ok_or_else(|| UpstreamError("tour.key is not set".to_owned()))?;
        let (deadline, mut retry_delays) = (Instant::now() + TOTAL_TIMEOUT, BACKOFF.build());
        let page = loop {
            let timeout = deadline.saturating_duration_since(Instant::now()).min(ATTEMPT_TIMEOUT);
            match (portal.call_operation(operation, parameters, timeout).await, retry_delays.next()) {
                (Ok(page), _) => break page,
                (Err(failure), Some(delay)) if failure.is_throttled && Instant::now() + delay < deadline => {
                    tokio::time::sleep(delay).await;
                }
                (Err(failure), _) => return Err(UpstreamError(failure.error.to_string())),
            }
        };
        let fields = page.items.first().and_then(|item| item.as_object());
        if fields.is_none() && page.total_count > 0 {
            return Err(UpstreamError(format!("data.go.kr returned totalCount {} but no item", page.total_count)));
        }
        Ok(fields
            .map(|fields| fields.iter().filter_map(|(key, value)| Some((key.clone(), get_text(value)?))).collect()))
    }
}

#[async_trait]
impl TourProvider for TourDetail {
    async fn fetch_common(&self, content_id: &str) -> Result<Option<TourItem>, UpstreamError> {
        self.fetch_item("KorService2/detailCommon2", &[("contentId", content_id)]).await
    }

    async fn fetch_intro(&self, content_id: &str, content_type: u32) -> Result<Option<TourItem>, UpstreamError> {
        self.fetch_item(
            "KorService2/detailIntro2",
            &[("contentId", content_id), ("contentTypeId", &content_type.to_string())],
        )
        .await
    }
}
