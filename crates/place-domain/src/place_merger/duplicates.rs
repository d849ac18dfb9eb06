//! Places that a curator closed before an open place joined them.
//!
//! Curators close duplicates, so such a closure must not close the business, and its other edits must not rename it.

use crate::curation::DecisionKind;
use crate::{BusinessStatus, FieldValue, Group, PlaceField, PlaceId, RecordKey};

/// A place as it was when a curator closed it.
#[derive(Clone, Copy)]
pub struct ClosedDuplicate<'a> {
    id: PlaceId,
    records: &'a [RecordKey],
    /// Another place has joined it, so later decisions on the status concern the merged place.
    is_merged: bool,
}

impl ClosedDuplicate<'_> {
    /// Returns whether an edit of the place `id`, which had `records` then, was made on this duplicate alone.
    pub fn was_edited(&self, group: &Group<'_>, id: PlaceId, records: &[RecordKey]) -> bool {
        id == self.id && !self.has_other_anchor(group, records)
    }

    /// Returns whether `group` has a current record that this duplicate did not have.
    pub fn has_other_current_record(&self, group: &Group<'_>) -> bool {
        group
            .iter_entries()
            .any(|entry| entry.get_record().is_listed_and_open() && !self.records.contains(entry.get_key()))
    }

    fn has_other_anchor(&self, group: &Group<'_>, records: &[RecordKey]) -> bool {
        group.ids.iter().any(|(_, anchor)| records.contains(anchor) && !self.records.contains(anchor))
    }

    fn has_common_record(&self, records: &[RecordKey]) -> bool {
        records.iter().any(|key| self.records.contains(key))
    }
}

/// Returns the closed duplicates among the places that were merged into `group`.
pub fn find_closed_duplicates<'a>(group: &Group<'a>) -> Vec<ClosedDuplicate<'a>> {
    let mut closures: Vec<ClosedDuplicate> = Vec::new();
    for decision in group.decisions.iter().filter(|_| group.ids.len() > 1) {
        match &decision.kind {
            DecisionKind::MustLink { a, b, .. } => {
                for closure in &mut closures {
                    closure.is_merged |= closure.records.contains(a) != closure.records.contains(b);
                }
            }
            DecisionKind::OverrideFields { place, overrides, records, .. } => {
                for closure in &mut closures {
                    closure.is_merged |= closure.has_common_record(records) && closure.has_other_anchor(group, records);
                }
                let Some(field_override) =
                    overrides.iter().find(|field_override| field_override.field == PlaceField::Status)
                else {
                    continue;
                };
                closures.retain(|closure| closure.is_merged || closure.id != *place);
                if field_override.value != FieldValue::Status(BusinessStatus::Active) && !records.is_empty() {
                    closures.push(ClosedDuplicate { id: *place, records, is_merged: false });
                }
            }
            DecisionKind::Unlock { field: PlaceField::Status, .. } => closures.retain(|closure| closure.is_merged),
            _ => {}
        }
    }
    let has_open_place = |closure: &&ClosedDuplicate| {
        group.ids.iter().any(|(id, anchor)| {
            let is_closed_separately =
                |other: &ClosedDuplicate| other.records.contains(anchor) && !closure.has_common_record(other.records);
            *id != closure.id && !closure.records.contains(anchor) && !closures.iter().any(is_closed_separately)
        })
    };
    closures.iter().filter(has_open_place).copied().collect()
}
