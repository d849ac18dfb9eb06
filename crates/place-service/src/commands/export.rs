use place_app::export::{ExportError, export_registry};
use place_formats::{ExportFiles, ExportPaths};

use super::Context;
use crate::ExitStatus;
use crate::adapters::FileExportSink;
use crate::report::create_progress_bar;

pub async fn run_export(context: &Context, paths: ExportPaths<'_>) -> anyhow::Result<ExitStatus> {
    let files = if paths.is_empty() { ExportFiles::open_stdout()? } else { ExportFiles::open(paths, &[])? };
    let (database, bar) = (context.open_database().await?, create_progress_bar("exporting", None, "{human_pos}"));
    let summary =
        match export_registry(&*database, FileExportSink(files), |row_count| bar.set_position(row_count)).await {
            // Unwrapped, so that `main` detects a broken pipe.
            Err(ExportError::Output(error)) => return Err(error.into()),
            outcome => outcome?,
        };
    drop(bar);
    if !paths.is_empty() {
        context.print_summary(&summary)?;
    }
    Ok(ExitStatus::Success)
}
