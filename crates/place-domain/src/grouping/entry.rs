use crate::place_matcher::blocking;
use crate::place_matcher::features::{MatchFeatures, MatchSubject};
use crate::versioning::{FieldVersions, VersionedRecord};
use crate::{PlaceId, Record, RecordKey};

/// A record with its match features and the stored state that [`crate::resolve`] needs.
#[derive(Clone, Debug)]
pub struct Entry {
    record: Record,
    pub(crate) features: MatchFeatures,
    /// The versions that supplied its fields. Resolving does not read them.
    pub versions: FieldVersions,
    /// The issued ids that are anchored to this record.
    pub anchored_place_ids: Vec<PlaceId>,
    /// The id of the record's place before this resolution.
    pub previous_place_id: Option<PlaceId>,
    /// Whether the source changed the record since the last resolution.
    pub is_modified: bool,
}

impl From<VersionedRecord> for Entry {
    fn from(VersionedRecord { record, versions }: VersionedRecord) -> Self {
        Self {
            features: MatchFeatures::from_record(&record),
            record,
            versions,
            anchored_place_ids: Vec::new(),
            previous_place_id: None,
            is_modified: false,
        }
    }
}

impl From<Entry> for VersionedRecord {
    fn from(Entry { record, versions, .. }: Entry) -> Self {
        Self { record, versions }
    }
}

impl Entry {
    /// Returns an entry for `record` with no place ids and no field versions.
    pub fn new(record: Record) -> Self {
        VersionedRecord { record, versions: FieldVersions::new() }.into()
    }

    /// Returns the record.
    pub fn get_record(&self) -> &Record {
        &self.record
    }

    pub(crate) fn as_subject(&self) -> MatchSubject<'_> {
        MatchSubject { record: &self.record, features: &self.features }
    }

    /// Returns the record, and drops the rest of the entry.
    pub fn into_record(self) -> Record {
        self.record
    }

    /// Returns the record's key.
    pub fn get_key(&self) -> &RecordKey {
        &self.record.key
    }

    /// Returns the cached result of [`Record::get_canonical_district_code`].
    pub fn get_canonical_district_code(&self) -> Option<u32> {
        self.features.canonical_district_code
    }

    /// Returns the record's blocking keys. Two records are compared only if they share one.
    pub fn compute_blocking_keys(&self) -> impl Iterator<Item = u64> + use<> {
        blocking::compute_blocking_keys(&self.features).into_iter()
    }
}
