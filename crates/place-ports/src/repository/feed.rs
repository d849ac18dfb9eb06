use std::fmt;
use std::str::FromStr;

use async_trait::async_trait;
use place_domain::{Place, PlaceId};
use uuid::Uuid;

use crate::StoreResult;

#[derive(Debug)]
pub struct FeedEntry {
    /// The sequence number of the place in the static feed, or of the change in the dynamic feed.
    pub sid: i64,
    pub id: PlaceId,
    pub content: FeedContent,
}

/// What the id of a feed entry resolves to.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "most entries are live, so a box would only add an allocation")]
pub enum FeedContent {
    /// The current values of the id's place.
    Live(Place),
    /// The id's place was merged into the place `successor`.
    Retired { successor: PlaceId },
}

/// Identifies a registry state by its last change. After a restore or a failover, other changes reuse `seq`, but never
/// `event_id`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checkpoint {
    pub seq: i64,
    pub event_id: Uuid,
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.seq, self.event_id.simple())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("checkpoint must be a value from next_urls or from the X-Feed-Checkpoint header")]
pub struct InvalidCheckpoint;

impl FromStr for Checkpoint {
    type Err = InvalidCheckpoint;

    fn from_str(text: &str) -> Result<Self, InvalidCheckpoint> {
        let (seq, event_id) = text.split_once('-').ok_or(InvalidCheckpoint)?;
        let (seq, event_id) = seq.parse().ok().zip(event_id.parse().ok()).ok_or(InvalidCheckpoint)?;
        Ok(Self { seq, event_id })
    }
}

#[derive(Debug)]
pub struct FeedBatch {
    pub entries: Vec<FeedEntry>,
    /// Read after `entries` and from the same server, so it covers every change that they reflect.
    pub checkpoint: Checkpoint,
}

/// The highest sequence numbers assigned so far.
#[derive(Clone, Copy, Debug)]
pub struct HighWaterMarks {
    pub last_place: i64,
    pub last_change: Checkpoint,
}

/// Selects up to `count` entries with sequence numbers in `from..=to`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SequenceRange {
    pub from: i64,
    pub to: i64,
    pub count: i64,
}

/// Queries for the feeds. They always read from the primary database.
#[async_trait]
pub trait FeedRepository: Send + Sync {
    /// Returns the highest committed sequence numbers of both feeds, from one snapshot.
    async fn get_high_water_marks(&self) -> StoreResult<HighWaterMarks>;

    /// Returns whether the change that `checkpoint` identifies is in the change log, or is its last pruned entry.
    async fn has_checkpoint(&self, checkpoint: Checkpoint) -> StoreResult<bool>;

    /// Returns the live places in `range`, in sequence number order.
    async fn list_place_entries(&self, range: SequenceRange) -> StoreResult<FeedBatch>;

    /// Returns the changes in `range`. Sequence numbers are contiguous, but the oldest changes may be pruned.
    async fn list_change_entries(&self, range: SequenceRange) -> StoreResult<FeedBatch>;

    /// Returns the entries in the order of `ids`, without duplicates and unknown ids, numbered as in the static feed.
    async fn find_feed_entries(&self, ids: &[PlaceId]) -> StoreResult<Vec<FeedEntry>>;

    /// Waits until the change with sequence number `seq` is committed.
    async fn wait_for_change(&self, seq: i64);
}
