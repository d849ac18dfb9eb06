//! The content of a reference database, as plain rows.

use chrono::{DateTime, Utc};
use place_domain::{Place, PlaceField, PlaceId, RecordKey, Source};
use uuid::Uuid;

use crate::{AuditInfo, RetryEvent};

#[derive(Debug, Default)]
pub struct ReferenceData {
    pub places: Vec<ReferencePlace>,
    /// A place's primary link comes before its others.
    pub links: Vec<ReferenceLink>,
    pub pending_values: Vec<ReferencePendingValue>,
    pub detachments: Vec<ReferenceDetachment>,
    pub unsent_events: Vec<RetryEvent>,
}

#[derive(Debug)]
pub struct ReferencePlace {
    pub id: PlaceId,
    /// The place's merged values, as stored in the reference database.
    pub values: Place,
    pub categories: [Option<String>; 3],
    pub is_locked: bool,
    pub updated: AuditInfo,
}

#[derive(Debug)]
pub struct ReferenceLink {
    pub id: Uuid,
    pub place: PlaceId,
    pub key: RecordKey,
    pub linked_at: DateTime<Utc>,
}

#[derive(Debug)]
pub struct ReferencePendingValue {
    pub id: Uuid,
    pub place: PlaceId,
    pub field: PlaceField,
    pub current_value: Option<String>,
    pub new_value: Option<String>,
    pub source: Source,
    pub detected_at: DateTime<Utc>,
    pub state: ReferencePendingState,
}

#[derive(Debug)]
pub enum ReferencePendingState {
    Pending,
    Approved,
    Rejected(AuditInfo),
}

#[derive(Debug)]
pub struct ReferenceDetachment {
    pub id: Uuid,
    pub place: PlaceId,
    pub key: RecordKey,
    pub detached: AuditInfo,
}
