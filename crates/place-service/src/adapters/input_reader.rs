//! Reads the files named on the command line, and prints the progress, rejected rows and unreadable values.

use place_app::import::{InputReader, RowSink};
use place_domain::Record;
use place_domain::rows::SourceRow;
use place_formats::{ReadOptions, SourceArgumentError, open_input_file, read_file};

use crate::InvalidInput;
use crate::cli::Inputs;
use crate::report::create_progress_bar;
use crate::settings::Sources;

pub struct FileInputReader<'a> {
    pub inputs: &'a Inputs,
    pub settings: &'a Sources,
}

impl InputReader for FileInputReader<'_> {
    type Error = anyhow::Error;

    fn read_files<T: Send>(
        &mut self,
        prepare_record: impl Fn(Record) -> T + Sync,
        sink: &mut impl RowSink<T>,
    ) -> anyhow::Result<()> {
        let options = self.build_read_options()?;
        for path in &self.inputs.files {
            let name = path.display().to_string().replace(char::is_control, "?");
            let to_input_error =
                |cause: &dyn std::fmt::Display| InvalidInput(format!("{name}: {cause}\nNothing was written."));
            let (input, size) = open_input_file(path).map_err(|error| to_input_error(&error))?;
            let bar = create_progress_bar(path.file_name().unwrap_or_default().to_string_lossy(), size, "{bytes}");
            let add_rows = |rows: Vec<SourceRow<T>>| {
                for message in rows.iter().flat_map(|row| row.format_messages(&name)) {
                    bar.suspend(|| eprintln!("{message}"));
                }
                sink.add_rows(&name, rows)
            };
            let summary = read_file(bar.wrap_read(input), &options, &prepare_record, add_rows)
                .map_err(|error| to_input_error(&error))?;
            sink.finish_file(&name, summary);
        }
        Ok(())
    }
}

impl FileInputReader<'_> {
    fn build_read_options(&self) -> anyhow::Result<ReadOptions> {
        let mut options = ReadOptions {
            all_rows: self.inputs.all_rows || self.settings.all_rows,
            declared_sources: self.settings.declared.clone(),
            ..ReadOptions::default()
        };
        if let Some(argument) = &self.inputs.source {
            options.apply_source_argument(argument).map_err(|error| match error {
                SourceArgumentError::InvalidMapping { .. } => anyhow::Error::new(InvalidInput(error.to_string())),
                _ => anyhow::Error::new(error),
            })?;
        }
        Ok(options.with_own_source_declared())
    }
}
