//! The curator's view of a place: its records, link reasons and field provenance.

use chrono::{DateTime, Utc};
use place_domain::place_merger::{self, Provenance};
use place_domain::{Code, Link, PlaceField, PlaceId, Record, RecordKey};
use place_ports::{
    CurationRepository, History, PendingValue, RegistryRepository, StoreResult, StoredPlace, StoredReviewPair,
    TransactionMode,
};
use uuid::Uuid;

use crate::curate::find_group;
use crate::unit_of_work::UnitOfWork;

#[derive(Debug)]
pub struct PlaceDetails {
    pub stored: StoredPlace,
    /// The retired ids that resolve to this place.
    pub retired_ids: Vec<PlaceId>,
    pub records: Vec<LinkedRecord>,
    pub field_origins: Vec<(PlaceField, FieldOrigin)>,
    /// Sorted by field.
    pub pending_values: Vec<PendingValue>,
    /// The most likely match first.
    pub review_pairs: Vec<StoredReviewPair>,
    /// The records of each side of `review_pairs` that has no place.
    pub unlocated_groups: Vec<Vec<Record>>,
}

#[derive(Debug)]
pub struct LinkedRecord {
    pub link_id: Uuid,
    pub record: Record,
    /// `None` for the first record, which is the root of the link tree.
    pub link: Option<Link>,
    pub received_at: DateTime<Utc>,
}

#[derive(Debug)]
pub enum FieldOrigin {
    Record(RecordKey),
    /// The field is locked.
    Decision {
        id: Uuid,
        author: String,
        at: DateTime<Utc>,
    },
    LastKnown,
}

/// Returns the details of the place that `id` resolves to. Provenance is computed on demand, by the same function
/// that derived the place.
pub async fn get_place_details(store: &dyn RegistryRepository, id: PlaceId) -> StoreResult<Option<PlaceDetails>> {
    let mut unit_of_work = UnitOfWork::begin_transaction(store, TransactionMode::ReadOnly).await?;
    if !unit_of_work.load_places(&[id]).await? {
        return Ok(None);
    }
    let derived_state = unit_of_work.read_derived_state().await?;
    let groups = unit_of_work.restore_groups();
    let Ok((live_id, group)) = find_group(&groups, id) else { return Ok(None) };
    let has_id = |id| group.ids.iter().any(|(other_id, _)| *other_id == id);
    let Some(stored) =
        derived_state.places.into_iter().filter(|stored| has_id(stored.id)).min_by_key(|stored| stored.id)
    else {
        return Ok(None);
    };
    let merged = place_merger::merge(group, Some(stored.place.position));
    let origin = |field: &PlaceField| {
        let origin = match merged.as_ref()?.get_provenance(*field)? {
            Provenance::Record(key) => FieldOrigin::Record(key.clone()),
            Provenance::Decision(decision) => {
                FieldOrigin::Decision { id: decision.id, author: decision.author.clone(), at: decision.created_at }
            }
            Provenance::LastKnown => FieldOrigin::LastKnown,
        };
        Some((*field, origin))
    };
    let records = group.members.iter().map(|member| LinkedRecord {
        link_id: unit_of_work.get_link_id(member.entry.get_key()),
        record: member.entry.get_record().clone(),
        link: member.link.as_deref().cloned(),
        received_at: unit_of_work
            .get_stored_metadata(member.entry.get_key())
            .map(|stored| stored.received_at)
            .unwrap_or_default(),
    });
    let mut review_pairs = derived_state.review_pairs;
    review_pairs.retain(|review_pair| review_pair.places.contains(&Some(live_id)));
    review_pairs.sort_by_key(|review_pair| (review_pair.priority, review_pair.id));
    let mut pending_values = derived_state.pending_values;
    pending_values.retain(|pending| pending.place == live_id);
    pending_values.sort_by_key(|pending| (pending.field, pending.id));
    let is_compared = |key: &RecordKey| review_pairs.iter().any(|review_pair| review_pair.records.contains(key));
    let unlocated_groups: Vec<Vec<Record>> = groups
        .iter()
        .filter(|other| other.is_unlocated() && other.iter_keys().any(is_compared))
        .map(|other| other.iter_entries().map(|entry| entry.get_record().clone()).collect())
        .collect();
    Ok(Some(PlaceDetails {
        retired_ids: group.ids.iter().skip(1).map(|(id, _)| *id).collect(),
        records: records.collect(),
        field_origins: PlaceField::ALL.iter().filter_map(origin).collect(),
        pending_values,
        review_pairs,
        unlocated_groups,
        stored,
    }))
}

impl PlaceDetails {
    /// Returns the live id, followed by the retired ids.
    pub fn list_ids(&self) -> Vec<PlaceId> {
        [self.stored.id].into_iter().chain(self.retired_ids.iter().copied()).collect()
    }

    /// Returns the record `key` of one of `unlocated_groups`, and all records of that group.
    pub fn find_unlocated_record(&self, key: &RecordKey) -> Option<(&Record, &[Record])> {
        self.unlocated_groups
            .iter()
            .find_map(|records| Some((records.iter().find(|record| record.key == *key)?, records.as_slice())))
    }

    pub fn is_locked(&self, field: PlaceField) -> bool {
        self.field_origins
            .iter()
            .any(|(other, origin)| *other == field && matches!(origin, FieldOrigin::Decision { .. }))
    }

    pub async fn read_history(&self, reader: &dyn CurationRepository) -> StoreResult<History> {
        reader.get_history(&self.list_ids()).await
    }
}
