use async_trait::async_trait;
use chrono::{DateTime, NaiveDateTime, Utc};
use place_domain::{Entry, PlaceId, Record, RecordKey, Source};
use uuid::Uuid;

use crate::{
    Change, ComponentId, Edition, ImportReport, PendingValue, RecordAssignment, RecordSummary, RetiredId, RetryEvent,
    RulesVersion, StoreResult, StoredDecision, StoredPlace, StoredRecord, StoredReviewPair, UpgradeFinding,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TransactionMode {
    /// Waits for the exclusive write lock.
    ReadWrite,
    /// Reads one snapshot, never waits for a writer, and cannot commit.
    ReadOnly,
}

/// The records, and the transactions that modify the registry. The other methods run outside any [`Transaction`], and
/// see only committed data.
#[async_trait]
pub trait RegistryRepository: Send + Sync {
    /// Begins a transaction. At most one [`TransactionMode::ReadWrite`] transaction is open across all instances.
    async fn begin_transaction(&self, mode: TransactionMode) -> StoreResult<Box<dyn Transaction>>;

    /// Returns the [`crate::compute_fingerprint`] of the stored record of each key. `keys` must be sorted.
    async fn get_fingerprints(&self, keys: &[&RecordKey]) -> StoreResult<Vec<Option<i64>>>;

    /// Returns the records of `source` after the id `after` that are not withdrawn, in id order.
    async fn list_record_summaries(
        &self,
        source: &Source,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<RecordSummary>>;

    /// Returns the id and name of the records of `source` after the id `after`, withdrawn ones included, in id order.
    async fn list_record_names(&self, source: &Source, after: &str, limit: usize)
    -> StoreResult<Vec<(String, String)>>;

    /// Returns the editions of `source` whose timestamp is after `timestamp`.
    async fn find_newer_editions(&self, source: &Source, timestamp: NaiveDateTime) -> StoreResult<Vec<Edition>>;

    /// Returns the timestamp of the newest edition of `source`.
    async fn find_newest_edition(&self, source: &Source) -> StoreResult<Option<NaiveDateTime>>;

    /// Returns the version of the rules that derived the stored places.
    async fn get_rules_version(&self) -> StoreResult<RulesVersion>;

    /// Records that the rules of `version` derived the stored places.
    async fn set_rules_version(&self, version: i32) -> StoreResult<()>;

    /// Saves `findings` atomically, and skips those that are already stored.
    async fn save_upgrade_findings(&self, findings: &[UpgradeFinding]) -> StoreResult<()>;

    /// Returns the descriptions of the findings on whose places no curator has decided since.
    async fn find_open_upgrade_findings(&self) -> StoreResult<Vec<String>>;

    /// Counts, per source, the records that are neither withdrawn nor closed and need a position: they have no place,
    /// or an approximate one.
    async fn count_unlocated_records(&self) -> StoreResult<Vec<(Source, u64)>>;

    /// Returns unlocated records, except those that the geocoder recently failed to find and that are unchanged since.
    /// `keys`, if given, restricts the result.
    async fn find_records_to_geocode(
        &self,
        keys: Option<&[&RecordKey]>,
        limit: usize,
    ) -> StoreResult<Vec<StoredRecord>>;

    /// Records that the geocoder did not find the records `keys`, which excludes them from geocoding until they change
    /// or the miss expires.
    async fn save_geocoder_misses(&self, keys: &[&RecordKey]) -> StoreResult<()>;

    /// Excludes `records` from geocoding until they change.
    async fn exclude_from_geocoding(&self, records: &[&Record]) -> StoreResult<()>;

    /// Saves `report` as the last load of `sources`, unless the load neither wrote nor rejected anything new.
    async fn save_import_report(&self, sources: &[Source], report: &ImportReport) -> StoreResult<()>;
}

/// A registry transaction. Dropping it without `commit` rolls it back.
#[async_trait]
pub trait Transaction: Send + Sync {
    /// Returns the counters as they were when the transaction began.
    fn get_head(&self) -> ChangeLogHead;

    /// Returns the stored records of `keys`, withdrawn ones included, in no particular order. Omits unknown keys.
    async fn find_records(&mut self, keys: &[&RecordKey]) -> StoreResult<Vec<StoredRecord>>;

    /// Returns up to `limit` records after the key `after`, in an implementation-defined order.
    async fn list_records_after(&mut self, after: Option<&RecordKey>, limit: usize) -> StoreResult<Vec<StoredRecord>>;

    /// Loads all rows of `component_ids`, and of every component that has one of `blocking_keys`.
    async fn load_components(
        &mut self,
        blocking_keys: &[u64],
        component_ids: &[ComponentId],
    ) -> StoreResult<ComponentRows>;

    /// Loads the places and retired ids of `ids`, and the review pairs and pending values of `component_ids`.
    async fn load_derived_state(&mut self, ids: &[PlaceId], component_ids: &[ComponentId])
    -> StoreResult<DerivedState>;

    /// Returns the component of the place that each of `ids`, live or retired, resolves to. Omits unknown ids.
    async fn find_component_ids(&mut self, ids: &[PlaceId]) -> StoreResult<Vec<(PlaceId, ComponentId)>>;

    /// Returns the decisions `ids`, undone ones included. Omits unknown ids.
    async fn find_decisions(&mut self, ids: &[Uuid]) -> StoreResult<Vec<StoredDecision>>;

    /// Returns the decisions made on any of `ids`, undone ones included.
    async fn find_decisions_on_places(&mut self, ids: &[PlaceId]) -> StoreResult<Vec<StoredDecision>>;

    /// Returns a page of all decisions, in id order.
    async fn find_decisions_after(&mut self, after: Option<Uuid>, limit: usize) -> StoreResult<Vec<StoredDecision>>;

    /// Returns whether an edition with the source, timestamp and content hash of `edition` is stored.
    async fn has_edition(&mut self, edition: &Edition) -> StoreResult<bool>;

    /// Returns the editions of the same source that are no newer than `edition` and have at most `max_row_count` rows.
    async fn find_older_editions(&mut self, edition: &Edition, max_row_count: usize) -> StoreResult<Vec<Edition>>;

    /// Stores `edition`. If it is already stored, replaces only its rows.
    async fn save_edition(&mut self, edition: &Edition) -> StoreResult<()>;

    /// Deletes `edition`, if it is stored.
    async fn delete_edition(&mut self, edition: &Edition) -> StoreResult<()>;

    /// Deletes every edition of `source`.
    async fn delete_editions(&mut self, source: &Source) -> StoreResult<()>;

    /// Returns the pending value `id`, even if it is already approved or rejected.
    async fn find_pending_value(&mut self, id: Uuid) -> StoreResult<Option<PendingValue>>;

    /// Returns the review pair whose id starts with the same eight bytes as `id`.
    async fn find_review_pair(&mut self, id: Uuid) -> StoreResult<Option<StoredReviewPair>>;

    /// Returns the pairs in `keys` that are not stored.
    async fn find_missing_blocking_keys(&mut self, keys: &[(u64, ComponentId)])
    -> StoreResult<Vec<(u64, ComponentId)>>;

    /// Writes `changes` in a fixed number of statements. No two calls in a transaction may modify the same row.
    async fn write_changes(&self, changes: &ChangeSet<'_>) -> StoreResult<()>;

    /// Commits all writes atomically.
    async fn commit(&mut self, last_component_id: ComponentId) -> StoreResult<()>;
}

/// Changes with every commit that writes, to that transaction's [`ChangeLogHead::now`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RegistryVersion(pub DateTime<Utc>);

/// The counters that only the writer may advance.
#[derive(Clone, Copy, Debug)]
pub struct ChangeLogHead {
    /// Later than `now` of every earlier transaction, even if the system clock steps back.
    pub now: DateTime<Utc>,
    pub last_component_id: ComponentId,
    pub version: RegistryVersion,
}

#[derive(Debug, Default)]
pub struct ComponentRows {
    pub records: Vec<StoredRecord>,
    /// The decisions that are not undone.
    pub decisions: Vec<StoredDecision>,
}

/// The stored output of the previous resolution.
#[derive(Debug, Default)]
pub struct DerivedState {
    pub places: Vec<StoredPlace>,
    pub retired_ids: Vec<RetiredId>,
    pub review_pairs: Vec<StoredReviewPair>,
    pub pending_values: Vec<PendingValue>,
}

#[derive(Debug)]
pub struct RecordWrite<'a> {
    pub entry: &'a Entry,
    pub assignment: RecordAssignment,
    /// The stored `received_at`, if only `assignment` changes.
    pub received_at: Option<DateTime<Utc>>,
}

/// The writes that turn the stored state into the newly resolved state.
#[derive(Debug, Default)]
pub struct ChangeSet<'a> {
    pub new_records: Vec<RecordWrite<'a>>,
    pub changed_records: Vec<RecordWrite<'a>>,
    pub added_blocking_keys: Vec<(u64, ComponentId)>,
    pub removed_blocking_keys: Vec<(u64, ComponentId)>,
    pub new_places: Vec<StoredPlace>,
    pub changed_places: Vec<StoredPlace>,
    /// Replaces each id's place, or its earlier successor.
    pub retired_ids: Vec<RetiredId>,
    pub restored_ids: Vec<PlaceId>,
    pub decisions: Vec<StoredDecision>,
    pub review_pairs: Vec<StoredReviewPair>,
    pub removed_review_pair_ids: Vec<Uuid>,
    pub pending_values: Vec<PendingValue>,
    pub superseded_pending_value_ids: Vec<Uuid>,
    pub log_entries: Vec<Change>,
    /// Events that the reference service had not yet published. Events that are already stored are skipped.
    pub adopted_events: Vec<RetryEvent>,
}

impl ChangeSet<'_> {
    /// Returns the number of rows of each kind to write or delete. Omits kinds with no rows.
    pub fn count_rows_by_kind(&self) -> Vec<(&'static str, usize)> {
        let row_counts = [
            ("records", self.new_records.len() + self.changed_records.len()),
            ("match keys", self.added_blocking_keys.len() + self.removed_blocking_keys.len()),
            ("places", self.new_places.len() + self.changed_places.len()),
            ("retired ids", self.retired_ids.len() + self.restored_ids.len()),
            ("decisions", self.decisions.len()),
            ("review pairs", self.review_pairs.len() + self.removed_review_pair_ids.len()),
            ("pending values", self.pending_values.len() + self.superseded_pending_value_ids.len()),
            ("adopted events", self.adopted_events.len()),
        ];
        row_counts.into_iter().filter(|(_, row_count)| *row_count > 0).collect()
    }
}
