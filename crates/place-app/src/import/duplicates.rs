//! Merges the rows of an import that have the same key, and counts the duplicates.

use place_domain::Record;
use place_domain::versioning::VersionedRecord;
use place_ports::{LoadSummary, compute_fingerprint, serialize_record};
use rustc_hash::{FxHashMap, FxHashSet};

/// An accepted row with its location in the input.
#[derive(Clone, Debug)]
pub struct InputRow {
    pub file_index: usize,
    pub line: u64,
    pub has_unique_id: bool,
    pub content: VersionedRecord,
}

/// Counts of the rows that were merged into another row with the same key.
#[derive(Debug, Default)]
pub struct DuplicateRows {
    exact_count: u64,
    /// Rows for which another file has a newer version.
    outdated_count: u64,
    conflicts: Vec<RowConflict>,
}

/// A row that another row of the same file replaces.
#[derive(Debug)]
struct RowConflict {
    file_index: usize,
    line: u64,
    winning_line: u64,
}

impl DuplicateRows {
    /// Merges `rows`, which must have the same key and be in input order, into one record.
    pub fn merge_rows(&mut self, rows: Vec<InputRow>) -> Option<VersionedRecord> {
        if rows.len() > 1 {
            self.count_rows(&rows);
        }
        merge_versions(rows.into_iter().map(|row| row.content))
    }

    fn count_rows(&mut self, rows: &[InputRow]) {
        let mut newest_first: Vec<&InputRow> = rows.iter().rev().collect();
        newest_first.sort_by_key(|row| std::cmp::Reverse(row.content.record.get_source_timestamp()));
        let (mut fingerprints, mut file_winners) = (FxHashSet::default(), FxHashMap::default());
        for row in newest_first {
            let (record, is_first) = (&row.content.record, fingerprints.is_empty());
            let winner: &InputRow = file_winners.entry(row.file_index).or_insert(row);
            if !fingerprints.insert(compute_fingerprint(&serialize_record(record))) {
                self.exact_count += 1;
            } else if compute_content_hash(record) != compute_content_hash(&winner.content.record) {
                self.conflicts.push(RowConflict {
                    file_index: row.file_index,
                    line: row.line,
                    winning_line: winner.line,
                });
            } else if !is_first {
                self.outdated_count += 1;
            }
        }
    }

    /// Adds the counts to `summary`, and returns a message for each conflict.
    pub fn add_to_summary(mut self, summary: &mut LoadSummary, file_names: &[String]) -> Vec<String> {
        summary.repeated += self.exact_count;
        summary.unchanged += self.outdated_count;
        summary.outdated += self.outdated_count;
        summary.rejected += self.conflicts.len() as u64;
        self.conflicts.sort_unstable_by_key(|conflict| (conflict.file_index, conflict.line));
        let format_conflict = |RowConflict { file_index, line, winning_line }: &RowConflict| {
            format!(
                "{}:{line}: line {winning_line} has the same id and other values, and replaces it",
                file_names[*file_index]
            )
        };
        self.conflicts.iter().map(format_conflict).collect()
    }
}

/// Merges `versions`, which must have the same key and be in input order, into one record.
pub fn merge_versions(versions: impl Iterator<Item = VersionedRecord>) -> Option<VersionedRecord> {
    versions.reduce(|earlier, later| later.merge_after(&earlier))
}

/// Returns a hash of the content of `record`, excluding its id and timestamps.
pub fn compute_content_hash(record: &Record) -> u64 {
    let mut content = Record { modified_at: None, withdrawn: false, retracted: false, ..record.clone() };
    content.key.id.clear();
    content.edit_details(|details| (details.data_base_date, details.geocoded) = (None, None));
    compute_fingerprint(&serialize_record(&content)).cast_unsigned()
}
