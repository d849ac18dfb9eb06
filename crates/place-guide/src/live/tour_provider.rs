use std::collections::HashMap;

use async_trait::async_trait;
use place_ports::UpstreamError;

/// The fields of one TourAPI item. Blank fields are omitted.
pub type TourItem = HashMap<String, String>;

/// Calls TourAPI. Both methods return `Ok(None)` only if the call succeeds and has no item.
#[async_trait]
pub trait TourProvider: Send + Sync {
    /// Fetches the fields of `content_id` that all content types have.
    async fn fetch_common(&self, content_id: &str) -> Result<Option<TourItem>, UpstreamError>;

    /// Fetches the fields of `content_id` that are specific to `content_type`.
    async fn fetch_intro(&self, content_id: &str, content_type: u32) -> Result<Option<TourItem>, UpstreamError>;
}
