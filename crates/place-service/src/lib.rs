//! The `place` command: arguments, settings and wiring.
//!
//! [`Instance`] is `place serve` with an injected clock, for tests of time-dependent behaviour.

mod adapters;
mod cli;
mod commands;
mod instance;
mod logging;
mod report;
mod settings;
mod sync_source;
mod wiring;

use std::process::ExitCode;

use clap::Parser;
use place_ports::LoadSummary;

pub use instance::Instance;
pub use settings::Settings;

/// Compiles and runs the Rust examples in the README.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct ReadmeDoctests;

/// The process exit status. A usage error exits with 2.
#[derive(Clone, Copy)]
enum ExitStatus {
    Success = 0,
    Failure = 1,
    /// Some rows were rejected or could not be fetched. The others were loaded.
    Partial = 3,
    /// The input was rejected, and nothing was written.
    InvalidInput = 4,
    /// `verify` found differences and did not repair them.
    Differences = 5,
}

impl From<&LoadSummary> for ExitStatus {
    fn from(summary: &LoadSummary) -> Self {
        if summary.rejected > 0 { Self::Partial } else { Self::Success }
    }
}

/// Invalid input that was detected before anything was written.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct InvalidInput(String);

pub fn main() -> ExitCode {
    let exit = commands::run_command(cli::Cli::parse()).unwrap_or_else(|error| {
        let is_broken_pipe =
            error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
        if !is_broken_pipe {
            eprintln!("error: {error:#}");
        }
        if error.is::<InvalidInput>() { ExitStatus::InvalidInput } else { ExitStatus::Failure }
    });
    ExitCode::from(exit as u8)
}
