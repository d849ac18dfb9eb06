//! Applies curators' field overrides, and collects the pending values of overridden fields.

use super::duplicates::find_closed_duplicates;
use super::legacy::{collect_legacy_pending_values, is_legacy_override};
use super::{MergeResult, PendingSourceValue, Provenance, survivorship};
use crate::curation::{Decision, DecisionKind, FieldOverride};
use crate::{BusinessStatus, Entry, FieldValue, Group, PlaceField};

/// An override that no later decision has replaced or removed.
#[derive(Clone, Copy)]
pub struct ActiveOverride<'a> {
    pub field_override: &'a FieldOverride,
    decision: &'a Decision,
    /// It was set on a duplicate of the place, so it applies only where the place has no value.
    is_fallback: bool,
    /// It closed a duplicate, and closes the place because no other record is current.
    is_duplicate_closure: bool,
}

/// Returns the active overrides of `group`, at most one per field.
pub fn get_active_overrides<'a>(group: &Group<'a>) -> impl Iterator<Item = ActiveOverride<'a>> + use<'a> {
    let closed_duplicates = find_closed_duplicates(group);
    let (mut own_overrides, mut fallback_overrides): (Vec<ActiveOverride>, Vec<ActiveOverride>) = Default::default();
    for decision in &group.decisions {
        match &decision.kind {
            DecisionKind::OverrideFields { place, overrides, is_legacy: legacy, records } => {
                // An adopted place has an override for every field, edited or not.
                let is_retired_adoption = *legacy && group.get_live_id() != Some(*place);
                let duplicate = closed_duplicates.iter().find(|closed| closed.was_edited(group, *place, records));
                let is_sole_evidence = duplicate.is_some_and(|closed| !closed.has_other_current_record(group));
                for lock in overrides {
                    let is_duplicate_closure = lock.field == PlaceField::Status && is_sole_evidence;
                    let is_fallback = is_retired_adoption || (duplicate.is_some() && !is_duplicate_closure);
                    if is_fallback && (lock.field == PlaceField::Status || lock.value.to_text().is_none()) {
                        continue;
                    }
                    let list = if is_fallback { &mut fallback_overrides } else { &mut own_overrides };
                    list.retain(|earlier| earlier.field_override.field != lock.field);
                    list.push(ActiveOverride { field_override: lock, decision, is_fallback, is_duplicate_closure });
                }
            }
            DecisionKind::Unlock { field, .. } => {
                for list in [&mut own_overrides, &mut fallback_overrides] {
                    list.retain(|earlier| earlier.field_override.field != *field);
                }
            }
            _ => {}
        }
    }
    for fallback in fallback_overrides {
        match own_overrides.iter_mut().find(|own| own.field_override.field == fallback.field_override.field) {
            Some(own) if is_legacy_override(own.decision) && own.field_override.value.to_text().is_none() => {
                *own = ActiveOverride { is_fallback: false, ..fallback };
            }
            Some(_) => {}
            None => own_overrides.push(fallback),
        }
    }
    own_overrides.into_iter()
}

/// Returns whether a record that the curator did not see when setting the status says that the place is open.
fn has_new_open_record(group: &Group<'_>, decision: &Decision) -> bool {
    let DecisionKind::OverrideFields { records, .. } = &decision.kind else { return false };
    let (seen, unseen): (Vec<&Entry>, Vec<&Entry>) =
        group.iter_entries().partition(|entry| records.contains(entry.get_key()));
    unseen.iter().any(|entry| {
        let (record, serial) = (entry.get_record(), entry.features.licence_serial);
        let is_reissue = serial.is_some() && seen.iter().any(|other| other.features.licence_serial == serial);
        record.is_listed_and_open()
            && (entry.features.is_licence || record.status == Some(BusinessStatus::Active))
            && !is_reissue
    })
}

/// Applies the active overrides of `group` to `merged`, and fills its `pending_values`.
pub fn apply_overrides<'a>(merged: &mut MergeResult<'a>, group: &Group<'a>) {
    if group.decisions.is_empty() {
        return;
    }
    let address_before = (merged.place.get_address().map(str::to_owned), merged.place.sido);
    for ActiveOverride { field_override: lock, decision, is_fallback, is_duplicate_closure } in
        get_active_overrides(group)
    {
        let source_value = merged.place.get_field(lock.field);
        if is_fallback && source_value.to_text().is_some() {
            continue;
        }
        let is_reopened = source_value == FieldValue::Status(BusinessStatus::Active)
            && (is_duplicate_closure || has_new_open_record(group, decision));
        // An empty source value never becomes a pending value.
        if let Some(Provenance::Record(key)) = merged.get_provenance(lock.field)
            && source_value.to_text().is_some()
            && (source_value.to_text() != lock.source_value.to_text() || is_reopened)
        {
            merged.pending_values.push(PendingSourceValue {
                field: lock.field,
                value: source_value,
                source: &key.source,
                legacy_decision: None,
            });
        }
        let legacy = collect_legacy_pending_values(group, lock.field, decision, merged.place.position);
        merged.pending_values.retain(|pending| {
            legacy
                .iter()
                .all(|legacy_value| (legacy_value.field, &legacy_value.value) != (pending.field, &pending.value))
        });
        merged.pending_values.extend(legacy);
        merged.pending_values.retain(|pending| {
            pending.field != lock.field
                || (pending.value.to_text() != lock.value.to_text()
                    && !is_rejected(group, pending.field, &pending.value))
        });
        merged.place.set_field(lock.field, lock.value.clone());
        if lock.field == PlaceField::Tel {
            merged.place.tel_source.clone_from(&lock.attributed_source);
        }
        merged.provenance[lock.field as usize] = Some(Provenance::Decision(decision));
    }
    merged.pending_values.dedup_by(|a, b| a.field == b.field && a.value == b.value);
    if merged.place.get_address() != address_before.0.as_deref() {
        survivorship::derive_area(&mut merged.place, address_before.1.map(crate::Sido::get_short_name));
    }
}

fn is_rejected(group: &Group<'_>, pending_field: PlaceField, pending_value: &FieldValue) -> bool {
    group.decisions.iter().any(|decision| {
        matches!(&decision.kind, DecisionKind::RejectPendingValue { field, value, .. } if *field == pending_field && value == pending_value)
    })
}
