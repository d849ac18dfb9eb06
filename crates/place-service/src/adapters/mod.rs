//! Implements the file traits of `place-app` with `place-formats`. Neither crate depends on the other.

mod collector_sink;
mod export_sink;
mod input_reader;

pub use collector_sink::FileCollectorSink;
pub use export_sink::FileExportSink;
pub use input_reader::FileInputReader;
