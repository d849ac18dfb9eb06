//! Version 7 UUIDs that sort in generation order across instances, and deterministic ids derived from content.

use chrono::{DateTime, Utc};
use place_domain::{Group, RecordKey};
use uuid::{Builder, Uuid};

/// Generates the ids of one transaction. Transactions have strictly increasing microsecond timestamps, so the timestamp
/// orders ids between transactions and a counter orders them within one.
///
/// `uuid::ContextV7` gives the same order, but reads the system's random source for every id.
pub struct IdGenerator {
    millis: u64,
    /// The microseconds within `millis`.
    micros: u16,
    counter: u64,
}

impl IdGenerator {
    pub fn from_timestamp(now: DateTime<Utc>) -> Self {
        let micros = now.timestamp_micros().cast_unsigned();
        // The counter has 62 bits. It starts in the lower half of its range, so it never overflows.
        let counter = Uuid::new_v4().as_u64_pair().1 % (1 << 61);
        Self { millis: micros / 1000, micros: (micros % 1000) as u16, counter }
    }

    pub fn generate_id(&mut self) -> Uuid {
        self.counter += 1;
        let mut bytes = [0; 10];
        bytes[..2].copy_from_slice(&self.micros.to_be_bytes());
        bytes[2..].copy_from_slice(&self.counter.to_be_bytes());
        Builder::from_unix_timestamp_millis(self.millis, &bytes).into_uuid()
    }
}

/// Returns a hash of `parts` in the format of a version 7 UUID.
pub fn derive_id(parts: &[&[u8]]) -> Uuid {
    let hash = xxhash_rust::xxh3::xxh3_128(&parts.join(&0));
    Builder::from_u128(hash).with_version(uuid::Version::SortRand).with_variant(uuid::Variant::RFC4122).into_uuid()
}

fn get_key_parts(key: &RecordKey) -> [&[u8]; 2] {
    [key.source.get_name().as_bytes(), key.id.as_bytes()]
}

pub fn derive_id_from_keys(keys: &[&RecordKey]) -> Uuid {
    derive_id(&keys.iter().copied().flat_map(get_key_parts).collect::<Vec<_>>())
}

/// Returns the id of a review pair. Its first half hashes `keys`, and its second half the members of both `groups`, so
/// that a decision applies only to the places that the curator reviewed. An unlocated group has no `updatedAt` that
/// would reveal a change, so the second half also hashes the compared values of its records.
pub fn build_review_id(keys: [&RecordKey; 2], groups: [&Group<'_>; 2]) -> Uuid {
    let mut parts: Vec<&[u8]> = Vec::new();
    for group in groups {
        parts.extend(group.iter_keys().flat_map(get_key_parts));
        if group.is_unlocated() {
            for entry in group.iter_entries() {
                let record = entry.get_record();
                let values = [&record.address_road, &record.address_jibun, &record.tel];
                parts.push(record.name.as_bytes());
                parts.extend(values.map(|value| value.as_deref().unwrap_or_default().as_bytes()));
            }
        }
    }
    Uuid::from_u64_pair(derive_id_from_keys(&keys).as_u64_pair().0, derive_id(&parts).as_u64_pair().1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_ids_are_ordered_within_one_millisecond() {
        let mut ids = Vec::new();
        for micros in 1_800_000_000_000_990..1_800_000_000_001_010 {
            let mut id_generator = IdGenerator::from_timestamp(DateTime::from_timestamp_micros(micros).unwrap());
            ids.extend([id_generator.generate_id(), id_generator.generate_id()]);
        }
        assert!(ids.is_sorted_by(|a, b| a < b));
        assert!(ids.iter().all(|id| id.get_version_num() == 7 && id.get_variant() == uuid::Variant::RFC4122));
    }
}
