//! Parses the date and time formats that agencies and spreadsheets write.

use std::borrow::Cow;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, TimeDelta, Utc};
use place_domain::convert_utc_to_kst;
use unicode_normalization::UnicodeNormalization;

/// Allows for a publisher's clock skew, and for a timestamp in another time zone.
const CLOCK_TOLERANCE: TimeDelta = TimeDelta::days(1);

/// A date parsing error. Each variant holds the input text.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DateError {
    #[error("{0:?} is not a date that starts with its year; write it like 2025-03-24")]
    Ambiguous(String),
    #[error("{0:?} is not a valid calendar date")]
    Invalid(String),
    #[error("{0:?} is in the future")]
    Future(String),
}

/// Parses `text` like [`parse_timestamp`], and rejects a timestamp in the future.
pub fn parse_past_timestamp(text: &str) -> Result<NaiveDateTime, DateError> {
    match parse_timestamp(text) {
        Err(DateError::Invalid(text)) if has_future_year(&text) => Err(DateError::Future(text)),
        parsed => check_not_future(parsed?),
    }
}

/// Returns whether `text`, such as `99999999`, starts with a year after the current one.
fn has_future_year(text: &str) -> bool {
    let digits: String = text.nfkc().filter(char::is_ascii_digit).take(4).collect();
    digits.parse().is_ok_and(|year: i32| year > convert_utc_to_kst(Utc::now()).year())
}

/// Returns `time`, a Seoul time, unless it is in the future.
pub fn check_not_future(time: NaiveDateTime) -> Result<NaiveDateTime, DateError> {
    let is_future = time > convert_utc_to_kst(Utc::now()) + CLOCK_TOLERANCE;
    if is_future { Err(DateError::Future(time.date().to_string())) } else { Ok(time) }
}

/// Parses `text` to Korea Standard Time. `text` must start with the year, because any other order is ambiguous.
pub fn parse_timestamp(text: &str) -> Result<NaiveDateTime, DateError> {
    let normalized: Cow<str> = if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() };
    let truncate_text = || text.chars().take(60).collect();
    parse_normalized_timestamp(&normalized)
        .ok_or_else(|| DateError::Ambiguous(truncate_text()))?
        .ok_or_else(|| DateError::Invalid(truncate_text()))
}

/// Returns `None` if `text` does not start with a year, and `Some(None)` if it is not a valid date.
fn parse_normalized_timestamp(text: &str) -> Option<Option<NaiveDateTime>> {
    if text.len() > 19
        && let Ok(time) = DateTime::parse_from_rfc3339(text)
    {
        return Some(Some(convert_utc_to_kst(time.to_utc())));
    }
    // Seoul's JSON downloads use Unix time in milliseconds.
    if text.len() == 13
        && let Ok(millis) = text.parse()
    {
        return Some(DateTime::from_timestamp_millis(millis).map(convert_utc_to_kst));
    }
    let mut groups = text.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).peekable();
    if !matches!(groups.peek()?.len(), 4 | 8 | 12 | 14) {
        return None;
    }
    let (mut numbers, mut digits) = ([0; 6], "");
    for (index, number) in numbers.iter_mut().enumerate() {
        if digits.is_empty() {
            digits = groups.next().unwrap_or("0");
        }
        // A group can pack several numbers: `20240203 1305`.
        let width = match index {
            0 => 4,
            _ if digits.len().is_multiple_of(2) => 2,
            _ => digits.len(),
        };
        let part;
        (part, digits) = digits.split_at(width);
        *number = part.parse().unwrap_or(u32::MAX);
    }
    let [year, month, day, hour, minute, second] = numbers;
    let contains_any = |words: [&str; 3]| text.len() > 12 && words.iter().any(|word| text.contains(word));
    let hour = match (contains_any(["오전", "AM", "am"]), contains_any(["오후", "PM", "pm"])) {
        (true, _) => hour % 12,
        (_, true) => hour % 12 + 12,
        _ => hour,
    };
    Some(NaiveDate::from_ymd_opt(year as i32, month, day).and_then(|date| date.and_hms_opt(hour, minute, second)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn parse_accepts_year_first_formats() {
        let cases = [
            ("20190314", "2019-03-14 00:00:00"),
            ("20260619093209", "2026-06-19 09:32:09"),
            ("20240203 1305", "2024-02-03 13:05:00"),
            ("２０２４-０２-０３ 130501", "2024-02-03 13:05:01"),
            ("1733151960000", "2024-12-03 00:06:00"),
            ("2013.3.12", "2013-03-12 00:00:00"),
            ("2021/10/31 19:10", "2021-10-31 19:10:00"),
            ("2018-08-31 23:59:59.0", "2018-08-31 23:59:59"),
            ("2024년 2월 3일 오후 1:05", "2024-02-03 13:05:00"),
            ("2024-02-03 12:05:00 AM", "2024-02-03 00:05:00"),
            ("2024-02-03T01:00:00Z", "2024-02-03 10:00:00"),
        ];
        for (text, expected) in cases {
            assert_eq!(super::parse_timestamp(text).unwrap().to_string(), expected, "{text}");
        }
    }

    #[test]
    fn parse_rejects_invalid_future_and_ambiguous_dates() {
        for text in ["20231301", "2024.02"] {
            assert_eq!(super::parse_timestamp(text), Err(super::DateError::Invalid(text.to_owned())));
        }
        assert_eq!(super::parse_past_timestamp("9999-12-31"), Err(super::DateError::Future("9999-12-31".to_owned())));
        for text in ["01/02/2024", "45000", "어제"] {
            assert_eq!(super::parse_timestamp(text), Err(super::DateError::Ambiguous(text.to_owned())));
        }
    }
}
