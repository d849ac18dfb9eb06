//! What instances share in order to coordinate: leases, secrets, checkpoints, rate limits and console sessions.

mod console_sessions;
mod job_checkpoints;
mod leases;
mod rate_limits;
mod secrets;

pub use rate_limits::decrement_counters;
