//! Upgrades the decisions and places of an earlier release to the current rules.

mod version_1;

use place_ports::{RegistryRepository, StoreResult, TransactionMode};

use crate::verify::{RegroupingCounts, verify_registry};

/// Increment this whenever the same records and decisions resolve to different places.
const RULES_VERSION: i32 = 3;
const DECISIONS_PER_PAGE: usize = 1000;

/// Completes and repairs the decisions that version 1 of the rules stored. It must finish before any of those
/// decisions is undone.
pub async fn upgrade_decisions(store: &dyn RegistryRepository) -> StoreResult<()> {
    let stored = store.get_rules_version().await?;
    if stored.version > 1 {
        return Ok(());
    }
    let mut after = None;
    loop {
        let page = store
            .begin_transaction(TransactionMode::ReadOnly)
            .await?
            .find_decisions_after(after, DECISIONS_PER_PAGE)
            .await?;
        let Some(last) = page.last() else { return Ok(()) };
        after = Some(last.decision.id);
        for decision in page.iter().filter(|decision| decision.decision.created_at < stored.version_1_ended_at) {
            let findings = version_1::upgrade_decision(store, decision.decision.id).await?;
            store.save_upgrade_findings(&findings).await?;
        }
    }
}

/// Derives all places again if an earlier version of the rules made them. Call [`upgrade_decisions`] first.
///
/// Each step is an idempotent transaction, so reads and writes continue, and an interrupted upgrade resumes. Returns
/// the counts of this run, or `None` if there was nothing to derive.
pub async fn upgrade_places(store: &dyn RegistryRepository) -> StoreResult<Option<RegroupingCounts>> {
    let stored = store.get_rules_version().await?;
    if stored.version >= RULES_VERSION {
        return Ok(None);
    }
    if store.begin_transaction(TransactionMode::ReadOnly).await?.list_records_after(None, 1).await?.is_empty() {
        return store.set_rules_version(RULES_VERSION).await.map(|()| None);
    }
    tracing::info!(from = stored.version, to = RULES_VERSION, "deriving the places under the new rules");
    let report = verify_registry(store, true, |_| ()).await?;
    store.set_rules_version(RULES_VERSION).await?;
    let RegroupingCounts { merged_count, split_count } = report.regrouping;
    let (changed_rows, finding_count) = (serde_json::json!(report.differences).to_string(), report.findings.len());
    tracing::info!(merged_count, split_count, changed_rows, finding_count, "the places follow the new rules");
    Ok(Some(report.regrouping))
}
