//! The result of parsing each row of a source.

use crate::versioning::RecordFields;
use crate::{Record, RecordKey};

/// One row of a file, or one item of an API's page.
#[derive(Debug, PartialEq)]
pub struct SourceRow<T> {
    /// The line in the file, or the number on the page, from 1.
    pub line: u64,
    /// The parse result.
    pub content: ParsedRow<T>,
    /// The fields that the row replaces even where it leaves them empty.
    pub layout_fields: RecordFields,
    /// The source guarantees that rows with one id are versions of one record.
    pub has_unique_id: bool,
    /// A message for each value that could not be read. The rest of the row is usable.
    pub warnings: Vec<String>,
}

/// The properties of a file that are known only after its last row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FileSummary {
    /// The fields of [`SourceRow::layout_fields`] for which no JSON item had a key. They replace nothing.
    pub absent_fields: RecordFields,
    /// The number of rows in all pages, if the file is a page of an API that states it.
    pub total_row_count: Option<u64>,
}

/// The result of parsing one row of a source.
#[derive(Debug, PartialEq)]
pub enum ParsedRow<T> {
    /// The row is valid and in scope.
    Accepted(T),
    /// The row lists this record, but the layout excludes it.
    OutOfScope(RecordKey),
    /// The row is invalid.
    Rejected(Rejection),
}

/// An invalid row. It does not affect the other rows of the file.
#[derive(Debug, PartialEq)]
pub struct Rejection {
    /// The error message.
    pub cause: String,
    /// The record's key, if it was parsed before the error. A complete load must not withdraw this record.
    pub key: Option<RecordKey>,
}

impl ParsedRow<Record> {
    /// Returns the key of the record that the row lists, if its id is readable.
    pub fn get_key(&self) -> Option<&RecordKey> {
        match self {
            Self::Accepted(Record { key, .. }) | Self::OutOfScope(key) => Some(key),
            Self::Rejected(rejection) => rejection.key.as_ref(),
        }
    }
}

impl<T> SourceRow<T> {
    /// Returns a row that has no fields and no warnings.
    pub fn new(line: u64, content: ParsedRow<T>) -> Self {
        Self { line, content, layout_fields: RecordFields::empty(), has_unique_id: true, warnings: Vec::new() }
    }

    /// Returns a row that is rejected for `cause`.
    pub fn from_rejection(line: u64, cause: String, key: Option<RecordKey>) -> Self {
        Self::new(line, ParsedRow::Rejected(Rejection { cause, key }))
    }

    /// Returns the cause of its rejection and its warnings, each as `origin:line: message`.
    pub fn format_messages(&self, origin: &str) -> impl Iterator<Item = String> {
        let cause = if let ParsedRow::Rejected(rejection) = &self.content { Some(&rejection.cause) } else { None };
        cause.into_iter().chain(&self.warnings).map(move |message| format!("{origin}:{}: {message}", self.line))
    }

    /// Applies `convert` to the content of an accepted row.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> SourceRow<U> {
        let Self { line, content, layout_fields, has_unique_id, warnings } = self;
        let content = match content {
            ParsedRow::Accepted(accepted) => ParsedRow::Accepted(convert(accepted)),
            ParsedRow::OutOfScope(key) => ParsedRow::OutOfScope(key),
            ParsedRow::Rejected(rejection) => ParsedRow::Rejected(rejection),
        };
        SourceRow { line, content, layout_fields, has_unique_id, warnings }
    }
}
