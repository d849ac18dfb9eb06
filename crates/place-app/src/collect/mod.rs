//! The collector: copies a server's static feed into JSON Lines, and then follows its dynamic feed.

#[cfg(test)]
mod tests;

use std::io;
use std::time::{Duration, Instant};

use place_ports::{FeedProvider, FeedReadError};
use serde::{Deserialize, Serialize};
use url::Url;

const ENTRIES_PER_PAGE: u32 = 1000;
const LONG_POLL_TIMEOUT: Duration = Duration::from_secs(20);

/// The feeds to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CollectMode {
    Static,
    Dynamic,
    Both,
}

pub struct CollectOptions {
    /// Server addresses or feed URLs, for failover.
    pub base_urls: Vec<Url>,
    pub mode: CollectMode,
    pub exit_when_caught_up: bool,
    /// The minimum interval between two requests that return no changes.
    pub poll_interval: Duration,
}

/// The URLs of the next page of each feed. A feed that is finished or not requested has none.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct CollectorPosition {
    places: Vec<String>,
    changes: Vec<String>,
    /// The checkpoint of the last page of either feed. It links the two feeds, whose URLs carry only their own.
    checkpoint: Option<String>,
}

/// Stores the collected lines, and the position from which a later run resumes.
pub trait CollectorSink {
    /// Appends `lines`. `next` is the position after them.
    fn append_lines(&mut self, lines: &[u8], next: &CollectorPosition) -> io::Result<()>;

    /// Makes `position` and the lines before it durable.
    fn save_position(&mut self, position: &CollectorPosition) -> io::Result<()>;

    /// Returns false if the written lines cannot be replaced, as on standard output.
    fn is_replaceable(&self) -> bool;

    /// Sends further lines to an empty replacement that begins at `start`. The output keeps its lines meanwhile.
    fn start_replacement(&mut self, start: &CollectorPosition) -> io::Result<()>;

    fn is_replacing(&self) -> bool;

    /// Makes the replacement, which is complete up to `position`, the output.
    fn finish_replacement(&mut self, position: &CollectorPosition) -> io::Result<()>;
}

#[derive(Debug, thiserror::Error)]
pub enum CollectError {
    #[error("cannot build a feed URL")]
    InvalidUrl(#[from] url::ParseError),
    #[error(transparent)]
    Feed(#[from] FeedReadError),
    /// The feed no longer has the position, and the mode or the sink does not allow a replacement.
    #[error("{0}. Clear the copy, delete the state file, and make a new full copy")]
    PositionLost(FeedReadError),
    #[error(transparent)]
    Output(#[from] io::Error),
}

/// Copies the feeds to `sink`, from `saved_position` or else from the start. Blocks until the feeds end, or until it has
/// caught up if `options.exit_when_caught_up` is set. `progress` receives the number of entries of the current copy.
pub fn collect_feeds(
    feed: &mut dyn FeedProvider,
    sink: &mut dyn CollectorSink,
    saved_position: Option<CollectorPosition>,
    options: &CollectOptions,
    progress: impl Fn(u64),
) -> Result<(), CollectError> {
    let mut start = saved_position.map_or_else(|| fetch_initial_position(feed, options), Ok)?;
    loop {
        let error = match follow_feeds(feed, sink, start, options, &progress) {
            Err(CollectError::Feed(error @ FeedReadError::Gone)) => error,
            outcome => return outcome,
        };
        if options.mode != CollectMode::Both || !sink.is_replaceable() {
            return Err(CollectError::PositionLost(error));
        }
        tracing::warn!("{error}, so a new copy starts; it replaces the output once it has caught up");
        start = fetch_initial_position(feed, options)?;
        sink.start_replacement(&start)?;
    }
}

/// Returns the starting position. The dynamic feed's position is fetched first, so that no change made during the full
/// copy is lost.
fn fetch_initial_position(
    feed: &mut dyn FeedProvider,
    options: &CollectOptions,
) -> Result<CollectorPosition, CollectError> {
    let build_urls = |feed_name: &str| {
        options
            .base_urls
            .iter()
            .map(|url| build_initial_url(url, feed_name, options.mode))
            .collect::<Result<Vec<_>, _>>()
    };
    Ok(match options.mode {
        CollectMode::Static => CollectorPosition { places: build_urls("static")?, ..CollectorPosition::default() },
        CollectMode::Dynamic => CollectorPosition { changes: build_urls("dynamic")?, ..CollectorPosition::default() },
        CollectMode::Both => {
            let page = feed.fetch_page(&build_urls("dynamic")?, None, Duration::ZERO)?;
            CollectorPosition { places: build_urls("static")?, changes: page.next_urls, checkpoint: page.checkpoint }
        }
    })
}

/// Builds the first URL of the feed `feed_name` from `base_url`, which is a server address or any feed URL. If `mode`
/// selects one feed, a position in the query of `base_url` is retained.
fn build_initial_url(base_url: &Url, feed_name: &str, mode: CollectMode) -> Result<String, url::ParseError> {
    let (prefix, rest) = base_url.path().split_once("/v1/").unwrap_or((base_url.path().trim_end_matches('/'), ""));
    let mut parts = rest.split('/').filter(|part| !part.is_empty());
    let (source, revision) = (parts.next().unwrap_or("places"), parts.next().unwrap_or("current"));
    let mut url = base_url.join(&format!("{prefix}/v1/{source}/{revision}/{feed_name}/list.json"))?;
    let retained_parameters =
        base_url.query_pairs().filter(|(name, _)| name == "count" || (mode != CollectMode::Both && name != "wait"));
    url.query_pairs_mut().extend_pairs(retained_parameters);
    if !url.query_pairs().any(|(name, _)| name == "count") {
        url.query_pairs_mut().append_pair("count", &ENTRIES_PER_PAGE.to_string());
    }
    Ok(url.into())
}

fn follow_feeds(
    feed: &mut dyn FeedProvider,
    sink: &mut dyn CollectorSink,
    mut position: CollectorPosition,
    options: &CollectOptions,
    progress: impl Fn(u64),
) -> Result<(), CollectError> {
    let mut entry_count = 0;
    sink.save_position(&position)?;
    while !position.places.is_empty() {
        let page = feed.fetch_page(&position.places, position.checkpoint.as_deref(), Duration::ZERO)?;
        (position.places, position.checkpoint) = (page.next_urls, page.checkpoint);
        sink.append_lines(&page.lines, &position)?;
        entry_count += page.entry_count;
        progress(entry_count);
    }
    while !position.changes.is_empty() {
        sink.save_position(&position)?;
        let requested_at = Instant::now();
        let wait = if options.exit_when_caught_up || sink.is_replacing() { Duration::ZERO } else { LONG_POLL_TIMEOUT };
        let page = feed.fetch_page(&position.changes, position.checkpoint.as_deref(), wait)?;
        (position.changes, position.checkpoint) = (page.next_urls, page.checkpoint);
        sink.append_lines(&page.lines, &position)?;
        entry_count += page.entry_count;
        progress(entry_count);
        if !page.caught_up {
            continue;
        }
        if sink.is_replacing() {
            sink.finish_replacement(&position)?;
        }
        if options.exit_when_caught_up {
            break;
        }
        std::thread::sleep(options.poll_interval.saturating_sub(requested_at.elapsed()));
    }
    Ok(sink.save_position(&position)?)
}
