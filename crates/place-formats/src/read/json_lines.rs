//! Bulk items, one per line.

use std::io::Read;

use place_domain::Source;

use super::cells::is_undecodable;
use super::size_limit::ReadCounter;
use super::{ParsedRow, ReadError, RowError, RowPipeline, RowResult};
use crate::parse_bulk_item;

const BLOCK_BYTES: u64 = 1 << 20;

/// Returns whether `head` looks like JSON Lines, even if its first lines are malformed.
pub fn is_json_lines(head: &str) -> bool {
    let opens_document =
        head.trim_start().lines().next().is_some_and(|line| line.trim_end().ends_with(['{', '[', ',']));
    let is_item = |line| {
        serde_json::from_str::<serde_json::Value>(line)
            .is_ok_and(|item| item.get("source").or(item.get("sourceId")).is_some())
    };
    !opens_document && head.lines().any(is_item)
}

pub fn read_lines<T: Send>(text: impl Read, rows: &mut RowPipeline<'_, T>) -> Result<(), ReadError> {
    let gauge = ReadCounter::default();
    let mut text = gauge.wrap_reader(text);
    let (mut block, mut line_count) = (Vec::new(), 0);
    let declared_sources = &rows.options.declared_sources;
    while text.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)? > 0 {
        let (mut lines, mut start) = (Vec::new(), 0);
        for end in memchr::memchr_iter(b'\n', &block) {
            line_count += 1;
            lines.extend(Some((line_count, block[start..end].trim_ascii())).filter(|(_, line)| !line.is_empty()));
            start = end + 1;
            gauge.start_row();
        }
        rows.process_chunk(&lines, |line| parse_line(line, declared_sources))?;
        block.drain(..start);
    }
    if block.trim_ascii().is_empty() {
        return Ok(());
    }
    rows.process_chunk(&[(line_count + 1, &block)], |line| {
        match serde_json::from_slice::<serde::de::IgnoredAny>(line) {
            Err(error) if error.is_eof() => {
                Err(RowError::InvalidFile("the file is cut off in the middle of this line".to_owned()))
            }
            _ => parse_line(line, declared_sources),
        }
    })
}

pub fn parse_line(json: &[u8], declared_sources: &[Source]) -> RowResult {
    let json = simdutf8::basic::from_utf8(json).map_err(|error| error.to_string())?;
    if is_undecodable(json) {
        return Err("the line holds bytes that are not text in the file's encoding".to_owned().into());
    }
    let row = parse_bulk_item(json, declared_sources)
        .map_err(|violations| violations.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))?;
    match row.content {
        ParsedRow::Rejected(rejection) => Err(RowError::InvalidRow(rejection.cause, rejection.key)),
        _ => Ok(row),
    }
}
