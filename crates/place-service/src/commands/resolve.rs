use place_app::resolve_offline::resolve_files;
use place_formats::{ExportFiles, ExportPaths};

use super::Context;
use crate::ExitStatus;
use crate::adapters::FileInputReader;
use crate::cli::Inputs;

pub fn run_resolve(context: &Context, inputs: &Inputs, paths: ExportPaths<'_>) -> anyhow::Result<ExitStatus> {
    let mut files = ExportFiles::open(paths, &inputs.files)?;
    let mut reader = FileInputReader { inputs, settings: &context.settings.sources };
    let print_message = |message: &str| eprintln!("{message}");
    let summary = resolve_files(&mut reader, print_message, |resolution| files.write_resolution(resolution))?;
    files.commit_files()?;
    context.print_summary(&summary)?;
    Ok(ExitStatus::from(&summary.load))
}
