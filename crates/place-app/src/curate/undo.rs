//! Undoes a decision.

use place_domain::curation::DecisionKind;
use place_domain::{LinkReason, RecordKey, Resolution};
use place_ports::{StoredDecision, TransactionMode};
use uuid::Uuid;

use super::{CurationError, CurationResult, CurationService, check_unchanged};
use crate::unit_of_work::UnitOfWork;

impl CurationService<'_> {
    pub async fn undo_decision(&self, decision: Uuid) -> CurationResult<()> {
        let mut unit_of_work = UnitOfWork::begin_transaction(self.store, TransactionMode::ReadWrite).await?;
        let stored =
            unit_of_work.transaction.find_decisions(&[decision]).await?.pop().ok_or(CurationError::DecisionNotFound)?;
        unit_of_work
            .load_components(Vec::new(), vec![stored.component_id.ok_or(CurationError::AlreadyUndone)?])
            .await?;
        if self.expected_updated_at.is_some() {
            check_unchanged(&unit_of_work.read_derived_state().await?, &stored.places, self.expected_updated_at)?;
        }
        unit_of_work.undo_decision(self.author, decision);
        let validate = move |resolution: &Resolution| {
            find_blocking_decision(resolution, &stored)
                .map_or(Ok(()), |id| Err(CurationError::BlockedByLaterDecision(id)))
        };
        unit_of_work.commit_if_valid(validate).await?;
        Ok(())
    }
}

/// Returns the id of a later decision that keeps the records of the merge `undone` in one group.
fn find_blocking_decision(resolution: &Resolution, undone: &StoredDecision) -> Option<Uuid> {
    let DecisionKind::MustLink { a, b, .. } = &undone.decision.kind else { return None };
    let group = resolution
        .groups
        .iter()
        .find(|group| [a, b].iter().all(|key| group.iter_keys().any(|member| member == *key)))?;
    let mut later =
        group.decisions.iter().rev().take_while(|decision| decision.created_at > undone.decision.created_at);
    let keeps_together = |keys: &Vec<RecordKey>| keys.contains(a) && keys.contains(b);
    let has_constraint = |kind: &DecisionKind| {
        kind.get_constraints().is_some_and(|constraints| constraints.must_link_sets.iter().any(keeps_together))
    };
    // If the matching rules now link `a` and `b`, the later decision is not what keeps them together.
    let is_needed = || {
        group
            .members
            .iter()
            .any(|member| member.link.as_ref().is_some_and(|link| matches!(link.reason, LinkReason::Retained { .. })))
    };
    later.find(|decision| has_constraint(&decision.kind) && is_needed()).map(|decision| decision.id)
}
