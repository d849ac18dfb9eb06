//! The stored models.

use chrono::{DateTime, NaiveDateTime, Utc};
use place_domain::curation::Decision;
use place_domain::versioning::{FieldVersions, VersionedRecord};
use place_domain::{FieldValue, Link, LinkReason, Place, PlaceField, PlaceId, Record, RecordKey, Source};
use uuid::Uuid;

/// Identifies a connected component: a set of related records that are always loaded and resolved together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub i64);

#[derive(Debug)]
pub struct StoredRecord {
    pub record: Record,
    pub versions: FieldVersions,
    pub assignment: RecordAssignment,
    /// When the record's content last changed.
    pub received_at: DateTime<Utc>,
}

impl StoredRecord {
    pub fn into_versioned(self) -> VersionedRecord {
        VersionedRecord { record: self.record, versions: self.versions }
    }
}

/// The component and place that resolution assigned to a record.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordAssignment {
    pub component_id: ComponentId,
    pub place: Option<PlaceId>,
    /// The ids anchored to this record.
    pub anchored_place_ids: Vec<PlaceId>,
    /// The record's link to its group; `None` for the group's first record.
    pub link: Option<Link>,
    /// The id that an adopted database gave the link.
    pub adopted_link_id: Option<Uuid>,
}

/// The fields of a stored record that determine whether a complete load withdraws it.
#[derive(Debug)]
pub struct RecordSummary {
    pub id: String,
    pub name: String,
    pub received_at: DateTime<Utc>,
    pub district_code: Option<u32>,
    pub source_timestamp: Option<NaiveDateTime>,
}

#[derive(Clone, Debug)]
pub struct StoredDecision {
    pub decision: Decision,
    /// `None` once the decision is undone.
    pub component_id: Option<ComponentId>,
    /// The places that the decision was made on.
    pub places: Vec<PlaceId>,
    pub undone: Option<AuditInfo>,
}

#[derive(Clone, Debug)]
pub struct AuditInfo {
    pub author: String,
    pub at: DateTime<Utc>,
}

#[derive(Clone, Debug)]
pub struct StoredPlace {
    pub id: PlaceId,
    pub component_id: ComponentId,
    pub updated_at: DateTime<Utc>,
    pub place: Place,
}

/// An id whose place was merged into an older one.
#[derive(Clone, Debug)]
pub struct RetiredId {
    pub id: PlaceId,
    pub successor: PlaceId,
    pub updated_at: DateTime<Utc>,
}

/// An entry of the review queue.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredReviewPair {
    pub id: Uuid,
    pub component_id: ComponentId,
    pub records: [RecordKey; 2],
    pub names: [String; 2],
    /// At most one is `None`: that side's records have no position, and so no place.
    pub places: [Option<PlaceId>; 2],
    pub reason: LinkReason,
    /// A lower value means a more likely match.
    pub priority: i32,
}

impl StoredReviewPair {
    /// Returns the index of the side that has no place, if there is one.
    pub fn find_unlocated_side(&self) -> Option<usize> {
        self.places.iter().position(Option::is_none)
    }
}

/// A source's value for a locked field.
#[derive(Clone, Debug, PartialEq)]
pub struct PendingValue {
    pub id: Uuid,
    /// `None` once the value is approved or rejected.
    pub component_id: Option<ComponentId>,
    pub place: PlaceId,
    pub field: PlaceField,
    pub value: FieldValue,
    /// The locked value at `detected_at`.
    pub current_text: Option<String>,
    pub source: Source,
    pub detected_at: DateTime<Utc>,
}

/// An entry of the change log, which is also an event.
#[derive(Clone, Debug)]
pub struct Change {
    pub event_id: Uuid,
    pub place: PlaceId,
    pub at: DateTime<Utc>,
    pub kind: ChangeKind,
    /// For an update, the fields that changed.
    pub fields: Vec<PlaceField>,
    /// For a retirement, the place that the id resolved to at that time.
    pub successor: Option<PlaceId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ChangeKind {
    Created,
    Updated,
    /// The id now resolves to another place.
    Retired,
    /// A retired id has its own place again.
    Restored,
    /// Copied unchanged from the reference service. Consumers already have the place, so no event is published.
    Adopted,
}

/// Serializes `record` to the JSON form in which it is stored and staged.
pub fn serialize_record(record: &Record) -> String {
    let mut json = Vec::with_capacity(512);
    serde_json::to_writer(&mut json, record).expect("a record has only string keys");
    String::from_utf8(json).expect("JSON is UTF-8")
}

/// Hashes `record_json`, so that an unchanged record is detected without reading the stored one.
pub fn compute_fingerprint(record_json: &str) -> i64 {
    xxhash_rust::xxh3::xxh3_64(record_json.as_bytes()).cast_signed()
}
