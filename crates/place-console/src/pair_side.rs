//! The data of one side of a comparison.

use chrono::{DateTime, Utc};
use place_app::inspect::PlaceDetails;
use place_domain::{BusinessStatus, Code, Place, PlaceField, PlaceId, Position, Record, RecordKey, place_merger};

use crate::language::Language;

/// A place, or a group of records that has no place because it has no position.
pub struct PairSide {
    /// `None` for unlocated records.
    pub place_id: Option<PlaceId>,
    /// `None` for unlocated records.
    pub updated_at: Option<DateTime<Utc>>,
    /// Sorted by key.
    pub records: Vec<Record>,
    pub locked_fields: Vec<PlaceField>,
    /// Without a `place_id`, its position is a placeholder.
    values: Place,
}

impl PairSide {
    pub fn from_place(details: &PlaceDetails) -> Self {
        Self {
            place_id: Some(details.stored.id),
            updated_at: Some(details.stored.updated_at),
            records: details.records.iter().map(|linked| linked.record.clone()).collect(),
            locked_fields: PlaceField::ALL.iter().copied().filter(|field| details.is_locked(*field)).collect(),
            values: details.stored.place.clone(),
        }
    }

    /// Returns the side with the values of the unlocated record `key`, or `None` if that record forms no review pair
    /// with the place of `details`.
    pub fn from_unlocated_record(details: &PlaceDetails, key: &RecordKey) -> Option<Self> {
        let (record, records) = details.find_unlocated_record(key)?;
        let values = place_merger::merge_single_record(record, details.stored.place.position)?;
        Some(Self { place_id: None, updated_at: None, records: records.to_vec(), locked_fields: Vec::new(), values })
    }

    /// Returns the record `key`, or the first record if `key` is `None`.
    pub fn find_record(&self, key: Option<&RecordKey>) -> Option<&Record> {
        self.records.iter().find(|record| key.is_none_or(|key| record.key == *key))
    }

    pub fn get_position(&self) -> Option<Position> {
        self.place_id.and(Some(self.values.position))
    }

    pub fn is_open_place(&self) -> bool {
        self.place_id.is_some() && self.values.status == BusinessStatus::Active
    }

    /// Returns the display text of `field`, which is empty if the side has no value.
    pub fn format_field(&self, language: Language, field: PlaceField) -> String {
        if field == PlaceField::Position && self.place_id.is_none() {
            return String::new();
        }
        language.format_value(&self.values.get_field(field))
    }
}
