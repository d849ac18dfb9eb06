use place_app::import::{ImportError, ImportOptions, import_files};

use super::Context;
use crate::adapters::FileInputReader;
use crate::cli::Inputs;
use crate::report::{create_progress_bar, update_progress_bar};
use crate::{ExitStatus, InvalidInput};

pub async fn run_import(context: &Context, inputs: &Inputs, options: ImportOptions) -> anyhow::Result<ExitStatus> {
    let database = context.open_upgraded_database().await?;
    let mut reader = FileInputReader { inputs, settings: &context.settings.sources };
    let label = if options.dry_run { "comparing" } else { "storing" };
    let bar = create_progress_bar(label, Some(0), "{human_pos}/{human_len}");
    let progress = |done_count, total_count| update_progress_bar(&bar, done_count, total_count);
    let print_message = |message: &str| bar.suspend(|| eprintln!("{message}"));
    let report = import_files(database, options, &mut reader, progress, print_message).await.map_err(add_force_hint)?;
    drop(bar);
    context.print_summary(&report.summary)?;
    Ok(ExitStatus::from(&report.summary))
}

/// Converts a failed completeness check to [`InvalidInput`], and returns any other `error` unchanged.
fn add_force_hint(error: anyhow::Error) -> anyhow::Error {
    let Some(ImportError::Incomplete(cause)) = error.downcast_ref::<ImportError>() else { return error };
    InvalidInput(format!("{cause}.\nNothing was written. If the files are right, add --force.")).into()
}
