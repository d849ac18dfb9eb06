//! Compares the stored state with a fresh resolution of the records, decisions and ids, and repairs differences.

use std::collections::BTreeMap;

use place_domain::{Entry, RecordKey};
use place_ports::{ChangeSet, ComponentId, RegistryRepository, StoreResult, TransactionMode};
use serde::Serialize;

use crate::unit_of_work::{ComponentCache, UnitOfWork};

const PAGE_SIZE: usize = 2000;

#[derive(Debug, Default, Serialize)]
pub struct VerificationReport {
    pub records: u64,
    /// Number of differing rows, by kind. Without `repair`, a row is counted once per page that touches it.
    pub differences: BTreeMap<&'static str, usize>,
    /// Possibly wrong effects of an earlier release's decisions, which a curator must review.
    pub findings: Vec<String>,
    #[serde(skip)]
    pub regrouping: RegroupingCounts,
}

/// The changes to the set of places that a repair makes.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegroupingCounts {
    /// Places that became part of an older place.
    pub merged_count: i64,
    /// Places that were separated from another.
    pub split_count: i64,
}

/// Verifies the registry in one transaction per page, so that the service can keep running. `progress` receives the
/// number of records checked so far.
pub async fn verify_registry(
    store: &dyn RegistryRepository,
    repair: bool,
    progress: impl Fn(u64),
) -> StoreResult<VerificationReport> {
    let transaction_mode = if repair { TransactionMode::ReadWrite } else { TransactionMode::ReadOnly };
    let mut report =
        VerificationReport { findings: store.find_open_upgrade_findings().await?, ..VerificationReport::default() };

    // Verify blocking keys first, because resolution finds its candidates through them.
    let mut last_key = None;
    loop {
        let mut unit_of_work = UnitOfWork::begin_transaction(store, transaction_mode).await?;
        let Some((_, keys)) = read_next_page(&mut unit_of_work, &mut last_key).await? else { break };
        let changes = ChangeSet {
            added_blocking_keys: unit_of_work.transaction.find_missing_blocking_keys(&keys).await?,
            ..ChangeSet::default()
        };
        if repair {
            unit_of_work.transaction.write_changes(&changes).await?;
            unit_of_work.transaction.commit(unit_of_work.transaction.get_head().last_component_id).await?;
        }
        report.add_differences(changes.count_rows_by_kind());
    }

    last_key = None;
    loop {
        let mut unit_of_work = UnitOfWork::begin_transaction(store, transaction_mode).await?;
        let Some((component_ids, keys)) = read_next_page(&mut unit_of_work, &mut last_key).await? else {
            return Ok(report);
        };
        report.records += component_ids.len() as u64;
        unit_of_work
            .load_components_by_keys(
                Vec::new(),
                component_ids,
                keys.into_iter().map(|(key, _)| key).collect(),
                ComponentCache::default(),
            )
            .await?;
        let outcome = unit_of_work.commit_changes().await?;
        let merged_count = outcome.newly_retired_count as i64;
        report.regrouping.merged_count += merged_count;
        report.regrouping.split_count += outcome.place_count_delta + merged_count;
        report.add_differences(outcome.row_counts);
        progress(report.records);
    }
}

type KeyPage = (Vec<ComponentId>, Vec<(u64, ComponentId)>);

/// Reads the page after `last_key`. Returns each record's component id and the records' expected blocking keys.
async fn read_next_page(
    unit_of_work: &mut UnitOfWork,
    last_key: &mut Option<RecordKey>,
) -> StoreResult<Option<KeyPage>> {
    let page = unit_of_work.transaction.list_records_after(last_key.as_ref(), PAGE_SIZE).await?;
    let Some(last) = page.last() else { return Ok(None) };
    *last_key = Some(last.record.key.clone());
    let component_ids = page.iter().map(|stored| stored.assignment.component_id).collect();
    let keys = page.into_iter().flat_map(|stored| {
        Entry::new(stored.record).compute_blocking_keys().map(move |key| (key, stored.assignment.component_id))
    });
    Ok(Some((component_ids, itertools::Itertools::unique(keys).collect())))
}

impl VerificationReport {
    fn add_differences(&mut self, row_counts: Vec<(&'static str, usize)>) {
        for (kind, row_count) in row_counts {
            *self.differences.entry(kind).or_default() += row_count;
        }
    }
}
