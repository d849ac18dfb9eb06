//! Progress on standard error, summaries on standard output.

use std::io::Write;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::Value;

/// Creates a progress bar, which is drawn only on a terminal.
pub fn create_progress_bar(label: impl Into<String>, length: Option<u64>, counter: &str) -> ProgressBar {
    let template = format!("{{msg:30!}} {} {counter}", if length.is_some() { "{wide_bar}" } else { "{spinner}" });
    let style = ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_message(label.into()).with_finish(ProgressFinish::AndClear)
}

pub fn update_progress_bar(bar: &ProgressBar, done_count: u64, total_count: u64) {
    bar.set_length(total_count);
    bar.set_position(done_count);
}

/// Prints `summary` as JSON if `as_json` is true, and otherwise as one line per field.
pub fn print_summary(summary: &impl Serialize, as_json: bool) -> anyhow::Result<()> {
    let (summary, mut out) = (serde_json::to_value(summary)?, std::io::stdout().lock());
    if as_json {
        return Ok(writeln!(out, "{summary}")?);
    }
    for (key, value) in summary.as_object().into_iter().flatten() {
        let label: String =
            key.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase())).collect();
        match value {
            Value::Array(items) => {
                writeln!(out, "{label:<16}{:>10}", items.len())?;
                items.iter().try_for_each(|item| writeln!(out, "  {item}"))?;
            }
            value => writeln!(out, "{label:<16}{:>10}", value.to_string())?,
        }
    }
    Ok(())
}
