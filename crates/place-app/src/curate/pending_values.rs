//! Approves and rejects the values that sources propose for locked fields.

use place_domain::curation::DecisionKind;
use place_domain::place_merger::merge_sources;
use place_domain::{PlaceField, PlaceId};
use place_ports::{DerivedState, PendingValue, TransactionMode};
use uuid::Uuid;

use super::{CurationError, CurationResult, CurationService, check_unchanged, find_group, find_live_place};
use crate::unit_of_work::UnitOfWork;

#[derive(Default)]
pub struct BatchResult {
    pub decision_ids: Vec<Uuid>,
    /// Number of pending values that were already approved or rejected, or that their source had replaced.
    pub conflict_count: usize,
}

impl CurationService<'_> {
    /// Applies the pending value. A source's road and lot addresses are approved together.
    pub async fn approve_pending_value(&self, pending: Uuid) -> CurationResult {
        let (unit_of_work, derived_state, pending) = self.begin_for_pending_value(pending).await?;

        let paired_address = derived_state.pending_values.iter().find(|other| {
            let is_other_address =
                is_address_field(other.field) && is_address_field(pending.field) && other.field != pending.field;
            is_other_address && other.place == pending.place && other.source == pending.source
        });
        let approved_values = paired_address.cloned().into_iter().chain([pending]).collect();
        self.approve_values(unit_of_work, &derived_state, approved_values).await
    }

    pub async fn approve_all_pending_values(&self, id: PlaceId) -> CurationResult {
        let (unit_of_work, derived_state) = self.begin_for_places(&[id]).await?;
        let (place, _) = find_group(&unit_of_work.restore_groups(), id)?;
        let mut approved_values: Vec<_> =
            derived_state.pending_values.iter().filter(|pending| pending.place == place).cloned().collect();
        approved_values.sort_by_key(|pending| (pending.field, std::cmp::Reverse(pending.detected_at)));
        approved_values.dedup_by_key(|pending| pending.field);
        self.approve_values(unit_of_work, &derived_state, approved_values).await
    }

    /// Rejects the pending value, so that the same value never becomes pending again.
    pub async fn reject_pending_value(&self, pending: Uuid) -> CurationResult {
        let (mut unit_of_work, _, pending) = self.begin_for_pending_value(pending).await?;
        let kind = DecisionKind::RejectPendingValue {
            place: pending.place,
            field: pending.field,
            value: pending.value.clone(),
        };
        let decision = unit_of_work.create_decision(self.author, kind, vec![pending.place]);
        unit_of_work.mark_pending_resolved(pending);
        unit_of_work.commit_changes().await?;
        Ok(decision)
    }

    /// Approves or rejects each of the pending values `ids`, in a separate transaction.
    pub async fn decide_pending_values(&self, ids: &[Uuid], should_approve: bool) -> CurationResult<BatchResult> {
        let (mut snapshot, mut unresolved_values) =
            (self.store.begin_transaction(TransactionMode::ReadOnly).await?, Vec::new());
        for id in ids {
            unresolved_values
                .extend(snapshot.find_pending_value(*id).await?.filter(|pending| pending.component_id.is_some()));
        }
        drop(snapshot);

        let mut batch_result =
            BatchResult { conflict_count: ids.len() - unresolved_values.len(), ..BatchResult::default() };
        // Approving one address approves the other with it.
        let get_deduplication_key = |pending: &PendingValue| {
            let is_joint = should_approve && is_address_field(pending.field);
            (pending.place, pending.source.clone(), (!is_joint).then_some(pending.id))
        };
        for pending in
            itertools::Itertools::unique_by(unresolved_values.iter(), |pending| get_deduplication_key(pending))
        {
            match if should_approve {
                self.approve_pending_value(pending.id).await
            } else {
                self.reject_pending_value(pending.id).await
            } {
                Err(CurationError::PendingNotFound | CurationError::PendingAlreadyResolved) => {
                    batch_result.conflict_count += 1
                }
                result => batch_result.decision_ids.push(result?),
            }
        }
        Ok(batch_result)
    }

    async fn begin_for_pending_value(&self, id: Uuid) -> CurationResult<(UnitOfWork, DerivedState, PendingValue)> {
        let mut unit_of_work = UnitOfWork::begin_transaction(self.store, TransactionMode::ReadWrite).await?;
        let pending = unit_of_work.transaction.find_pending_value(id).await?.ok_or(CurationError::PendingNotFound)?;
        unit_of_work
            .load_components(Vec::new(), vec![pending.component_id.ok_or(CurationError::PendingAlreadyResolved)?])
            .await?;
        let derived_state = unit_of_work.read_derived_state().await?;
        check_unchanged(&derived_state, &[pending.place], self.expected_updated_at)?;
        Ok((unit_of_work, derived_state, pending))
    }

    async fn approve_values(
        &self,
        mut unit_of_work: UnitOfWork,
        derived_state: &DerivedState,
        approved_values: Vec<PendingValue>,
    ) -> CurationResult {
        let place = approved_values.first().ok_or(CurationError::PendingNotFound)?.place;
        let mut values: Vec<_> = approved_values.iter().map(|pending| (pending.field, pending.value.clone())).collect();
        // If the sources supply only one of the two addresses, clear the other, which belongs to the previous site.
        if let [(requested, _)] = values.iter().filter(|(field, _)| is_address_field(*field)).collect::<Vec<_>>()[..] {
            let position = find_live_place(derived_state, place)?.place.position;
            let source_values = merge_sources(find_group(&unit_of_work.restore_groups(), place)?.1, Some(position))
                .map(|merged| merged.place);
            let other =
                if *requested == PlaceField::AddressRoad { PlaceField::AddressJibun } else { PlaceField::AddressRoad };
            values.extend(
                source_values
                    .map(|source_values| (other, source_values.get_field(other)))
                    .filter(|(_, value)| value.to_text().is_none()),
            );
        }
        let decision = self.add_override_decision(&mut unit_of_work, derived_state, place, values)?;
        approved_values.into_iter().for_each(|pending| unit_of_work.mark_pending_resolved(pending));
        unit_of_work.commit_changes().await?;
        Ok(decision)
    }
}

fn is_address_field(field: PlaceField) -> bool {
    matches!(field, PlaceField::AddressRoad | PlaceField::AddressJibun)
}
