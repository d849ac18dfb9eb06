//! Multi-row `INSERT`s that send each column as one binary array.
//!
//! `insert_into(table).values((column.eq(unnest_column(rows, …)), …))` becomes `VALUES (unnest($1), …)`. PostgreSQL
//! treats a single `VALUES` row as a select list, where `unnest` iterates the arrays in parallel without copying them.

use std::fmt::Display;

use diesel::sql_types::{Nullable, SingleValue, Text};
use itertools::Itertools;

use crate::functions::{parse_uuid_array, string_to_array, unnest};

type UnnestedText = unnest<Nullable<Text>, Vec<Option<String>>>;

#[derive(Clone, Copy)]
pub enum WriteMode {
    /// Fails if a row's key exists. This is the faster mode, for rows known to be new.
    Insert,
    /// Replaces the row that has the same key.
    Upsert,
}

/// Returns the expression that yields `get_value` of each of `rows`.
pub fn unnest_column<'a, T: SingleValue + 'static, R, V>(
    rows: &'a [R],
    get_value: impl FnMut(&'a R) -> V,
) -> unnest<T, Vec<V>> {
    unnest::<T, Vec<V>>(rows.iter().map(get_value).collect())
}

/// Returns the expression that yields one `text[]` per row, or null for a row without elements. SQL arrays cannot be
/// nested, so a row's elements are sent as one space-separated string and must contain no space.
pub fn unnest_text_arrays<'a, R, I: Iterator<Item: Display>>(
    rows: &'a [R],
    get_elements: impl Fn(&'a R) -> I,
) -> string_to_array<UnnestedText, &'static str> {
    let texts: UnnestedText = unnest_column::<Nullable<Text>, _, _>(rows, |row| join_elements(get_elements(row), " "));
    string_to_array(texts, " ")
}

/// Returns the expression that yields one `uuid[]` per row, or null for a row without elements.
pub fn unnest_uuid_arrays<'a, R, I: Iterator<Item: Display>>(
    rows: &'a [R],
    get_elements: impl Fn(&'a R) -> I,
) -> parse_uuid_array<UnnestedText> {
    let literals: UnnestedText = unnest_column::<Nullable<Text>, _, _>(rows, |row| {
        join_elements(get_elements(row), ",").map(|text| format!("{{{text}}}"))
    });
    parse_uuid_array(literals)
}

fn join_elements(mut elements: impl Iterator<Item: Display>, separator: &str) -> Option<String> {
    Some(elements.join(separator)).filter(|text| !text.is_empty())
}
