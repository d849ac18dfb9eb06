use std::collections::VecDeque;

use place_ports::RemoteFeedPage;

use super::*;

const STATIC_URL: &str = "http://localhost/v1/places/current/static/list.json?count=1000";
const DYNAMIC_URL: &str = "http://localhost/v1/places/current/dynamic/list.json?count=1000";

type FeedResponse = Result<RemoteFeedPage, FeedReadError>;

/// Returns `responses` in order, and records the arguments of each request.
#[derive(Default)]
struct MockFeed {
    responses: VecDeque<FeedResponse>,
    urls: Vec<String>,
    checkpoints: Vec<String>,
    waits: Vec<Duration>,
}

impl FeedProvider for MockFeed {
    fn fetch_page(&mut self, urls: &[String], checkpoint: Option<&str>, wait: Duration) -> FeedResponse {
        self.urls.extend_from_slice(urls);
        self.checkpoints.push(checkpoint.unwrap_or_default().to_owned());
        self.waits.push(wait);
        self.responses.pop_front().unwrap()
    }
}

#[derive(Default)]
struct InMemorySink {
    is_stream: bool,
    output: Vec<u8>,
    replacement: Option<Vec<u8>>,
    saved_position: CollectorPosition,
}

impl CollectorSink for InMemorySink {
    fn append_lines(&mut self, lines: &[u8], _: &CollectorPosition) -> io::Result<()> {
        self.replacement.as_mut().unwrap_or(&mut self.output).extend_from_slice(lines);
        Ok(())
    }

    fn save_position(&mut self, position: &CollectorPosition) -> io::Result<()> {
        self.saved_position = position.clone();
        Ok(())
    }

    fn is_replaceable(&self) -> bool {
        !self.is_stream
    }

    fn start_replacement(&mut self, _: &CollectorPosition) -> io::Result<()> {
        self.replacement = Some(Vec::new());
        Ok(())
    }

    fn is_replacing(&self) -> bool {
        self.replacement.is_some()
    }

    fn finish_replacement(&mut self, _: &CollectorPosition) -> io::Result<()> {
        self.output = self.replacement.take().unwrap();
        Ok(())
    }
}

fn build_page(lines: &str, next_url: Option<&str>, checkpoint: &str) -> RemoteFeedPage {
    RemoteFeedPage {
        lines: lines.into(),
        entry_count: lines.lines().count() as u64,
        caught_up: lines.is_empty(),
        next_urls: next_url.into_iter().map(str::to_owned).collect(),
        checkpoint: Some(checkpoint.to_owned()),
    }
}

/// Returns the responses to a full copy: the dynamic feed's position, one place, one change, and an empty page.
fn build_copy_responses() -> [FeedResponse; 4] {
    [
        build_page("", Some("changes-1"), "a"),
        build_page("place\n", None, "b"),
        build_page("change\n", Some("changes-2"), "c"),
        build_page("", Some("changes-2"), "c"),
    ]
    .map(Ok)
}

fn build_options(mode: CollectMode) -> CollectOptions {
    let base_urls = vec![Url::parse("http://localhost").unwrap()];
    CollectOptions { base_urls, mode, exit_when_caught_up: true, poll_interval: Duration::ZERO }
}

/// Resumes from a position that the feed no longer has. The feed then returns `responses`.
fn resume_from_lost_position(
    sink: &mut InMemorySink,
    options: &CollectOptions,
    responses: impl IntoIterator<Item = FeedResponse>,
) -> (Result<(), CollectError>, MockFeed) {
    let responses = std::iter::once(Err(FeedReadError::Gone)).chain(responses).collect();
    let mut feed = MockFeed { responses, ..MockFeed::default() };
    let position = CollectorPosition { changes: vec!["pruned".to_owned()], ..CollectorPosition::default() };
    sink.output = b"old\n".to_vec();
    (collect_feeds(&mut feed, sink, Some(position), options, |_| ()), feed)
}

#[test]
fn full_copy_fetches_dynamic_position_first_and_forwards_each_checkpoint() {
    let mut feed = MockFeed { responses: build_copy_responses().into(), ..MockFeed::default() };
    let mut sink = InMemorySink::default();
    collect_feeds(&mut feed, &mut sink, None, &build_options(CollectMode::Both), |_| ()).unwrap();
    assert_eq!(feed.urls, [DYNAMIC_URL, STATIC_URL, "changes-1", "changes-2"]);
    assert_eq!(feed.checkpoints, ["", "a", "b", "c"]);
    assert_eq!(feed.waits, [Duration::ZERO; 4]);
    assert_eq!(sink.output, b"place\nchange\n");
    assert_eq!(sink.saved_position.changes, ["changes-2"]);
}

#[test]
fn lost_position_replaces_output_and_long_polls_only_after_catching_up() {
    let options = CollectOptions { exit_when_caught_up: false, ..build_options(CollectMode::Both) };
    let responses = build_copy_responses().into_iter().chain([Ok(build_page("last\n", None, "d"))]);
    let mut sink = InMemorySink::default();
    let (outcome, feed) = resume_from_lost_position(&mut sink, &options, responses);
    outcome.unwrap();
    assert_eq!(sink.output, b"place\nchange\nlast\n");
    assert_eq!(feed.waits.iter().map(Duration::as_secs).collect::<Vec<_>>(), [20, 0, 0, 0, 0, 20]);
}

#[test]
fn failure_before_replacement_catches_up_keeps_output() {
    let failure = Err(FeedReadError::Failed("HTTP 500".to_owned()));
    let responses = build_copy_responses().into_iter().take(3).chain([failure]);
    let mut sink = InMemorySink::default();
    let (outcome, _) = resume_from_lost_position(&mut sink, &build_options(CollectMode::Both), responses);
    assert_eq!(outcome.unwrap_err().to_string(), "HTTP 500");
    assert_eq!(sink.output, b"old\n");
}

#[test]
fn lost_position_fails_for_single_feed_or_stream() {
    for (mode, is_stream) in [(CollectMode::Static, false), (CollectMode::Dynamic, false), (CollectMode::Both, true)] {
        let mut sink = InMemorySink { is_stream, ..InMemorySink::default() };
        let (outcome, _) = resume_from_lost_position(&mut sink, &build_options(mode), Vec::new());
        assert!(matches!(outcome, Err(CollectError::PositionLost(_))), "{mode:?}: {outcome:?}");
        assert_eq!(sink.output, b"old\n", "{mode:?}");
    }
}

#[test]
fn initial_url_retains_position_only_for_single_feed() {
    let feed_path = "/v1/shops/r1/dynamic/list.json?from=7&wait=5&count=3";
    let cases = [
        ("/registry/", CollectMode::Both, "/registry/v1/places/current/static/list.json?count=1000"),
        (feed_path, CollectMode::Both, "/v1/shops/r1/static/list.json?count=3"),
        (feed_path, CollectMode::Static, "/v1/shops/r1/static/list.json?from=7&count=3"),
    ];
    for (path, mode, expected_path) in cases {
        let base_url = Url::parse(&format!("http://localhost{path}")).unwrap();
        assert_eq!(build_initial_url(&base_url, "static", mode).unwrap(), format!("http://localhost{expected_path}"));
    }
}
