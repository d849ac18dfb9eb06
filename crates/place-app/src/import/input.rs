//! Per-file metadata that an import keeps in memory while the rows are in the external sorter.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use chrono::{DateTime, NaiveDateTime, Utc};
use itertools::Itertools;
use place_domain::rows::FileSummary;
use place_domain::versioning::{FieldVersion, RecordFields};
use place_domain::{RecordKey, Source};
use place_ports::{Edition, EditionRow, Extent};
use rayon::prelude::*;

use super::completeness::{CompletenessError, Coverage};
use super::editions::hash_id;

/// The attributes of an accepted row that editions need.
#[derive(Clone, Copy)]
pub struct RowSummary {
    pub id_hash: u64,
    /// Shows whether the stored record with this id has another name.
    pub name_checksum: u32,
    pub timestamp: Option<NaiveDateTime>,
    pub layout_fields: RecordFields,
    pub filled_fields: RecordFields,
}

/// Returns [`RowSummary::name_checksum`] for `name`.
pub fn compute_name_checksum(name: &str) -> u32 {
    hash_id(name) as u32
}

/// The rows of one source in one file.
#[derive(Default)]
pub struct SourceRows {
    pub rows: Vec<RowSummary>,
    /// The id hashes of the rows that are listed but not stored.
    pub unstored_id_hashes: Vec<u64>,
    /// Filled only for a complete import.
    pub name_hashes: Vec<u64>,
    pub row_counts: BTreeMap<u32, usize>,
    pub may_share_ids: bool,
    pub edition: Option<NaiveDateTime>,
}

#[derive(Default)]
pub struct InputFile {
    pub summary: FileSummary,
    pub sources: BTreeMap<Source, SourceRows>,
}

/// The files of an import, in input order.
#[derive(Default)]
pub struct InputFiles {
    pub files: Vec<InputFile>,
    /// The edition timestamp of each source whose files together form one edition.
    pub load_editions: BTreeMap<Source, NaiveDateTime>,
}

impl InputFile {
    pub fn get_source_rows(&mut self, source: &Source) -> &mut SourceRows {
        self.sources.entry(source.clone()).or_default()
    }

    /// Records that a row lists `key` but is not stored.
    pub fn add_unstored_id(&mut self, key: &RecordKey) {
        self.get_source_rows(&key.source).unstored_id_hashes.push(hash_id(&key.id));
    }
}

impl InputFiles {
    pub fn list_sources(&self) -> Vec<Source> {
        self.files.iter().flat_map(|file| file.sources.keys().cloned()).sorted().dedup().collect()
    }

    /// Returns each file that has rows of `source`, with those rows.
    pub fn find_rows<'a>(
        &'a self,
        source: &'a Source,
    ) -> impl Iterator<Item = (&'a InputFile, &'a SourceRows)> + Clone {
        self.files.iter().filter_map(|file| Some((file, file.sources.get(source)?)))
    }

    /// Returns the newest timestamp of `source` in any file.
    pub fn find_newest_timestamp(&self, source: &Source) -> Option<NaiveDateTime> {
        self.find_rows(source).filter_map(|(_, rows)| rows.edition).max()
    }

    /// Returns the oldest edition that a row of `source` belongs to.
    pub fn find_oldest_edition(&self, source: &Source) -> Option<NaiveDateTime> {
        self.load_editions.get(source).copied().or(self.find_rows(source).filter_map(|(_, rows)| rows.edition).min())
    }

    /// Checks the pages of `source` against the totals that they state, and returns whether all state one.
    pub fn verify_totals(&self, source: &Source) -> Result<bool, CompletenessError> {
        let pages = self.find_rows(source).map(|(file, rows)| (file.summary.total_row_count, rows)).into_group_map();
        for (total_count, pages) in pages.iter().filter_map(|(total, pages)| Some(((*total)?, pages))) {
            let ids = pages.iter().flat_map(|page| {
                page.rows.iter().map(|row| row.id_hash).chain(page.unstored_id_hashes.iter().copied())
            });
            let row_count = ids.unique().count() as u64;
            if row_count < total_count {
                return Err(CompletenessError::MissingPage { name: source.clone(), total_count, row_count });
            }
        }
        Ok(!pages.contains_key(&None))
    }

    pub fn build_coverage(&self, source: &Source, started_at: DateTime<Utc>) -> Coverage {
        let files = || self.find_rows(source).map(|(_, rows)| rows);
        let mut coverage = Coverage {
            source: source.clone(),
            rows: files().flat_map(|file| &file.rows).map(|row| (row.id_hash, row.timestamp)).collect(),
            unusable_ids: files().flat_map(|file| file.unstored_id_hashes.iter().copied()).collect(),
            name_hashes: files().flat_map(|file| file.name_hashes.iter().copied()).collect(),
            row_counts: files()
                .flat_map(|file| file.row_counts.clone())
                .into_grouping_map()
                .sum()
                .into_iter()
                .collect(),
            covers_id: None,
            is_count_verified: false,
            started_at,
        };
        coverage.rows.par_sort_unstable();
        coverage.unusable_ids.par_sort_unstable();
        coverage.name_hashes.par_sort_unstable();
        coverage
    }

    /// Returns the dated editions of `source` in this import. `extent` is `Some` if the import is complete.
    pub fn build_editions(&self, source: &Source, extent: Option<&Extent>) -> Vec<Edition> {
        let mut by_timestamp: BTreeMap<NaiveDateTime, Vec<EditionRow>> = BTreeMap::new();
        for (file, SourceRows { rows, unstored_id_hashes, edition, .. }) in self.find_rows(source) {
            let Some(timestamp) = self.load_editions.get(source).copied().or(*edition) else { continue };
            let usable = rows.iter().map(|row| {
                let layout_fields = row.layout_fields - file.summary.absent_fields;
                let FieldVersion { fields, timestamp, .. } =
                    FieldVersion::new(layout_fields, row.filled_fields, row.timestamp, None);
                EditionRow { id_hash: row.id_hash, timestamp, fields }
            });
            let unusable = unstored_id_hashes.iter().map(|id_hash| EditionRow {
                id_hash: *id_hash,
                timestamp: None,
                fields: RecordFields::empty(),
            });
            by_timestamp.entry(timestamp).or_default().extend(usable.chain(unusable));
        }
        let build_edition = |(timestamp, mut rows): (NaiveDateTime, Vec<EditionRow>)| {
            rows.par_sort_unstable_by_key(|row| (row.id_hash, std::cmp::Reverse((row.timestamp, row.fields.bits()))));
            rows.dedup_by_key(|row| row.id_hash);
            // The hash only avoids a redundant write, so it need not be stable across releases.
            let mut hasher = rustc_hash::FxHasher::default();
            (&rows, extent.is_some()).hash(&mut hasher);
            let content_hash = hasher.finish().cast_signed();
            Edition { source: source.clone(), timestamp, content_hash, extent: extent.cloned(), rows }
        };
        by_timestamp.into_iter().map(build_edition).collect()
    }
}
