//! The overrides and pending values that were adopted from the reference service.

use super::PendingSourceValue;
use crate::curation::{Decision, DecisionKind};
use crate::{Entry, Group, PlaceField};

pub fn is_legacy_override(decision: &Decision) -> bool {
    matches!(decision.kind, DecisionKind::OverrideFields { is_legacy: true, .. })
}

/// Returns the legacy pending values of `overridden_field` that neither a later edit nor another value from their
/// source has superseded.
pub fn collect_legacy_pending_values<'a>(
    group: &Group<'a>,
    overridden_field: PlaceField,
    lock: &Decision,
    position: crate::Position,
) -> Vec<PendingSourceValue<'a>> {
    let pending = |decision: &&'a Decision| {
        let DecisionKind::LegacyPendingValue { field, value, source, .. } = &decision.kind else { return None };
        let iter_source_records = || {
            group
                .iter_entries()
                .map(Entry::get_record)
                .filter(|record| record.key.source == *source && record.get_details().is_legacy.is_none())
        };
        let has_value = |record| {
            super::merge_single_record(record, position)
                .is_some_and(|single_record_place| single_record_place.get_field(*field).to_text() == value.to_text())
        };
        let is_pending = *field == overridden_field
            && is_legacy_override(lock)
            && (iter_source_records().next().is_none() || iter_source_records().any(has_value));
        is_pending.then(|| PendingSourceValue {
            field: *field,
            value: value.clone(),
            source,
            legacy_decision: Some(decision),
        })
    };
    group.decisions.iter().filter_map(pending).collect()
}
