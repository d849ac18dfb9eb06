//! Reads records and labelled pairs, and assigns them to folds by area.

use std::path::Path;

use anyhow::{Context, bail};
use place_domain::rows::ParsedRow;
use place_domain::{Entry, Record, RecordKey, Source};
use place_formats::ReadOptions;
use rustc_hash::FxHashMap;
use serde::Deserialize;

pub const FOLD_COUNT: u64 = 5;
/// The side of the grid cell that stands in for the district of a record without an address.
const AREA_CELL_DEGREES: f64 = 0.05;

pub struct LabelledSet {
    pub name: String,
    pub entries: Vec<Entry>,
    /// A stratified sample, which is both trained on and scored.
    pub pairs: Vec<LabelledPair>,
    /// Pairs that were chosen for their difficulty, so their weights estimate nothing.
    pub extra_pairs: Vec<LabelledPair>,
}

pub struct LabelledPair {
    /// Indexes into [`LabelledSet::entries`].
    pub indexes: [usize; 2],
    pub label: Label,
    /// The number of pairs of the population that this pair represents.
    pub weight: f64,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    Same,
    Different,
    /// One business at two sites.
    Moved,
    Unsure,
}

#[derive(Deserialize)]
struct PairRow {
    source_a: Source,
    source_id_a: String,
    source_b: Source,
    source_id_b: String,
    label: Label,
    weight: Option<f64>,
}

#[derive(Default, Deserialize)]
struct Settings {
    sources: SourceSettings,
}

#[derive(Default, Deserialize)]
struct SourceSettings {
    declared: Vec<Source>,
}

impl LabelledSet {
    pub fn read_directory(directory: &Path, extra_pairs_directory: Option<&Path>) -> anyhow::Result<Self> {
        let name = directory.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let entries = read_entries(directory)?;
        let indexes_by_key = entries.iter().enumerate().map(|(index, entry)| (entry.get_key(), index)).collect();
        let pairs = read_pairs(&directory.join("pairs.csv"), &indexes_by_key)?;
        let extra_path =
            extra_pairs_directory.map(|extra| extra.join(format!("{name}.csv"))).filter(|path| path.exists());
        let extra_pairs = extra_path.map_or(Ok(Vec::new()), |path| read_pairs(&path, &indexes_by_key))?;
        Ok(Self { name, entries, pairs, extra_pairs })
    }

    pub fn get_records(&self, pair: &LabelledPair) -> [&Record; 2] {
        pair.indexes.map(|index| self.entries[index].get_record())
    }
}

/// Returns the fold of the district of `records`, so that no district is both trained on and scored.
pub fn compute_fold(records: [&Record; 2]) -> u64 {
    let district = records.iter().filter_map(|record| record.get_canonical_district_code()).min();
    let area = district.map(u64::from).or_else(|| {
        let position = records.iter().find_map(|record| record.position)?;
        Some(((position.lat() / AREA_CELL_DEGREES) as u64) << 32 | (position.lon() / AREA_CELL_DEGREES) as u64)
    });
    xxhash_rust::xxh3::xxh3_64(&area.unwrap_or_default().to_le_bytes()) % FOLD_COUNT
}

fn read_entries(directory: &Path) -> anyhow::Result<Vec<Entry>> {
    let settings_path = directory.join("settings.toml");
    let settings: Settings = if settings_path.exists() {
        toml::from_str(&std::fs::read_to_string(settings_path)?)?
    } else {
        Settings::default()
    };
    let options = ReadOptions { declared_sources: settings.sources.declared, ..ReadOptions::default() };
    let mut rows = Vec::new();
    let file = std::fs::File::open(directory.join("records.jsonl.gz")).context("opening records.jsonl.gz failed")?;
    place_formats::read_file(file, &options, Entry::new, |batch| {
        rows.extend(batch);
        Ok(())
    })?;
    let mut entries = Vec::new();
    for row in rows {
        match row.content {
            ParsedRow::Accepted(entry) => entries.push(entry),
            ParsedRow::OutOfScope(_) => {}
            ParsedRow::Rejected(rejection) => bail!("records.jsonl.gz:{}: {}", row.line, rejection.cause),
        }
    }
    Ok(entries)
}

fn read_pairs(path: &Path, indexes_by_key: &FxHashMap<&RecordKey, usize>) -> anyhow::Result<Vec<LabelledPair>> {
    let find_index = |source, id| {
        let key = RecordKey { source, id };
        indexes_by_key.get(&key).copied().with_context(|| format!("{} names the unknown record {key}", path.display()))
    };
    let parse_row = |row: csv::Result<PairRow>| {
        let row = row?;
        let indexes = [find_index(row.source_a, row.source_id_a)?, find_index(row.source_b, row.source_id_b)?];
        Ok(LabelledPair { indexes, label: row.label, weight: row.weight.unwrap_or(1.0) })
    };
    let reader = csv::Reader::from_path(path).with_context(|| format!("opening {} failed", path.display()))?;
    reader.into_deserialize().map(parse_row).collect()
}
