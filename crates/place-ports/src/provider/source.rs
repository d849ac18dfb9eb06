use async_trait::async_trait;
use place_domain::rows::SourceRow;
use place_domain::{Record, Source};

/// Every page but the last has this many rows.
pub const ROWS_PER_PAGE: u64 = 1000;

#[derive(Debug)]
pub struct SourcePage {
    /// The number of rows across all pages.
    pub total_row_count: u64,
    pub rows: Vec<SourceRow<Record>>,
    /// For a source with details, each row in the form that [`SourceProvider::fetch_details`] accepts.
    pub items: Vec<String>,
}

#[derive(Debug)]
pub struct RowDetails {
    pub row: SourceRow<Record>,
    /// False if a response that every item should have was empty. `row` then lacks the fields of that response.
    pub is_complete: bool,
}

/// A failed call to a source's API. The message contains no API key.
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// The call may succeed on a retry.
    #[error("{0}")]
    Transient(String),
    #[error("the daily quota is spent")]
    QuotaExceeded,
    /// Every further call would fail too, for example because the API key is rejected.
    #[error("{0}")]
    Permanent(String),
}

#[derive(Clone, Debug)]
pub struct SourceApiConfig {
    pub source: Source,
    /// The maximum number of calls per operation and day, if there is one.
    pub daily_call_limit: Option<u32>,
    pub max_concurrent_calls: usize,
    /// Whether a page's rows are partial, and must each be completed with [`SourceProvider::fetch_details`].
    pub has_details: bool,
    /// Returns whether the API would list the record with the given id, if that record still existed.
    pub covers_id: fn(&str) -> bool,
}

/// The paged API of one source. The caller enforces the limits in [`SourceApiConfig`].
#[async_trait]
pub trait SourceProvider: Send + Sync {
    /// Returns the properties of the API. Makes no network call.
    fn get_config(&self) -> SourceApiConfig;

    /// Fetches the page at the zero-based `page_index`.
    async fn fetch_page(&self, page_index: u64) -> Result<SourcePage, ApiError>;

    /// Fetches the whole row of `item`, an element of [`SourcePage::items`]. Fails with [`ApiError::Permanent`] if the
    /// source has no details.
    async fn fetch_details(&self, _item: &str) -> Result<RowDetails, ApiError> {
        Err(ApiError::Permanent("the source has no details".to_owned()))
    }
}
