use std::time::Duration;

use place_adapters_web::FeedReader;
use place_app::collect::{CollectError, CollectOptions, collect_feeds};
use place_formats::ResumableOutput;

use super::Context;
use crate::ExitStatus;
use crate::adapters::FileCollectorSink;
use crate::cli::CollectArgs;
use crate::report::create_progress_bar;

pub fn run_collect(context: &Context, args: &CollectArgs) -> anyhow::Result<ExitStatus> {
    let options = CollectOptions {
        base_urls: args.urls.clone(),
        mode: args.mode.into(),
        exit_when_caught_up: args.exit_when_caught_up,
        poll_interval: Duration::from_secs(args.poll_interval.into()),
    };
    let allowed_urls = [args.urls.clone(), args.allow_host.clone()].concat();
    let token = context.settings.auth.token.clone();
    let mut reader = FeedReader::new(&allowed_urls, token, Duration::from_secs(args.timeout.into()), args.retry_rounds);
    let (output, saved_position) = ResumableOutput::open(args.out.as_deref(), args.state.as_deref())?;
    let (mut sink, bar) = (FileCollectorSink(output), create_progress_bar("collecting", None, "{human_pos}"));
    match collect_feeds(&mut reader, &mut sink, saved_position, &options, |entry_count| bar.set_position(entry_count)) {
        Ok(()) => Ok(ExitStatus::Success),
        // Unwrapped, so that `main` detects a broken pipe.
        Err(CollectError::Output(error)) => Err(error.into()),
        Err(error) => Err(error.into()),
    }
}
