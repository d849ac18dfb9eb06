//! Finds the unclosed quotes that the CSV parser accepts: it reads all following rows into one cell.

use std::io::{self, Read};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unquoted,
    Quoted,
    /// After a quote inside a quoted cell, which either ends the cell or is doubled.
    AfterQuote,
}

/// Passes text through, and fails where a quoted cell of several lines does not end before a separator.
pub struct QuoteChecker<R> {
    input: R,
    separator: u8,
    state: State,
    previous_byte: u8,
    line: u64,
    opening_line: u64,
}

impl<R> QuoteChecker<R> {
    pub fn new(input: R, separator: u8) -> Self {
        Self { input, separator, state: State::Unquoted, previous_byte: b'\n', line: 1, opening_line: 1 }
    }

    fn is_cell_boundary(&self, byte: u8) -> bool {
        byte == self.separator || matches!(byte, b'\n' | b'\r')
    }

    fn build_error(&self, cause: &str) -> io::Error {
        io::Error::new(
            io::ErrorKind::InvalidData,
            format!("line {}: a quote is not closed, so {cause}", self.opening_line),
        )
    }

    fn check_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut index = 0;
        while index < bytes.len() {
            if self.state == State::AfterQuote {
                let byte = bytes[index];
                self.state = if byte == b'"' { State::Quoted } else { State::Unquoted };
                index += usize::from(byte == b'"');
                if byte != b'"' && byte != b' ' && !self.is_cell_boundary(byte) && self.line > self.opening_line {
                    return Err(self.build_error("the rows after it run together"));
                }
                continue;
            }
            let Some(offset) = memchr::memchr2(b'"', b'\n', &bytes[index..]) else { break };
            index += offset;
            let previous_byte = index.checked_sub(1).map_or(self.previous_byte, |previous| bytes[previous]);
            match (bytes[index], self.state) {
                (b'\n', _) => self.line += 1,
                (_, State::Quoted) => self.state = State::AfterQuote,
                _ if self.is_cell_boundary(previous_byte) => {
                    (self.state, self.opening_line) = (State::Quoted, self.line)
                }
                _ => {}
            }
            index += 1;
        }
        self.previous_byte = bytes.last().copied().unwrap_or(self.previous_byte);
        Ok(())
    }
}

impl<R: Read> Read for QuoteChecker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.input.read(buffer)?;
        if byte_count == 0 && self.state == State::Quoted {
            return Err(self.build_error("the rows after it run together, or the file is cut off"));
        }
        self.check_bytes(&buffer[..byte_count])?;
        Ok(byte_count)
    }
}
