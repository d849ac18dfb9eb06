//! A cache of the stored components that a unit of work may affect. An import prefetches the components of its next
//! batch while it writes the current one, which minimizes reads under the write lock.

use chrono::{DateTime, Utc};
use place_domain::Entry;
use place_domain::versioning::VersionedRecord;
use place_ports::{
    ComponentId, RecordAssignment, RegistryRepository, RegistryVersion, StoreResult, StoredDecision, StoredRecord,
    Transaction, TransactionMode,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// Complete components, as of one version of the registry.
#[derive(Default)]
pub struct ComponentCache {
    version: RegistryVersion,
    /// Every component that has one of these blocking keys is cached.
    blocking_keys: FxHashSet<u64>,
    pub(super) records: Vec<(Entry, RecordAssignment, DateTime<Utc>)>,
    pub(super) decisions: Vec<StoredDecision>,
}

/// The components and blocking keys that a commit may have changed.
#[derive(Debug, Default)]
pub struct WriteSet {
    /// The registry versions before and after the commit.
    pub(super) versions: [RegistryVersion; 2],
    pub(super) previous_component_ids: FxHashSet<ComponentId>,
    /// The blocking keys of all records in the written components.
    pub(super) blocking_keys: Vec<u64>,
}

impl ComponentCache {
    /// Reads the components that share a blocking key with `records`, without taking the write lock.
    pub async fn prefetch_components(store: &dyn RegistryRepository, records: &[Entry]) -> StoreResult<Self> {
        let (mut component_cache, mut snapshot) =
            (Self::default(), store.begin_transaction(TransactionMode::ReadOnly).await?);
        component_cache
            .load_missing(&mut *snapshot, records.iter().flat_map(Entry::compute_blocking_keys).collect(), &[])
            .await?;
        Ok(component_cache)
    }

    /// Evicts what the write set changed, if its commit directly follows the cached version.
    pub fn invalidate_components(
        &mut self,
        WriteSet { versions: [before, after], previous_component_ids, blocking_keys }: &WriteSet,
    ) {
        if self.version == *before {
            self.records.retain(|(_, assignment, _)| !previous_component_ids.contains(&assignment.component_id));
            self.decisions.retain(|stored| {
                stored.component_id.is_none_or(|component_id| !previous_component_ids.contains(&component_id))
            });
            for key in blocking_keys {
                self.blocking_keys.remove(key);
            }
            self.version = *after;
        }
    }

    /// Reads the uncached components that are in `component_ids` or have one of `blocking_keys`. Clears the cache first
    /// if the registry has a commit that was not passed to [`Self::invalidate_components`].
    pub(super) async fn load_missing(
        &mut self,
        transaction: &mut dyn Transaction,
        mut blocking_keys: Vec<u64>,
        component_ids: &[ComponentId],
    ) -> StoreResult<()> {
        if self.version != transaction.get_head().version {
            *self = Self { version: transaction.get_head().version, ..Self::default() };
        }
        let cached_ids: FxHashSet<ComponentId> =
            self.records.iter().map(|(_, assignment, _)| assignment.component_id).collect();
        let component_ids: Vec<ComponentId> =
            component_ids.iter().copied().filter(|component_id| !cached_ids.contains(component_id)).collect();
        blocking_keys.retain(|key| self.blocking_keys.insert(*key));
        if blocking_keys.is_empty() && component_ids.is_empty() {
            return Ok(());
        }

        blocking_keys.sort_unstable_by_key(|key| key.cast_signed());
        let component_rows = transaction.load_components(&blocking_keys, &component_ids).await?;
        let records = component_rows
            .records
            .into_par_iter()
            .with_min_len(256)
            .filter(|stored| !cached_ids.contains(&stored.assignment.component_id));
        self.records.par_extend(records.map(|StoredRecord { record, versions, assignment, received_at }| {
            (VersionedRecord { record, versions }.into(), assignment, received_at)
        }));
        self.decisions.extend(
            component_rows
                .decisions
                .into_iter()
                .filter(|stored| stored.component_id.is_none_or(|component_id| !cached_ids.contains(&component_id))),
        );
        Ok(())
    }
}
