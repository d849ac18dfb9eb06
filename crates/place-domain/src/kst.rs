//! Korea Standard Time (KST), the time zone of the sources' timestamps.

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};

/// Korea has no daylight saving time.
const KST_OFFSET: TimeDelta = TimeDelta::hours(9);

/// Converts `time` to Korea Standard Time (UTC+9).
pub fn convert_utc_to_kst(time: DateTime<Utc>) -> NaiveDateTime {
    time.naive_utc() + KST_OFFSET
}

/// Converts `time`, which is in Korea Standard Time (UTC+9), to UTC.
pub fn convert_kst_to_utc(time: NaiveDateTime) -> DateTime<Utc> {
    (time - KST_OFFSET).and_utc()
}
