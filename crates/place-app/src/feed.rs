//! Pagination of the static and the dynamic feed.
//!
//! An entry shows its place as it is when the page is read, which can be later than the entry's own change. So a
//! page carries the checkpoint of that moment, and the next page is served only if the database still has it.

use place_ports::{Checkpoint, FeedBatch, FeedEntry, FeedRepository, HighWaterMarks, SequenceRange, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error("the changes from this position on are pruned; make a new full copy")]
    Pruned,
    #[error("this position was never given out, or the database was restored since; make a new full copy")]
    UnknownCursor,
    #[error("checkpoint {0} was pruned, or lost in a restore or a failover; make a new full copy")]
    UnknownCheckpoint(Checkpoint),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Copy, Debug)]
pub struct FeedQuery {
    pub from: Option<i64>,
    pub to: Option<i64>,
    pub count: i64,
    /// The checkpoint of the client's previous page. If it is `None`, `from` is not verified.
    pub checkpoint: Option<Checkpoint>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FeedCursor {
    pub from: i64,
    pub to: Option<i64>,
}

#[derive(Debug, Default)]
pub struct FeedPage {
    pub entries: Vec<FeedEntry>,
    /// True for a dynamic page that is empty because there are no newer changes.
    pub is_caught_up: bool,
    /// The cursor of the next page, or `None` on the last page.
    pub next: Option<FeedCursor>,
    /// Covers every change that this page and those before it reflect.
    pub checkpoint: Option<Checkpoint>,
}

impl FeedPage {
    fn from_cursor(next: Option<FeedCursor>, checkpoint: Checkpoint) -> Self {
        Self { next, checkpoint: Some(checkpoint), ..Self::default() }
    }
}

/// Returns a page of all places. If `query.from` is `None`, returns only the cursor of the first page.
pub async fn read_static_page(source: &dyn FeedRepository, query: FeedQuery) -> Result<FeedPage, FeedError> {
    let high_water_marks = read_verified_high_water_marks(source, query.checkpoint).await?;
    let (to, count) = (query.to.unwrap_or(high_water_marks.last_place), query.count);
    let Some(from) = query.from else {
        return Ok(FeedPage::from_cursor(Some(FeedCursor { from: 1, to: Some(to) }), high_water_marks.last_change));
    };
    let FeedBatch { entries, checkpoint } = source.list_place_entries(SequenceRange { from, to, count }).await?;
    verify_checkpoint(source, high_water_marks.last_change, checkpoint).await?;
    let last = entries.last().filter(|last| entries.len() as i64 == count && last.sid < to);
    let next = last.map(|last| FeedCursor { from: last.sid + 1, to: Some(to) });
    Ok(FeedPage { entries, is_caught_up: false, next, checkpoint: Some(checkpoint) })
}

/// Returns a page of changes. If `query.from` is `None`, returns only the newest cursor. If there is no change at
/// `query.from` yet, waits for one until `timeout` completes.
pub async fn read_dynamic_page(
    source: &dyn FeedRepository,
    query: FeedQuery,
    timeout: impl Future<Output = ()>,
) -> Result<FeedPage, FeedError> {
    let FeedQuery { from, to, count, checkpoint } = query;
    let build_cursor = |from| to.is_none_or(|to| from <= to).then_some(FeedCursor { from, to });
    let mut last = read_verified_high_water_marks(source, checkpoint).await?.last_change;
    let build_caught_up_page =
        |from, last| Ok(FeedPage { is_caught_up: true, ..FeedPage::from_cursor(build_cursor(from), last) });
    let Some(from) = from.map(|from| from.max(1)) else { return build_caught_up_page(last.seq + 1, last) };
    if build_cursor(from).is_none() {
        return Ok(FeedPage::from_cursor(None, last));
    }
    if from > last.seq + 1 {
        return Err(FeedError::UnknownCursor);
    }
    if from > last.seq {
        tokio::select! {
            () = source.wait_for_change(from) => last = read_verified_high_water_marks(source, Some(last)).await?.last_change,
            () = timeout => {}
        }
        if from > last.seq {
            return build_caught_up_page(from, last);
        }
    }
    let FeedBatch { entries, checkpoint } =
        source.list_change_entries(SequenceRange { from, to: to.unwrap_or(last.seq), count }).await?;
    if entries.first().map(|first| first.sid) != Some(from) {
        return Err(FeedError::Pruned);
    }
    verify_checkpoint(source, last, checkpoint).await?;
    let next = build_cursor(from + entries.len() as i64);
    Ok(FeedPage { entries, is_caught_up: false, next, checkpoint: Some(checkpoint) })
}

async fn read_verified_high_water_marks(
    source: &dyn FeedRepository,
    earlier: Option<Checkpoint>,
) -> Result<HighWaterMarks, FeedError> {
    let high_water_marks = source.get_high_water_marks().await?;
    if let Some(earlier) = earlier {
        verify_checkpoint(source, earlier, high_water_marks.last_change).await?;
    }
    Ok(high_water_marks)
}

/// Fails unless the state `current`, which has just been read, descends from the state `earlier`.
async fn verify_checkpoint(
    source: &dyn FeedRepository,
    earlier: Checkpoint,
    current: Checkpoint,
) -> Result<(), FeedError> {
    if earlier == current || source.has_checkpoint(earlier).await? {
        Ok(())
    } else {
        Err(FeedError::UnknownCheckpoint(earlier))
    }
}
