//! Reads the sorted rows and drops unchanged records while the caller writes the previous batch.

use std::io;
use std::sync::Arc;

use crate::unit_of_work::ComponentCache;
use itertools::Itertools;
use place_domain::versioning::VersionedRecord;
use place_domain::{Entry, RecordKey};
use place_ports::{RegistryRepository, StoreResult, TransactionMode, compute_fingerprint, serialize_record};
use rayon::prelude::*;
use tokio::sync::mpsc::{self, Receiver};
use tokio::task::{JoinHandle, spawn_blocking};

use super::ImportError;
use super::duplicates::DuplicateRows;
use super::external_sorter::{ExternalSorter, SerializedRow};
use super::input::InputFiles;

/// Small enough that a curator's edit waits well under a second for the write lock.
const MAX_PAGE_RECORDS: usize = 10_000;
const MAX_PAGE_BYTES: usize = 8 << 20;
/// A dry run uses larger batches, because it holds no lock and detects merges only within one batch.
const DRY_RUN_PAGE_COUNT: usize = 4;

pub struct Batch {
    pub records: Vec<Entry>,
    /// The numbers of records and rows that the batch accounts for, including unchanged ones.
    pub record_count: u64,
    pub row_count: u64,
}

/// All rows of one key.
struct PageItem {
    fingerprint: i64,
    byte_count: usize,
    row_count: usize,
    content: PageContent,
}

enum PageContent {
    /// Parsed only if it differs from the stored record.
    Single(SerializedRow),
    Merged(Box<VersionedRecord>),
}

impl PageItem {
    fn get_key(&self) -> &RecordKey {
        match &self.content {
            PageContent::Single(item) => &item.key,
            PageContent::Merged(merged) => &merged.record.key,
        }
    }

    fn into_prepared_record(self, input: &InputFiles) -> io::Result<Entry> {
        let mut versioned = match self.content {
            PageContent::Single(item) => item.to_input_row(input)?.content,
            PageContent::Merged(merged) => *merged,
        };
        if let Some(edition) = input.load_editions.get(&versioned.record.key.source) {
            versioned.set_edition(*edition);
        }
        Ok(versioned.into())
    }
}

pub fn spawn_batch_producer(
    store: Arc<dyn RegistryRepository>,
    sorter: ExternalSorter,
    input: Arc<InputFiles>,
    transaction_mode: TransactionMode,
) -> (Receiver<Batch>, JoinHandle<Result<DuplicateRows, ImportError>>) {
    let (mut pages, reader) = spawn_page_reader(sorter, input.clone());
    // A batch is sent once its changed records reach either limit.
    let (min_record_count, min_byte_count) = match transaction_mode {
        TransactionMode::ReadWrite => (MAX_PAGE_RECORDS / 4, MAX_PAGE_BYTES / 4),
        TransactionMode::ReadOnly => (MAX_PAGE_RECORDS * DRY_RUN_PAGE_COUNT, MAX_PAGE_BYTES * DRY_RUN_PAGE_COUNT),
    };
    let (sender, batches) = mpsc::channel(1);
    let producer = tokio::spawn(async move {
        let (mut changed_items, mut record_count, mut row_count) = (Vec::new(), 0, 0);
        loop {
            let page = pages.recv().await.unwrap_or_default();
            let is_last = page.is_empty();
            let stored = store.get_fingerprints(&page.iter().map(PageItem::get_key).collect_vec()).await?;
            record_count += page.len() as u64;
            row_count += page.iter().map(|item| item.row_count as u64).sum::<u64>();
            let differing = page.into_iter().zip(stored).filter(|(item, stored)| Some(item.fingerprint) != *stored);
            changed_items.extend(differing.map(|(item, _)| item));
            let is_full = changed_items.len() >= min_record_count
                || changed_items.iter().map(|item| item.byte_count).sum::<usize>() >= min_byte_count;
            if is_full || is_last || changed_items.is_empty() {
                let (items, input) = (std::mem::take(&mut changed_items), input.clone());
                let prepare = move || {
                    items.into_par_iter().map(|item| item.into_prepared_record(&input)).collect::<io::Result<_>>()
                };
                let records = spawn_blocking(prepare).await.map_err(io::Error::other)??;
                let [record_count, row_count] = [&mut record_count, &mut row_count].map(std::mem::take);
                let is_receiver_closed = sender.send(Batch { records, record_count, row_count }).await.is_err();
                if is_last || is_receiver_closed {
                    drop(pages);
                    return Ok(reader.await.map_err(io::Error::other)??);
                }
            }
        }
    });
    (batches, producer)
}

/// Waits for `start_signal`, then returns the next batch with its prefetched components, and
/// the receiver `batches`.
pub async fn prefetch_batch(
    store: Arc<dyn RegistryRepository>,
    mut batches: Receiver<Batch>,
    start_signal: tokio::sync::oneshot::Receiver<()>,
) -> StoreResult<(Option<(Batch, ComponentCache)>, Receiver<Batch>)> {
    // The sender is dropped if the current batch fails.
    if start_signal.await.is_err() {
        return Ok((None, batches));
    }
    let Some(batch) = batches.recv().await else { return Ok((None, batches)) };
    let component_cache = ComponentCache::prefetch_components(&*store, &batch.records).await?;
    Ok((Some((batch, component_cache)), batches))
}

/// Spawns a task that reads `sorter`, merges rows with equal keys, and sends pages of fingerprinted records.
fn spawn_page_reader(
    sorter: ExternalSorter,
    input: Arc<InputFiles>,
) -> (Receiver<Vec<PageItem>>, JoinHandle<io::Result<DuplicateRows>>) {
    let (sender, pages) = mpsc::channel(1);
    let reader = spawn_blocking(move || {
        let (mut items, mut duplicates) = (sorter.into_sorted_groups().peekable(), DuplicateRows::default());
        while items.peek().is_some() {
            let (mut page, mut page_bytes) = (Vec::with_capacity(MAX_PAGE_RECORDS), 0);
            while page.len() < MAX_PAGE_RECORDS
                && page_bytes < MAX_PAGE_BYTES
                && let Some(mut rows) = items.next().transpose()?
            {
                let row_count = rows.len();
                let (json_hash, byte_count, content) = if row_count == 1
                    && let Some(item) = rows.pop()
                {
                    (compute_fingerprint(&item.json), item.json.len(), PageContent::Single(item))
                } else {
                    let rows = rows.iter().map(|item| item.to_input_row(&input)).try_collect()?;
                    let Some(merged) = duplicates.merge_rows(rows) else { continue };
                    let json = serialize_record(&merged.record);
                    (compute_fingerprint(&json), json.len(), PageContent::Merged(Box::new(merged)))
                };
                page_bytes += byte_count;
                page.push(PageItem { fingerprint: json_hash, byte_count, row_count, content });
            }
            if sender.blocking_send(page).is_err() {
                break;
            }
        }
        Ok(duplicates)
    });
    (pages, reader)
}
