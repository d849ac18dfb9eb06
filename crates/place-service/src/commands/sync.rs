use std::sync::Arc;

use anyhow::{Context as _, ensure};

use super::Context;
use crate::ExitStatus;
use crate::report::{create_progress_bar, update_progress_bar};
use crate::sync_source::SyncSource;
use crate::wiring::{SystemClock, build_syncer};

pub async fn run_sync(context: &Context, source: SyncSource, force: bool) -> anyhow::Result<ExitStatus> {
    let variable = if source == SyncSource::SeoulRestaurants { "PLACE_SEOUL__KEY" } else { "PLACE_TOUR__KEY" };
    let syncer =
        build_syncer(source, &context.settings, &context.open_upgraded_database().await?, Arc::new(SystemClock))
            .with_context(|| format!("{variable} is not set"))?;
    let bar = create_progress_bar("fetching", Some(0), "{human_pos}/{human_len}");
    let progress = |done_count, total_count| update_progress_bar(&bar, done_count, total_count);
    let report = syncer.run_sync(force, progress).await?;
    drop(bar);
    ensure!(report.pages > 0 || report.quota_spent, "nothing was fetched: {}", report.problems.join("; "));
    context.print_summary(&report)?;
    Ok(if report.complete { ExitStatus::from(&report.load) } else { ExitStatus::Partial })
}
