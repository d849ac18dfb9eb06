use std::time::Duration;

use async_trait::async_trait;
use place_domain::Position;

use crate::UpstreamError;

/// A service that converts addresses to positions.
#[async_trait]
pub trait GeocodingProvider: Send + Sync {
    /// Returns the position of `address`, or `Ok(None)` only if the service reports that no such building or lot
    /// exists.
    async fn geocode_address(&self, address: &str, timeout: Duration) -> Result<Option<Position>, UpstreamError>;
}
