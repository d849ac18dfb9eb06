//! Publishes an event with a new `updatedAt` for every place id.
//!
//! A database restore moves `updatedAt` backwards. A consumer that keeps the newest version of a place would therefore
//! keep the values that the restore discarded.

use chrono::{DateTime, TimeDelta, Utc};
use place_domain::{PlaceId, RecordKey};
use place_ports::{Change, ChangeKind, ChangeSet, DerivedState, RegistryRepository, StoreResult, TransactionMode};

use crate::ids::IdGenerator;

const RECORDS_PER_TRANSACTION: usize = 2000;

/// Returns the number of ids, live and retired. It changes no value, and can be repeated after an interruption.
/// `progress` is given the number of ids so far.
pub async fn republish_places(store: &dyn RegistryRepository, progress: impl Fn(u64)) -> StoreResult<u64> {
    let mut last_key: Option<RecordKey> = None;
    let mut id_count = 0;
    loop {
        let mut transaction = store.begin_transaction(TransactionMode::ReadWrite).await?;
        let records = transaction.list_records_after(last_key.as_ref(), RECORDS_PER_TRANSACTION).await?;
        let Some(last) = records.last() else { return Ok(id_count) };
        last_key = Some(last.record.key.clone());

        // Every id is anchored to exactly one record.
        let ids: Vec<PlaceId> =
            records.iter().flat_map(|stored| stored.assignment.anchored_place_ids.iter().copied()).collect();
        let head = transaction.get_head();
        let changes = build_change_set(transaction.load_derived_state(&ids, &[]).await?, head.now);
        transaction.write_changes(&changes).await?;
        transaction.commit(head.last_component_id).await?;
        id_count += changes.log_entries.len() as u64;
        progress(id_count);
    }
}

fn build_change_set(derived_state: DerivedState, now: DateTime<Utc>) -> ChangeSet<'static> {
    let mut changes = ChangeSet {
        changed_places: derived_state.places,
        retired_ids: derived_state.retired_ids,
        ..ChangeSet::default()
    };
    let live = changes.changed_places.iter_mut().map(|stored| (stored.id, &mut stored.updated_at));
    let retired = changes.retired_ids.iter_mut().map(|retired| (retired.id, &mut retired.updated_at));
    let mut id_generator = IdGenerator::from_timestamp(now);
    for (place, updated_at) in live.chain(retired) {
        *updated_at = now.max(*updated_at + TimeDelta::microseconds(1));
        let (event_id, kind) = (id_generator.generate_id(), ChangeKind::Updated);
        changes.log_entries.push(Change { event_id, place, at: now, kind, fields: Vec::new(), successor: None });
    }
    changes
}
