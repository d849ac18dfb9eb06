//! Stores a batch of records in one transaction.

use itertools::Itertools;
use place_domain::versioning::{RecordFields, VersionedRecord};
use place_domain::{Entry, PlaceId, Record, RecordKey};
use place_ports::{ImportReport, LoadSummary, RegistryRepository, StoreResult, TransactionMode};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::geocode::GeocodingService;
use crate::import::duplicates::merge_versions;
use crate::import::editions::NewerEditions;
use crate::import::summary::add_record_counts;
use crate::unit_of_work::ComponentCache;
use crate::unit_of_work::{CommitOutcome, UnitOfWork};

#[derive(Debug, Default)]
pub(crate) struct IngestResult {
    pub new_count: usize,
    pub changed_count: usize,
    /// Keys of the incoming records that differ from the stored versions but are ignored because they are older.
    pub outdated_keys: Vec<RecordKey>,
    pub outcome: CommitOutcome,
    /// The place id that each already stored record had before this batch.
    previous_place_ids: Vec<(RecordKey, Option<PlaceId>)>,
}

/// Merges `incoming_records` with their stored versions and commits. Their keys must be distinct.
pub(crate) async fn ingest_batch(
    mut unit_of_work: UnitOfWork,
    incoming_records: Vec<Entry>,
    newer_editions: &NewerEditions,
    component_cache: ComponentCache,
) -> StoreResult<IngestResult> {
    let stored =
        unit_of_work.transaction.find_records(&incoming_records.iter().map(Entry::get_key).collect::<Vec<_>>()).await?;
    let new_count = incoming_records.len() - stored.len();
    let previous_place_ids = stored.iter().map(|stored| (stored.record.key.clone(), stored.assignment.place)).collect();
    let mut by_key: FxHashMap<_, _> = stored.into_iter().map(|stored| (stored.record.key.clone(), stored)).collect();
    let (mut component_ids, mut outdated_keys) = (Vec::new(), Vec::new());
    let merge_with_stored = |incoming_record: Entry| {
        let Some(stored) = by_key.remove(incoming_record.get_key()) else {
            let is_newest = newer_editions.0.is_empty();
            return Some(if is_newest {
                incoming_record
            } else {
                newer_editions.merge_incoming_record(incoming_record.into(), None).into()
            });
        };
        let (component_id, stored, incoming_record) =
            (stored.assignment.component_id, stored.into_versioned(), VersionedRecord::from(incoming_record));
        let is_consistent =
            incoming_record.agrees_with(&stored.record) && incoming_record.record.withdrawn == stored.record.withdrawn;
        let merged = newer_editions.merge_incoming_record(incoming_record, Some(&stored));
        if merged.record == stored.record {
            outdated_keys.extend((!is_consistent).then_some(merged.record.key));
            return None;
        }
        component_ids.push(component_id);
        Some(Entry::from(merged))
    };
    let modified_records: Vec<Entry> = incoming_records.into_iter().filter_map(merge_with_stored).collect();
    let changed_count = component_ids.len();
    let keys = modified_records.iter().flat_map(Entry::compute_blocking_keys).collect();
    unit_of_work.load_components_by_keys(modified_records, component_ids, keys, component_cache).await?;
    Ok(IngestResult {
        new_count,
        changed_count,
        outdated_keys,
        outcome: unit_of_work.commit_changes().await?,
        previous_place_ids,
    })
}

/// The outcome of one item of a bulk request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ItemOutcome {
    Created(PlaceId),
    /// The record belongs to a place that it did not create, whether or not anything changed.
    Merged(PlaceId),
    /// Stored, but has no place until it gets a position.
    Unlocated,
    /// Like `Unlocated`, but the geocoder was unavailable, over quota or timed out. Geocoding is retried later.
    GeocoderUnavailable,
    /// Stored, but has no place because the business is closed.
    Closed,
    /// An earlier item of the request has the same key, and the two were merged into one record.
    Duplicate,
}

#[derive(Debug)]
pub struct BulkResult {
    /// One outcome per item, in request order.
    pub item_outcomes: Vec<ItemOutcome>,
    pub new_pending_count: usize,
    /// The items that changed nothing because the stored record is newer.
    pub outdated_keys: Vec<RecordKey>,
}

/// Ingests the `records` of one bulk request, each with the fields that it replaces, and geocodes those that have no
/// position.
pub async fn ingest_request(
    store: &dyn RegistryRepository,
    geocoding: Option<&GeocodingService>,
    records: Vec<(Record, RecordFields)>,
) -> StoreResult<BulkResult> {
    let request_items: Vec<(RecordKey, bool)> =
        records.iter().map(|(record, _)| (record.key.clone(), record.is_closed())).collect();
    let keys_without_position: Vec<RecordKey> = records
        .iter()
        .filter(|(record, _)| record.position.is_none())
        .map(|(record, _)| record.key.clone())
        .unique()
        .collect();
    // Each item is a separate edition, so the result does not depend on the request size. An item without a timestamp
    // may be a stale resend, so it does not prove that its source still lists the record.
    let build_version = |(record, fields): (Record, RecordFields)| {
        let edition = record.get_source_timestamp();
        VersionedRecord::new(record, if edition.is_some() { fields } else { fields - RecordFields::LISTING }, edition)
    };
    let versions = records.into_iter().map(build_version).sorted_by(|a, b| a.record.key.cmp(&b.record.key));
    let incoming_records = versions
        .chunk_by(|version| version.record.key.clone())
        .into_iter()
        .filter_map(|(_, duplicates)| merge_versions(duplicates).map(Entry::from))
        .collect();
    let unit_of_work = UnitOfWork::begin_transaction(store, TransactionMode::ReadWrite).await?;
    let IngestResult { new_count, changed_count, outdated_keys, outcome, previous_place_ids } =
        ingest_batch(unit_of_work, incoming_records, &NewerEditions::default(), ComponentCache::default()).await?;
    if new_count + changed_count > 0 {
        let [read_count, new_count, changed_count] =
            [request_items.len(), new_count, changed_count].map(|count| count as u64);
        let mut summary = LoadSummary { read: read_count, ..LoadSummary::default() };
        add_record_counts(&mut summary, read_count, new_count, changed_count);
        let sources: Vec<_> = request_items.iter().map(|(key, _)| key.source.clone()).sorted().dedup().collect();
        store.save_import_report(&sources, &ImportReport { summary, rejections: Vec::new() }).await?;
    }
    let mut places: FxHashMap<_, _> = previous_place_ids.into_iter().chain(outcome.assignments).collect();
    let (mut created_ids, mut new_pending_count) =
        (FxHashSet::from_iter(outcome.created_ids), outcome.new_pending_count);
    let mut postponed_keys = FxHashSet::default();
    let unlocated: Vec<&RecordKey> = keys_without_position.iter().collect();
    if let Some(geocoding) = geocoding.filter(|_| !unlocated.is_empty()) {
        let geocoding_result = geocoding.geocode_request_records(store, &unlocated).await?;
        places.extend(geocoding_result.outcome.assignments);
        created_ids.extend(geocoding_result.outcome.created_ids);
        new_pending_count += geocoding_result.outcome.new_pending_count;
        postponed_keys.extend(geocoding_result.postponed_keys);
    }
    let get_item_outcome = |(key, is_closed): &(RecordKey, bool)| match places.remove(key) {
        None => ItemOutcome::Duplicate,
        Some(Some(id)) if created_ids.remove(&id) => ItemOutcome::Created(id),
        Some(Some(id)) => ItemOutcome::Merged(id),
        Some(None) if *is_closed => ItemOutcome::Closed,
        Some(None) if postponed_keys.contains(key) => ItemOutcome::GeocoderUnavailable,
        Some(None) => ItemOutcome::Unlocated,
    };
    Ok(BulkResult {
        item_outcomes: request_items.iter().map(get_item_outcome).collect(),
        new_pending_count,
        outdated_keys,
    })
}
