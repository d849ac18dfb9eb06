//! Stores a prepared import in batches.

use std::io;
use std::sync::Arc;

use place_ports::{ImportReport, TransactionMode};
use tokio::sync::oneshot;

use super::editions::{NewerEditions, save_edition};
use super::summary::add_record_counts;
use super::{ImportError, ImportJob, MAX_REPORT_MESSAGES, batches};
use crate::ingest::ingest_batch;
use crate::unit_of_work::UnitOfWork;
use crate::withdraw;

impl ImportJob {
    /// Stores the import. `progress` receives the number of rows processed. Each batch is a separate transaction, so an
    /// interrupted import can be run again.
    ///
    /// `report_message` receives the duplicate-id conflicts and import-level notices. The result has the first
    /// `MAX_REPORT_MESSAGES` of all messages.
    pub async fn run_import(
        self,
        progress: impl Fn(u64),
        report_message: impl Fn(&str),
    ) -> Result<ImportReport, ImportError> {
        let Self {
            store,
            options,
            sorter,
            input,
            file_names,
            mut summary,
            mut row_messages,
            notices,
            mut withdrawal_plans,
            ..
        } = self;
        let transaction_mode = if options.dry_run { TransactionMode::ReadOnly } else { TransactionMode::ReadWrite };
        let (sources, input) = (input.list_sources(), Arc::new(input));
        let mut newer_editions = NewerEditions::default();
        for source in &sources {
            if let Some(edition) = input.find_oldest_edition(source) {
                newer_editions.0.extend(store.find_newer_editions(source, edition).await?);
            }
        }

        let (mut batches, producer) =
            batches::spawn_batch_producer(store.clone(), sorter, input.clone(), transaction_mode);
        let (mut row_count, mut record_count, mut merged_count, mut created_count, mut new_unlocated_count) =
            (0, 0, 0, 0, 0);
        let (mut new_count, mut changed_count) = (0, 0);
        let mut current = batches.recv().await.map(|batch| (batch, Default::default()));
        while let Some((batch, component_cache)) = current {
            let (planned_sender, planned_receiver) = oneshot::channel();
            let prefetch_task = tokio::spawn(batches::prefetch_batch(store.clone(), batches, planned_receiver));
            let mut write_set = None;
            if batch.records.is_empty() {
                planned_sender.send(()).ok();
            } else {
                let mut unit_of_work = UnitOfWork::begin_transaction(&*store, transaction_mode).await?;
                unit_of_work.notify_when_planned(planned_sender);
                let ingest_result = ingest_batch(unit_of_work, batch.records, &newer_editions, component_cache).await?;
                new_count += ingest_result.new_count as u64;
                changed_count += ingest_result.changed_count as u64;
                summary.outdated += ingest_result.outdated_keys.len() as u64;
                created_count += ingest_result.outcome.place_count_delta;
                merged_count += ingest_result.outcome.merged_count_delta;
                new_unlocated_count += ingest_result.outcome.new_unlocated_count;
                write_set = ingest_result.outcome.write_set;
            }
            row_count += batch.row_count;
            record_count += batch.record_count;
            progress(row_count);
            (current, batches) = prefetch_task.await.map_err(io::Error::other)??;
            if let Some(((_, component_cache), write_set)) = current.as_mut().zip(write_set) {
                component_cache.invalidate_components(&write_set);
            }
        }
        let conflicts = producer.await.map_err(io::Error::other)??.add_to_summary(&mut summary, &file_names);
        conflicts.iter().chain(&notices).for_each(|message| report_message(message));
        add_record_counts(&mut summary, record_count, new_count, changed_count);
        summary.merged = merged_count.try_into().unwrap_or_default();
        summary.places_created = created_count.try_into().unwrap_or_default();

        // Withdraw last, so that a reissued record is stored before its predecessor is withdrawn.
        for plan in &mut withdrawal_plans {
            let edition = input.load_editions.get(&plan.coverage.source).copied();
            while let Some(mut keys) = plan.read_next_missing_keys(&*store).await? {
                keys.retain(|key| !edition.is_some_and(|edition| newer_editions.has_row(key, edition)));
                for keys in keys.chunks(withdraw::BATCH_SIZE) {
                    let started_at = plan.coverage.started_at;
                    summary.withdrawn +=
                        withdraw::withdraw_missing_records(&*store, transaction_mode, keys, edition, started_at).await?
                            as u64;
                }
            }
        }

        let unlocated =
            store.count_unlocated_records().await?.into_iter().filter(|(source, _)| sources.contains(source));
        summary.unlocated = unlocated.map(|(_, count)| count).sum();
        if options.dry_run {
            summary.unlocated += new_unlocated_count;
        }
        row_messages.extend(conflicts);
        let import_report = ImportReport {
            summary,
            rejections: notices.into_iter().chain(row_messages).take(MAX_REPORT_MESSAGES).collect(),
        };
        if !options.dry_run {
            for source in &sources {
                let plan = withdrawal_plans.iter().find(|plan| plan.coverage.source == *source);
                for edition in input.build_editions(source, plan.map(|plan| &plan.extent)) {
                    save_edition(&*store, &edition).await?;
                }
            }
            store.save_import_report(&sources, &import_report).await?;
        }
        Ok(import_report)
    }
}
