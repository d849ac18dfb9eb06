//! Orders an import relative to the previously imported editions of its source.

use chrono::NaiveDateTime;
use place_domain::RecordKey;
use place_domain::versioning::{FieldVersion, VersionedRecord};
use place_ports::{Edition, EditionRow, RegistryRepository, StoreResult, TransactionMode};
use xxhash_rust::xxh3::xxh3_64;

use super::extent::covers_area;

/// Returns the hash by which an edition lists `id`.
pub fn hash_id(id: &str) -> u64 {
    xxh3_64(id.as_bytes())
}

fn find_row(edition: &Edition, id_hash: u64) -> Option<&EditionRow> {
    Some(&edition.rows[edition.rows.binary_search_by_key(&id_hash, |row| row.id_hash).ok()?])
}

/// The stored editions that are newer than a file of the import. Usually there are none.
#[derive(Default)]
pub struct NewerEditions(pub Vec<Edition>);

impl NewerEditions {
    /// Returns the editions of `key.source` that are newer than `edition`, each with its row for `key`.
    fn find_rows(
        &self,
        key: &RecordKey,
        edition: NaiveDateTime,
    ) -> impl Iterator<Item = (&Edition, Option<&EditionRow>)> {
        let newer = self.0.iter().filter(move |other| other.source == key.source && other.timestamp > edition);
        newer.map(|other| (other, find_row(other, hash_id(&key.id))))
    }

    /// Returns whether an edition that is newer than `edition` lists `key`.
    pub fn has_row(&self, key: &RecordKey, edition: NaiveDateTime) -> bool {
        self.find_rows(key, edition).any(|(_, row)| row.is_some())
    }

    /// Merges `incoming_record` with `stored`, with the same result as if the newer editions were imported after it.
    pub fn merge_incoming_record(
        &self,
        incoming_record: VersionedRecord,
        stored: Option<&VersionedRecord>,
    ) -> VersionedRecord {
        let (key, edition) = (
            incoming_record.record.key.clone(),
            incoming_record.versions.iter().filter_map(|version| version.edition).max(),
        );
        let newer_rows: Vec<_> = edition.into_iter().flat_map(|edition| self.find_rows(&key, edition)).collect();
        let mut merged = match stored {
            Some(stored) if newer_rows.is_empty() => incoming_record.merge_after(stored),
            Some(stored) => {
                let mut confirmed = stored.clone();
                for (other, row) in newer_rows.iter().filter_map(|(other, row)| Some((other, (*row)?))) {
                    let edition = Some(other.timestamp);
                    confirmed.confirm_version(FieldVersion { fields: row.fields, timestamp: row.timestamp, edition });
                }
                incoming_record.merge_after(&confirmed)
            }
            None => incoming_record,
        };
        let last_listed = newer_rows.iter().filter(|(_, row)| row.is_some()).map(|(other, _)| other.timestamp).max();
        for (other, _) in newer_rows.iter().filter(|(other, _)| Some(other.timestamp) > last_listed) {
            if other
                .extent
                .as_ref()
                .is_some_and(|extent| covers_area(extent, merged.record.get_canonical_district_code()))
            {
                merged.withdraw_in_edition(Some(other.timestamp));
            }
        }
        merged
    }
}

/// Stores `edition` unless it is stored already, and removes the rows that it makes redundant from older editions.
pub async fn save_edition(store: &dyn RegistryRepository, edition: &Edition) -> StoreResult<()> {
    let mut transaction = store.begin_transaction(TransactionMode::ReadWrite).await?;
    if transaction.has_edition(edition).await? {
        return Ok(());
    }
    // Rewriting a much larger edition would save little.
    for mut older in transaction.find_older_editions(edition, edition.rows.len() * 2).await? {
        let row_count = older.rows.len();
        older.rows.retain(|row| {
            !find_row(edition, row.id_hash)
                .is_some_and(|newer| newer.timestamp >= row.timestamp && newer.fields.contains(row.fields))
        });
        if older.rows.is_empty() && (older.extent.is_none() || older.extent == edition.extent) {
            transaction.delete_edition(&older).await?;
        } else if older.rows.len() < row_count {
            transaction.save_edition(&older).await?;
        }
    }
    transaction.save_edition(edition).await?;
    transaction.commit(transaction.get_head().last_component_id).await
}
