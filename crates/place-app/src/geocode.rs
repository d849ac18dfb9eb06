//! Geocodes the addresses of records that have no other position.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use place_domain::{Entry, Position, PositionOrigin, Record, RecordKey};
use place_ports::{GeocodingProvider, RegistryRepository, StoreResult, StoredRecord, TransactionMode};
use rustc_hash::FxHashMap;

use crate::unit_of_work::{CommitOutcome, UnitOfWork};
use crate::update::update_records;

const MAX_CONCURRENT_CALLS: usize = 4;
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
const BATCH_SIZE: usize = 200;
const PURGE_PAGE_SIZE: usize = 5000;

pub struct GeocodingService {
    pub geocoder: Arc<dyn GeocodingProvider>,
    /// Total time that one bulk request may spend on geocoding.
    pub request_timeout: Duration,
}

#[derive(Debug, Default)]
pub struct GeocodingResult {
    pub outcome: CommitOutcome,
    pub found_count: usize,
    pub not_found_count: usize,
    /// Records for which the geocoder failed or timed out. They stay queued.
    pub postponed_keys: Vec<RecordKey>,
}

impl GeocodingService {
    pub(crate) async fn geocode_request_records(
        &self,
        store: &dyn RegistryRepository,
        keys: &[&RecordKey],
    ) -> StoreResult<GeocodingResult> {
        let stored = store.find_records_to_geocode(Some(keys), keys.len()).await?;
        self.geocode_records(store, stored.into_iter().map(|stored| stored.record).collect(), self.request_timeout)
            .await
    }

    /// Geocodes up to `BATCH_SIZE` queued records within `timeout`.
    pub async fn geocode_queued_records(
        &self,
        store: &dyn RegistryRepository,
        timeout: Duration,
    ) -> StoreResult<GeocodingResult> {
        let stored = store.find_records_to_geocode(None, BATCH_SIZE).await?;
        let mut records: Vec<Record> = stored.into_iter().map(|stored| stored.record).collect();
        // A batch stops at its first error, so shuffle to keep an address that always fails from blocking the rest.
        fastrand::shuffle(&mut records);
        self.geocode_records(store, records, timeout).await
    }

    async fn geocode_records(
        &self,
        store: &dyn RegistryRepository,
        records: Vec<Record>,
        timeout: Duration,
    ) -> StoreResult<GeocodingResult> {
        let deadline = Instant::now() + timeout;
        let calls: Vec<_> =
            records.iter().map(|record| async move { (record, self.geocode_record(record, deadline).await) }).collect();
        let mut responses = stream::iter(calls).buffer_unordered(MAX_CONCURRENT_CALLS);
        let (mut positions, mut not_found_keys) = (FxHashMap::default(), Vec::new());
        while let Some((record, response)) = responses.next().await {
            match response {
                Ok(Some(position)) => drop(positions.insert(&record.key, (record, position))),
                Ok(None) => not_found_keys.push(&record.key),
                Err(error) => {
                    tracing::warn!(cause = %error, "geocoder call failed; remaining records stay queued");
                    break;
                }
            }
        }
        store.save_geocoder_misses(&not_found_keys).await?;
        let is_postponed = |key: &&RecordKey| !positions.contains_key(key) && !not_found_keys.contains(key);
        let postponed_keys = records.iter().map(|record| &record.key).filter(is_postponed).cloned().collect();
        let mut result = GeocodingResult {
            found_count: positions.len(),
            not_found_count: not_found_keys.len(),
            postponed_keys,
            ..GeocodingResult::default()
        };
        if !positions.is_empty() {
            let set_position = |mut stored: StoredRecord| {
                // The source may have changed the record during the geocoder call.
                let (_, position) = positions
                    .get(&stored.record.key)
                    .filter(|(requested_record, _)| **requested_record == stored.record)?;
                stored.record.edit_details(|details| details.geocoded = Some(*position));
                Some(stored.into_versioned())
            };
            let keys: Vec<&RecordKey> = positions.keys().copied().collect();
            let (_, unit_of_work) = update_records(
                UnitOfWork::begin_transaction(store, TransactionMode::ReadWrite).await?,
                &keys,
                set_position,
            )
            .await?;
            result.outcome = unit_of_work.commit_changes().await?;
        }
        Ok(result)
    }

    async fn geocode_record(
        &self,
        record: &Record,
        deadline: Instant,
    ) -> Result<Option<Position>, place_ports::UpstreamError> {
        for address in [&record.address_road, &record.address_jibun].into_iter().flatten() {
            let timeout = deadline.saturating_duration_since(Instant::now()).min(CALL_TIMEOUT);
            if timeout.is_zero() {
                return Err(place_ports::UpstreamError("the geocoding deadline has passed".to_owned()));
            }
            // Floors, units and building names reduce the geocoder's match rate.
            let street = address.split([',', '(']).next().unwrap_or(address).trim();
            if let Some(position) = self.geocoder.geocode_address(street, timeout).await? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}

/// Deletes every geocoded position, and returns the number of records changed. A place left without a position keeps a
/// rounded one, since the field is required. A record is geocoded again only after its source changes it.
pub async fn purge_geocoded_positions(store: &dyn RegistryRepository) -> StoreResult<usize> {
    let is_geocoded = |position: &Position| position.origin == PositionOrigin::Geocoded;
    let (mut last_key, mut purged_count) = (None, 0);
    loop {
        let mut unit_of_work = UnitOfWork::begin_transaction(store, TransactionMode::ReadWrite).await?;
        let page = unit_of_work.transaction.list_records_after(last_key.as_ref(), PURGE_PAGE_SIZE).await?;
        let Some(last) = page.last() else { return Ok(purged_count) };
        last_key = Some(last.record.key.clone());
        let places: Vec<_> = page.iter().filter_map(|stored| stored.assignment.place).collect();
        // A place's last known position can be a geocoded one that none of its records has.
        let derived_state = unit_of_work.transaction.load_derived_state(&places, &[]).await?.places;
        let mut component_ids: Vec<_> = derived_state
            .iter()
            .filter(|stored| is_geocoded(&stored.place.position))
            .map(|stored| stored.component_id)
            .collect();
        let mut modified_records = Vec::new();
        for mut stored in page
            .into_iter()
            .filter(|stored| stored.record.get_effective_position().is_some_and(|position| is_geocoded(&position)))
        {
            stored.record.position.take_if(|position| is_geocoded(position));
            stored.record.edit_details(|details| details.geocoded = None);
            component_ids.push(stored.assignment.component_id);
            modified_records.push(stored.into_versioned().into());
        }
        store.exclude_from_geocoding(&modified_records.iter().map(Entry::get_record).collect::<Vec<_>>()).await?;
        purged_count += modified_records.len();
        unit_of_work.load_components(modified_records, component_ids).await?;
        unit_of_work.commit_changes().await?;
    }
}
