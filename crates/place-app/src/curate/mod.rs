//! Curators' decisions. Each decision is one transaction, and its id is returned so that it can be undone.
//!
//! A decision is built from the stored groups, which are what the curator saw. Only the commit resolves records.

mod edit;
mod error;
mod links;
mod pending_values;
mod undo;

use chrono::{DateTime, Utc};
use place_domain::{Group, PlaceId};
use place_ports::{DerivedState, RegistryRepository, StoredDecision, StoredPlace, TransactionMode};

pub use error::CurationError;
use error::CurationResult;
pub use links::{preview_merge, preview_record_merge};
pub use pending_values::BatchResult;

use crate::unit_of_work::UnitOfWork;

/// Makes decisions on behalf of the curator `author`.
pub struct CurationService<'a> {
    pub store: &'a dyn RegistryRepository,
    pub author: &'a str,
    /// The `updatedAt` that the curator read, or the later one of two places. If a place has changed since, the call
    /// fails with [`CurationError::PlaceChanged`].
    pub expected_updated_at: Option<DateTime<Utc>>,
}

impl CurationService<'_> {
    async fn begin_for_places(&self, ids: &[PlaceId]) -> CurationResult<(UnitOfWork, DerivedState)> {
        let mut unit_of_work = UnitOfWork::begin_transaction(self.store, TransactionMode::ReadWrite).await?;
        if !unit_of_work.load_places(ids).await? {
            return Err(CurationError::PlaceNotFound);
        }
        let derived_state = unit_of_work.read_derived_state().await?;
        check_unchanged(&derived_state, &ids[..1], self.expected_updated_at)?;
        Ok((unit_of_work, derived_state))
    }
}

/// Returns the live id and the group that `id` resolves to.
pub(crate) fn find_group<'r, 'a>(groups: &'r [Group<'a>], id: PlaceId) -> CurationResult<(PlaceId, &'r Group<'a>)> {
    let group = groups.iter().find(|group| group.ids.iter().any(|(other_id, _)| *other_id == id));
    group.and_then(|group| Some((group.get_live_id()?, group))).ok_or(CurationError::PlaceNotFound)
}

/// Returns the place ids that the undone decisions among `decisions` generated.
pub(crate) fn find_abandoned_ids(decisions: &[StoredDecision]) -> Vec<PlaceId> {
    let undone = decisions.iter().filter(|stored| stored.undone.is_some());
    let id_moves = undone
        .filter_map(|stored| stored.decision.kind.get_constraints())
        .flat_map(|constraints| &constraints.id_moves);
    id_moves.filter(|id_move| id_move.from.is_none()).map(|id_move| id_move.id).collect()
}

fn find_live_place(derived_state: &DerivedState, id: PlaceId) -> CurationResult<&StoredPlace> {
    let live_id =
        derived_state.retired_ids.iter().find(|retired| retired.id == id).map_or(id, |retired| retired.successor);
    derived_state.places.iter().find(|stored| stored.id == live_id).ok_or(CurationError::PlaceNotFound)
}

/// Fails if the place of one of `ids` has changed after `expected_updated_at`.
fn check_unchanged(
    derived_state: &DerivedState,
    ids: &[PlaceId],
    expected_updated_at: Option<DateTime<Utc>>,
) -> CurationResult<()> {
    let mut places = ids.iter().filter_map(|id| find_live_place(derived_state, *id).ok());
    let is_outdated = expected_updated_at
        .is_some_and(|expected_updated_at| places.any(|stored| stored.updated_at > expected_updated_at));
    if is_outdated { Err(CurationError::PlaceChanged) } else { Ok(()) }
}
