//! Finds places by id, name or address for curators.

use itertools::Itertools;
use place_domain::{PlaceId, name_key};
use place_ports::{CurationRepository, PlaceFilter, PlaceRepository, PlaceSearchRepository, StoreResult, StoredPlace};

/// Returns up to `limit` places of any status that match `text`: a live or retired place id, a record's id at its
/// source, or part of a name or an address. An empty `text` matches every place.
pub async fn find_places(
    places: &dyn PlaceRepository,
    search: &dyn PlaceSearchRepository,
    curation: &dyn CurationRepository,
    text: &str,
    limit: usize,
) -> StoreResult<Vec<StoredPlace>> {
    let mut ids = curation.find_places_by_record_id(text).await?;
    ids.extend(text.parse().map(PlaceId));
    let mut found: Vec<StoredPlace> =
        places.find_places(&ids).await?.into_iter().map(|found| found.canonical_place).collect();

    let filter = PlaceFilter { name: Some(text.to_owned()).filter(|text| !text.is_empty()), ..PlaceFilter::default() };
    let name_matches = search.search_places(&filter, None, limit).await?.into_iter().map(|(_, stored)| stored);
    found.extend(name_matches.sorted_by_key(|stored| name_key(&stored.place.name).len()));

    // Addresses are not indexed, so they are scanned only if nothing else matched or `text` looks like an address.
    let may_be_address = text.ends_with(['로', '길', '동', '리', '읍', '면', '구', '군', '시']) || text.contains(' ');
    if found.is_empty() || (may_be_address && found.len() < limit) {
        found.extend(curation.find_places_by_words(text, limit).await?);
    }
    Ok(found.into_iter().unique_by(|stored| stored.id).take(limit).collect())
}
