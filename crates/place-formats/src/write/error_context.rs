//! Adds the failed operation and its path to an I/O error.

use std::io;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct ContextError {
    message: String,
    source: io::Error,
}

/// Returns an error that displays `message`, and has `source` as its source and the same [`io::ErrorKind`].
pub fn add_context(source: io::Error, message: String) -> io::Error {
    io::Error::new(source.kind(), ContextError { message, source })
}

pub fn add_write_context(source: io::Error, path: &Path) -> io::Error {
    add_context(source, format!("cannot write {}", path.display()))
}
