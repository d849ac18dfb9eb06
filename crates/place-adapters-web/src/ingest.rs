//! The ingest service, which keeps the sources' raw documents.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::NaiveDateTime;
use futures_util::{StreamExt, TryStreamExt, stream};
use place_domain::{PlaceId, Source};
use place_ports::{Document, DocumentProvider, UpstreamError};
use serde::Deserialize;
use ureq::http::Request;

use crate::Eureka;
use crate::client::HttpClient;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_CONCURRENT_REQUESTS: usize = 4;

pub enum IngestAddress {
    Fixed(String),
    InEureka(Arc<Eureka>),
}

pub struct Ingest {
    client: HttpClient,
    address: IngestAddress,
}

#[derive(Deserialize)]
struct Envelope {
    data: Documents,
}

#[derive(Deserialize)]
struct Documents {
    documents: Vec<RawDocument>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawDocument {
    source: Option<String>,
    title: Option<String>,
    body: Option<String>,
    source_modified_at: Option<NaiveDateTime>,
    fetched_at: Option<NaiveDateTime>,
}

impl Ingest {
    pub fn new(address: IngestAddress) -> Self {
        Self { client: HttpClient::new("ingest", Duration::from_secs(2)), address }
    }

    async fn fetch_raw_documents(
        &self,
        base_url: &str,
        id: PlaceId,
        headers: &[(String, String)],
    ) -> Result<Vec<RawDocument>, UpstreamError> {
        let request = Request::get(format!("{}/internal/raw/{id}/documents", base_url.trim_end_matches('/')));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        Ok(self.client.parse_json::<Envelope>(&self.client.send_without_body(request, TIMEOUT).await?)?.data.documents)
    }
}

#[async_trait]
impl DocumentProvider for Ingest {
    async fn fetch_documents(
        &self,
        ids: &[PlaceId],
        headers: &[(String, String)],
    ) -> Result<Vec<Document>, UpstreamError> {
        let base_url = match &self.address {
            IngestAddress::Fixed(url) => url.clone(),
            IngestAddress::InEureka(eureka) => eureka.find_instance_url("INGEST-SERVICE").await?,
        };
        let requests: Vec<_> = ids.iter().map(|id| self.fetch_raw_documents(&base_url, *id, headers)).collect();
        let documents: Vec<RawDocument> = stream::iter(requests).buffered(MAX_CONCURRENT_REQUESTS).try_concat().await?;
        let convert_document = |RawDocument { source, title, body, source_modified_at, fetched_at }| {
            let source = source?.parse().ok().filter(Source::is_built_in)?;
            Some(Document { source, title, body, source_modified_at, fetched_at })
        };
        Ok(documents.into_iter().filter_map(convert_document).collect())
    }
}
