//! The apply stage: writes the change sets of a plan, and commits.

use place_ports::{ChangeSet, DerivedState, RegistryVersion, StoreResult, Transaction, TransactionMode};
use tokio::sync::oneshot;

use super::component_cache::WriteSet;
use super::outcome::CommitOutcome;
use super::plan::Plan;

/// Writes and commits `plan`. If `transaction_mode` is read-only, only computes the outcome. Notifies `planned_sender`
/// when only database writes remain.
pub async fn apply_plan(
    transaction: &mut dyn Transaction,
    transaction_mode: TransactionMode,
    mut plan: Plan<'_, '_>,
    previous_state: &DerivedState,
    planned_sender: Option<oneshot::Sender<()>>,
) -> StoreResult<CommitOutcome> {
    let is_writable = transaction_mode == TransactionMode::ReadWrite;
    let write_changes = async |changes: &ChangeSet<'_>| {
        if is_writable { transaction.write_changes(changes).await } else { Ok(()) }
    };
    let (record_changes, blocking_keys) = plan.build_record_changes();
    let build_and_write_places = async {
        let (place_changes, new_pending_count) = plan.build_place_changes(previous_state);
        // A send fails only if the import no longer waits for it.
        planned_sender.and_then(|sender| sender.send(()).ok());
        write_changes(&place_changes).await?;
        StoreResult::Ok((place_changes, new_pending_count))
    };
    // The database stores the records while the places are merged.
    let ((), (place_changes, new_pending_count)) =
        futures_util::try_join!(write_changes(&record_changes), build_and_write_places)?;
    if is_writable {
        transaction.commit(plan.last_component_id).await?;
    }

    let mut outcome = CommitOutcome::from_changes(&record_changes, &place_changes, previous_state, new_pending_count);
    if is_writable && !outcome.row_counts.is_empty() {
        let head = transaction.get_head();
        outcome.write_set = Some(WriteSet {
            versions: [head.version, RegistryVersion(head.now)],
            previous_component_ids: plan.get_previous_component_ids().iter().copied().collect(),
            blocking_keys,
        });
    }
    Ok(outcome)
}
