//! Writes the collector's lines to a file or to standard output.

use std::io;

use place_app::collect::{CollectorPosition, CollectorSink};
use place_formats::ResumableOutput;

pub struct FileCollectorSink(pub ResumableOutput<CollectorPosition>);

impl CollectorSink for FileCollectorSink {
    fn append_lines(&mut self, lines: &[u8], next: &CollectorPosition) -> io::Result<()> {
        self.0.append_lines(lines, next)
    }

    fn save_position(&mut self, position: &CollectorPosition) -> io::Result<()> {
        self.0.save_state(position)
    }

    fn is_replaceable(&self) -> bool {
        self.0.is_file()
    }

    fn start_replacement(&mut self, start: &CollectorPosition) -> io::Result<()> {
        self.0.start_replacement(start)
    }

    fn is_replacing(&self) -> bool {
        self.0.is_replacing()
    }

    fn finish_replacement(&mut self, position: &CollectorPosition) -> io::Result<()> {
        self.0.finish_replacement(position)
    }
}
