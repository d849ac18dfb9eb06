//! Opens the input files and the mapping that a command names.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use place_domain::InvalidSource;

use super::{Layout, ReadOptions};

#[derive(Debug, thiserror::Error)]
pub enum SourceArgumentError {
    #[error("cannot read the mapping {path}")]
    UnreadableMapping { path: String, source: io::Error },
    #[error("{path}: {cause}")]
    InvalidMapping { path: String, cause: String },
    #[error(transparent)]
    InvalidName(#[from] InvalidSource),
}

/// Opens `path`, or standard input if it is `-`. Also returns the size of a file in bytes.
pub fn open_input_file(path: &Path) -> io::Result<(Box<dyn Read>, Option<u64>)> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin()), None));
    }
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    Ok((Box::new(file), Some(size)))
}

impl ReadOptions {
    /// Sets `layout` if `argument` is the path of a `.toml` mapping, and otherwise sets `source` to that name.
    pub fn apply_source_argument(&mut self, argument: &str) -> Result<(), SourceArgumentError> {
        if !argument.to_lowercase().ends_with(".toml") {
            self.source = Some(argument.parse()?);
            return Ok(());
        }
        let text = fs::read_to_string(argument)
            .map_err(|source| SourceArgumentError::UnreadableMapping { path: argument.to_owned(), source })?;
        let layout = Layout::from_toml(&text)
            .map_err(|cause| SourceArgumentError::InvalidMapping { path: argument.to_owned(), cause })?;
        self.layout = Some(layout);
        Ok(())
    }
}
