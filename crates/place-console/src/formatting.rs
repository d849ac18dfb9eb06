//! Formats timestamps and counts, which are the same in every language.

use chrono::{DateTime, Utc};
use place_domain::convert_utc_to_kst;
use thousands::Separable;

/// Formats `updated_at` for a form's `seen` field, which detects a concurrent change.
pub fn format_updated_at(updated_at: DateTime<Utc>) -> String {
    format!("{:?}", convert_utc_to_kst(updated_at))
}

pub fn format_timestamp(time: DateTime<Utc>) -> String {
    convert_utc_to_kst(time).format("%Y-%m-%d %H:%M").to_string()
}

pub fn format_count(number: u64) -> String {
    number.separate_with_commas()
}
