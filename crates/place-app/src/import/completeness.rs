//! Finds the records that a complete import withdraws, and checks that the input is neither outdated nor truncated.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDateTime, Utc};
use place_domain::{RecordKey, Source};
use place_ports::{Extent, RecordSummary, RegistryRepository, StoreResult};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::editions::hash_id;
use super::extent::{covers_area, infer_extent, is_national};
use super::shared_ids::strip_suffix;

const PAGE_SIZE: usize = 50_000;
const MAX_WITHDRAWN_PERCENT: usize = 20;
/// Between real editions of a licence register, at most 0.14 % of the records vanish without a replacement.
const MAX_UNREPLACED_PERCENT: usize = 2;
/// A small list may lose this many records without a replacement, up to a tenth of it.
const SMALL_LIST_ALLOWANCE: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum CompletenessError {
    #[error("the load is older than what is stored of {0}: its newest record dates from {1}, the stored one from {2}")]
    OutdatedEdition(Source, NaiveDateTime, NaiveDateTime),
    #[error(
        "the load lacks {missing_count} of the {stored_count} records of {scope}, above the limit of {limit}, so it may be cut off"
    )]
    TooFewRows { scope: String, missing_count: usize, stored_count: usize, limit: usize },
    #[error("the pages of {name} state a total of {total_count} rows but hold {row_count} ids, so a page is missing")]
    MissingPage { name: Source, total_count: u64, row_count: u64 },
}

/// A summary of an import's rows of one source.
pub struct Coverage {
    pub source: Source,
    /// The id hash and timestamp of each accepted row, sorted. A hash collision can only prevent a withdrawal.
    pub rows: Vec<(u64, Option<NaiveDateTime>)>,
    /// The id hashes of the rows that are rejected or out of scope, sorted.
    pub unusable_ids: Vec<u64>,
    /// The [`hash_name`] of each usable row, sorted.
    pub name_hashes: Vec<u64>,
    pub row_counts: BTreeMap<u32, usize>,
    /// For an API, returns whether a record id is in its scope. The scope of files is inferred from their addresses.
    pub covers_id: Option<fn(&str) -> bool>,
    /// True if the row count equals the total that the source reports, so the input is not truncated.
    pub is_count_verified: bool,
    /// Records that another writer stored after this time are never withdrawn.
    pub started_at: DateTime<Utc>,
}

/// Returns a hash that a record keeps when its source gives it another id.
pub fn hash_name(name: &str, district_code: Option<u32>) -> u64 {
    xxh3_64_with_seed(name.as_bytes(), district_code.unwrap_or_default().into())
}

#[derive(Clone, Copy, Default)]
struct DistrictCounts {
    stored_count: usize,
    missing_count: usize,
    /// Number of missing records for which the import has no row with the same name and district.
    unreplaced_count: usize,
    newest_timestamp: Option<NaiveDateTime>,
    /// True if an imported row is older than its stored record.
    has_outdated_row: bool,
}

impl DistrictCounts {
    fn add_counts(self, other: &Self) -> Self {
        Self {
            stored_count: self.stored_count + other.stored_count,
            missing_count: self.missing_count + other.missing_count,
            unreplaced_count: self.unreplaced_count + other.unreplaced_count,
            newest_timestamp: self.newest_timestamp.max(other.newest_timestamp),
            has_outdated_row: self.has_outdated_row || other.has_outdated_row,
        }
    }

    fn check_count(&self, scope: &str, missing_count: usize, limit: usize) -> Result<(), CompletenessError> {
        if missing_count <= limit {
            return Ok(());
        }
        Err(CompletenessError::TooFewRows {
            scope: scope.to_owned(),
            missing_count,
            stored_count: self.stored_count,
            limit,
        })
    }

    fn check_missing_counts(&self, scope: &str, is_count_verified: bool) -> Result<(), CompletenessError> {
        self.check_count(scope, self.missing_count, self.stored_count * MAX_WITHDRAWN_PERCENT / 100)?;
        let allowance = self.stored_count.div_ceil(10).min(SMALL_LIST_ALLOWANCE);
        let limit = (self.stored_count * MAX_UNREPLACED_PERCENT / 100).max(allowance);
        if is_count_verified { Ok(()) } else { self.check_count(scope, self.unreplaced_count, limit) }
    }
}

/// Finds the stored records that an import no longer lists.
pub struct WithdrawalPlan {
    pub coverage: Coverage,
    pub extent: Extent,
    /// True if the import covers every stored record, in any district.
    covers_all: bool,
    district_counts: BTreeMap<Option<u32>, DistrictCounts>,
    last_id: String,
}

impl WithdrawalPlan {
    /// Compares `coverage` with the stored records. With `is_forced`, a national import covers every district.
    pub async fn build_plan(store: &dyn RegistryRepository, coverage: Coverage, is_forced: bool) -> StoreResult<Self> {
        let mut plan = Self {
            coverage,
            extent: Extent::default(),
            covers_all: false,
            district_counts: BTreeMap::new(),
            last_id: String::new(),
        };
        while let Some(page) = plan.read_next_page(store).await? {
            for record_summary in page {
                let added = plan.count_record(&record_summary);
                let counts = plan.district_counts.entry(record_summary.district_code).or_default();
                *counts = counts.add_counts(&added);
            }
        }
        plan.last_id.clear();

        let by_district = plan.district_counts.iter();
        let stored_counts: BTreeMap<u32, usize> =
            by_district.filter_map(|(code, counts)| Some(((*code)?, counts.stored_count))).collect();
        plan.extent = infer_extent(&plan.coverage.row_counts, &stored_counts);
        plan.covers_all = plan.coverage.covers_id.is_some()
            || (is_forced && is_national(&plan.extent))
            || stored_counts.keys().all(|code| covers_area(&plan.extent, Some(*code)));
        Ok(plan)
    }

    fn count_record(&self, record_summary: &RecordSummary) -> DistrictCounts {
        let is_missing = self.is_missing(record_summary);
        let is_replaced = || {
            self.coverage
                .name_hashes
                .binary_search(&hash_name(&record_summary.name, record_summary.district_code))
                .is_ok()
        };
        DistrictCounts {
            stored_count: 1,
            missing_count: is_missing.into(),
            unreplaced_count: (is_missing && !is_replaced()).into(),
            newest_timestamp: record_summary.source_timestamp,
            has_outdated_row: self
                .find_timestamp(record_summary)
                .flatten()
                .zip(record_summary.source_timestamp)
                .is_some_and(|(row, stored)| row < stored),
        }
    }

    fn is_regional(&self) -> bool {
        !self.extent.districts.is_empty() && self.coverage.covers_id.is_none()
    }

    fn is_area_covered(&self, district_code: Option<u32>) -> bool {
        self.covers_all || covers_area(&self.extent, district_code)
    }

    fn sum_counts(&self, is_included: impl Fn(Option<u32>) -> bool) -> DistrictCounts {
        let included = self.district_counts.iter().filter(|(district_code, _)| is_included(**district_code));
        included.fold(DistrictCounts::default(), |total, (_, counts)| total.add_counts(counts))
    }

    /// Returns whether an imported row is older than its stored record, which proves that the input is outdated.
    pub fn has_outdated_row(&self) -> bool {
        self.sum_counts(|_| true).has_outdated_row
    }

    /// Returns the number of missing records in districts for which a multi-province import has no row.
    pub fn count_uncovered(&self) -> usize {
        if self.is_regional() {
            0
        } else {
            self.sum_counts(|district_code| !self.is_area_covered(district_code)).missing_count
        }
    }

    /// Fails if `newest_timestamp`, the newest in the input, is older than that of a covered stored record.
    pub fn check_age(&self, newest_timestamp: Option<NaiveDateTime>) -> Result<(), CompletenessError> {
        match newest_timestamp
            .zip(self.sum_counts(|district_code| self.is_area_covered(district_code)).newest_timestamp)
        {
            // An API returns its current state, even if its newest row has just been removed.
            Some((loaded, stored)) if loaded < stored && self.coverage.covers_id.is_none() => {
                Err(CompletenessError::OutdatedEdition(self.coverage.source.clone(), loaded, stored))
            }
            _ => Ok(()),
        }
    }

    /// Fails if the input lacks so many records that it may be truncated.
    pub fn check_size(&self) -> Result<(), CompletenessError> {
        let Coverage { source, is_count_verified, .. } = &self.coverage;
        // Count uncovered districts for a national file, because they are the strongest sign of truncation.
        let total = self.sum_counts(|district_code| !self.is_regional() || self.is_area_covered(district_code));
        total.check_missing_counts(source.get_name(), *is_count_verified)?;
        for (district_code, counts) in
            self.district_counts.iter().filter(|(district_code, _)| self.is_area_covered(**district_code))
        {
            let Some(district_code) = district_code.filter(|_| !is_count_verified) else { continue };
            let scope = format!("{source} in district {district_code}");
            // A file that is truncated early looks regional; only its incomplete last district reveals the truncation.
            if self.is_regional() {
                counts.check_missing_counts(&scope, false)?;
            }
            let limit = (counts.stored_count * MAX_WITHDRAWN_PERCENT / 100).max(SMALL_LIST_ALLOWANCE);
            counts.check_count(&scope, counts.unreplaced_count, limit)?;
        }
        Ok(())
    }

    /// Returns the next page of keys to withdraw, which may be empty, or `None` after the last page.
    pub async fn read_next_missing_keys(
        &mut self,
        store: &dyn RegistryRepository,
    ) -> StoreResult<Option<Vec<RecordKey>>> {
        if self.sum_counts(|district_code| self.is_area_covered(district_code)).missing_count == 0 {
            return Ok(None);
        }
        let Some(page) = self.read_next_page(store).await? else { return Ok(None) };
        let missing = page.into_iter().filter(|record_summary| {
            self.is_area_covered(record_summary.district_code) && self.is_missing(record_summary)
        });
        Ok(Some(
            missing
                .map(|record_summary| RecordKey { source: self.coverage.source.clone(), id: record_summary.id })
                .collect(),
        ))
    }

    async fn read_next_page(&mut self, store: &dyn RegistryRepository) -> StoreResult<Option<Vec<RecordSummary>>> {
        let Coverage { source, covers_id, started_at, .. } = &self.coverage;
        let mut page = store.list_record_summaries(source, &self.last_id, PAGE_SIZE).await?;
        let Some(last) = page.last() else { return Ok(None) };
        self.last_id.clone_from(&last.id);
        page.retain(|record_summary| {
            record_summary.received_at <= *started_at && covers_id.is_none_or(|covers| covers(&record_summary.id))
        });
        Ok(Some(page))
    }

    /// Returns the newest timestamp of the accepted rows for `record_summary`, or `None` if there is no such row.
    fn find_timestamp(&self, record_summary: &RecordSummary) -> Option<Option<NaiveDateTime>> {
        let (rows, id_hash) = (&self.coverage.rows, hash_id(&record_summary.id));
        let (last_hash, timestamp) = rows[..rows.partition_point(|row| row.0 <= id_hash)].last()?;
        (*last_hash == id_hash).then_some(*timestamp)
    }

    fn is_missing(&self, record_summary: &RecordSummary) -> bool {
        let is_unusable = |id| self.coverage.unusable_ids.binary_search(&hash_id(id)).is_ok();
        self.find_timestamp(record_summary).is_none()
            && !is_unusable(&record_summary.id)
            && !is_unusable(strip_suffix(&record_summary.id))
    }
}
