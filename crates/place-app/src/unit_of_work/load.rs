//! The load stage: reads the stored rows that a change can affect.

use place_domain::{Entry, PlaceId};
use place_ports::{ComponentId, DerivedState, StoreResult, StoredDecision, Transaction};

use super::working_set::WorkingSet;
use super::{ComponentCache, UnitOfWork};

impl UnitOfWork {
    /// Loads every component that the change can affect, and replaces the working set with them. `modified_records`
    /// are new records or new versions, and `component_ids` must include the components of the versions that they
    /// replace.
    pub async fn load_components(
        &mut self,
        modified_records: Vec<Entry>,
        component_ids: Vec<ComponentId>,
    ) -> StoreResult<()> {
        let blocking_keys = modified_records.iter().flat_map(Entry::compute_blocking_keys).collect();
        self.load_components_by_keys(modified_records, component_ids, blocking_keys, ComponentCache::default()).await
    }

    /// Loads like [`Self::load_components`], but with explicit `blocking_keys` and the prefetched `cache`.
    pub async fn load_components_by_keys(
        &mut self,
        modified_records: Vec<Entry>,
        component_ids: Vec<ComponentId>,
        blocking_keys: Vec<u64>,
        mut cache: ComponentCache,
    ) -> StoreResult<()> {
        cache.load_missing(&mut *self.transaction, blocking_keys, &component_ids).await?;
        self.working_set = WorkingSet::from_components(modified_records, component_ids, cache.records, cache.decisions);
        Ok(())
    }

    /// Loads the components of the places `ids`. Returns false if one of `ids` is unknown.
    pub async fn load_places(&mut self, ids: &[PlaceId]) -> StoreResult<bool> {
        let loaded = self.transaction.find_component_ids(ids).await?;
        if !ids.iter().all(|id| loaded.iter().any(|(requested_id, _)| requested_id == id)) {
            return Ok(false);
        }
        self.load_components(Vec::new(), loaded.into_iter().map(|(_, component_id)| component_id).collect()).await?;
        Ok(true)
    }

    /// Reads the stored derived state of the loaded places, without the changes of this unit of work.
    pub async fn read_derived_state(&mut self) -> StoreResult<DerivedState> {
        let component_ids: Vec<ComponentId> = self.working_set.dirty_components.iter().copied().collect();
        self.transaction.load_derived_state(&self.list_place_ids(), &component_ids).await
    }

    /// Returns all decisions on the loaded places, undone ones included.
    pub async fn find_decisions_on_places(&mut self) -> StoreResult<Vec<StoredDecision>> {
        self.transaction.find_decisions_on_places(&self.list_place_ids()).await
    }

    fn list_place_ids(&self) -> Vec<PlaceId> {
        self.working_set.records.iter().flat_map(|record| record.anchored_place_ids.iter().copied()).collect()
    }
}

/// Reads the derived rows that a plan replaces. Runs no query if `component_ids` is empty, because then all affected
/// records are new.
pub async fn load_previous_state(
    transaction: &mut dyn Transaction,
    place_ids: &[PlaceId],
    component_ids: &[ComponentId],
) -> StoreResult<DerivedState> {
    if component_ids.is_empty() {
        return Ok(DerivedState::default());
    }
    transaction.load_derived_state(place_ids, component_ids).await
}
