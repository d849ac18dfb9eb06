use async_trait::async_trait;
use chrono::NaiveDateTime;
use place_domain::{PlaceId, Source};

use crate::UpstreamError;

/// A source's description of a place's pet policy.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub source: Source,
    pub title: Option<String>,
    pub body: Option<String>,
    /// In Korea Standard Time, like `fetched_at`.
    pub source_modified_at: Option<NaiveDateTime>,
    pub fetched_at: Option<NaiveDateTime>,
}

/// The service that archives the sources' descriptions of places.
#[async_trait]
pub trait DocumentProvider: Send + Sync {
    /// Fetches the documents stored under any of `ids`. `headers` are the caller's identity headers.
    async fn fetch_documents(
        &self,
        ids: &[PlaceId],
        headers: &[(String, String)],
    ) -> Result<Vec<Document>, UpstreamError>;
}
