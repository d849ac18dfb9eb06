//! The interface between the use cases that load files and the code that opens and parses them.

use std::io;

use place_domain::Record;
use place_domain::rows::{FileSummary, SourceRow};

/// Reads the files of one load.
pub trait InputReader {
    type Error;

    /// Passes the rows of every file to `sink`, in input order. `prepare_record` converts each accepted record, and may
    /// run in parallel.
    fn read_files<T: Send>(
        &mut self,
        prepare_record: impl Fn(Record) -> T + Sync,
        sink: &mut impl RowSink<T>,
    ) -> Result<(), Self::Error>;
}

/// Receives the rows of the input files.
pub trait RowSink<T> {
    fn add_rows(&mut self, file_name: &str, rows: impl IntoIterator<Item = SourceRow<T>>) -> io::Result<()>;

    /// Ends the file to which the rows since the last call belong.
    fn finish_file(&mut self, file_name: &str, summary: FileSummary);
}
