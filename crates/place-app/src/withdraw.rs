//! Marks records as no longer listed. They stay stored, so that their ids resolve.

use chrono::{DateTime, NaiveDateTime, Utc};
use place_domain::{Entry, Record, RecordKey, Source};
use place_ports::{RegistryRepository, StoreResult, StoredRecord, TransactionMode};

use crate::unit_of_work::UnitOfWork;
use crate::update::update_records;

pub(crate) const BATCH_SIZE: usize = 2000;

/// Retracts all records of a `source` that was imported by mistake, so that they no longer count as evidence. Importing
/// the source again replaces them. Returns the number of records that were not yet withdrawn, or `None` if `source` has
/// no record.
pub async fn withdraw_source(store: &dyn RegistryRepository, source: &Source) -> StoreResult<Option<usize>> {
    let (mut last_key, mut listed_count) = (RecordKey { source: source.clone(), id: String::new() }, None);
    loop {
        let mut unit_of_work = UnitOfWork::begin_transaction(store, TransactionMode::ReadWrite).await?;
        unit_of_work.transaction.delete_editions(source).await?;
        let mut page = unit_of_work.transaction.list_records_after(Some(&last_key), BATCH_SIZE).await?;
        page.retain(|stored| stored.record.key.source == *source);
        let Some(last) = page.last() else { return Ok(listed_count) };
        last_key = last.record.key.clone();
        *listed_count.get_or_insert(0) += page.iter().filter(|stored| !stored.record.withdrawn).count();
        let retract = |stored: StoredRecord| {
            (Entry::new(Record { withdrawn: true, retracted: true, ..stored.record }), stored.assignment.component_id)
        };
        let (modified_records, component_ids) =
            page.into_iter().filter(|stored| !stored.record.retracted).map(retract).unzip();
        unit_of_work.load_components(modified_records, component_ids).await?;
        unit_of_work.commit_changes().await?;
    }
}

/// Withdraws the records `keys`, which `edition` lacks, except those stored after `started_at`. Returns the number
/// withdrawn.
pub(crate) async fn withdraw_missing_records(
    store: &dyn RegistryRepository,
    transaction_mode: TransactionMode,
    keys: &[RecordKey],
    edition: Option<NaiveDateTime>,
    started_at: DateTime<Utc>,
) -> StoreResult<usize> {
    let withdraw = |stored: StoredRecord| {
        let is_candidate = stored.received_at <= started_at && !stored.record.withdrawn;
        let mut versioned = stored.into_versioned();
        versioned.withdraw_in_edition(edition);
        (is_candidate && versioned.record.withdrawn).then_some(versioned)
    };
    let (count, unit_of_work) = update_records(
        UnitOfWork::begin_transaction(store, transaction_mode).await?,
        &keys.iter().collect::<Vec<_>>(),
        withdraw,
    )
    .await?;
    unit_of_work.commit_changes().await?;
    Ok(count)
}
