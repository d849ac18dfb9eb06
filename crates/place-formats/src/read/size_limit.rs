//! Enforces `MAX_ROW_BYTES` and `MAX_FILE_BYTES` on a parser's input.

use std::cell::Cell;
use std::io::{self, Read};

use crate::limits::{MAX_FILE_BYTES, MAX_ROW_BYTES};

/// The byte and line counts of a [`LimitedReader`], shared with the code that drives the parser.
#[derive(Default)]
pub struct ReadCounter {
    total_bytes: Cell<u64>,
    row_start_offset: Cell<u64>,
    line_break_count: Cell<u64>,
    last_byte: Cell<u8>,
}

pub struct LimitedReader<'a, R>(R, &'a ReadCounter);

impl ReadCounter {
    pub fn wrap_reader<R>(&self, input: R) -> LimitedReader<'_, R> {
        LimitedReader(input, self)
    }

    pub fn start_row(&self) {
        self.row_start_offset.set(self.total_bytes.get());
    }

    /// Returns the line number of the last byte read.
    pub fn get_line_number(&self) -> u64 {
        self.line_break_count.get() + 1
    }

    pub fn ends_with_line_break(&self) -> bool {
        matches!(self.last_byte.get(), b'\n' | b'\r')
    }
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (byte_count, counter) = (self.0.read(buffer)?, self.1);
        let Some(last_byte) = buffer[..byte_count].last() else { return Ok(0) };
        counter.last_byte.set(*last_byte);
        let line_breaks = if byte_count == 1 {
            usize::from(*last_byte == b'\n')
        } else {
            memchr::memchr_iter(b'\n', &buffer[..byte_count]).count()
        };
        counter.line_break_count.update(|before| before + line_breaks as u64);
        if counter.total_bytes.get() - counter.row_start_offset.get() > MAX_ROW_BYTES as u64 {
            return Err(io::Error::other(format!(
                "a row near line {} is longer than {} MiB",
                counter.get_line_number(),
                MAX_ROW_BYTES >> 20
            )));
        }
        counter.total_bytes.update(|total| total + byte_count as u64);
        if counter.total_bytes.get() > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("the file is larger than {} GiB", MAX_FILE_BYTES >> 30)));
        }
        Ok(byte_count)
    }
}
