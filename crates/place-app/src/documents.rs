//! The sources' documents on a place's pet policy.

use itertools::Itertools;
use place_domain::{PlaceId, convert_utc_to_kst};
use place_ports::{Document, DocumentProvider, RegistryRepository, StoreError, UpstreamError};

use crate::inspect::{LinkedRecord, get_place_details};

#[derive(Debug, thiserror::Error)]
pub enum DocumentsError {
    #[error("no place has the requested id")]
    PlaceNotFound,
    /// Callers must report this error, and not return an empty list.
    #[error("the document archive request failed: {0}")]
    Unavailable(#[from] UpstreamError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Returns the documents of the place `id` from `archive`, or from the stored records if `archive` is `None`.
pub async fn list_documents(
    store: &dyn RegistryRepository,
    archive: Option<&dyn DocumentProvider>,
    id: PlaceId,
    headers: &[(String, String)],
) -> Result<Vec<Document>, DocumentsError> {
    let place_details = get_place_details(store, id).await?.ok_or(DocumentsError::PlaceNotFound)?;
    if let Some(archive) = archive {
        // The archive indexes a document by the last place id that it received, which may now be retired.
        let documents = archive.fetch_documents(&place_details.list_ids(), headers).await?;
        let get_content_key =
            |document: &Document| (document.source.clone(), document.title.clone(), document.body.clone());
        return Ok(documents.into_iter().unique_by(get_content_key).collect());
    }
    let is_document = |LinkedRecord { record, .. }: &LinkedRecord| {
        !record.key.source.is_licence_register() && !record.withdrawn && record.get_details().is_legacy.is_none()
    };
    let document = |LinkedRecord { record, received_at, .. }| Document {
        body: record.get_details().pet_admission.clone(),
        source_modified_at: record.get_source_timestamp(),
        fetched_at: Some(convert_utc_to_kst(received_at)),
        source: record.key.source,
        title: Some(record.name),
    };
    Ok(place_details.records.into_iter().filter(is_document).map(document).collect())
}
