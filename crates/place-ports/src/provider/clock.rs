use chrono::{DateTime, Utc};

/// The time source for schedules, caches and tokens.
pub trait ClockProvider: Send + Sync {
    /// Returns the current time, which is not guaranteed to be monotonic.
    fn get_time(&self) -> DateTime<Utc>;
}
