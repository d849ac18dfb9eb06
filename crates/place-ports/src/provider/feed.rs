//! The feeds of another server, as the collector reads them.

use std::time::Duration;

pub struct RemoteFeedPage {
    /// The entries as JSON Lines.
    pub lines: Vec<u8>,
    pub entry_count: u64,
    pub caught_up: bool,
    /// Empty on the last page.
    pub next_urls: Vec<String>,
    /// To send with the next request to either feed. `None` if the server issues no checkpoints.
    pub checkpoint: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum FeedReadError {
    #[error("the feed no longer has this position")]
    Gone,
    #[error("{0}")]
    Failed(String),
}

/// A blocking client of the static and the dynamic feed.
pub trait FeedProvider {
    /// Fetches the page from any of `urls`. A host without new entries may delay its response by up to `wait`.
    /// `checkpoint` replaces the query parameter of that name in `urls`.
    fn fetch_page(
        &mut self,
        urls: &[String],
        checkpoint: Option<&str>,
        wait: Duration,
    ) -> Result<RemoteFeedPage, FeedReadError>;
}
