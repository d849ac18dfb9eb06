use std::io::IsTerminal;

use anyhow::Context;
use tracing_subscriber::EnvFilter;

use crate::settings::Log;

/// Starts logging to standard error. Unless `log.json` is set, the format is text on a terminal and JSON otherwise.
pub fn init_logging(settings: &Log) -> anyhow::Result<()> {
    // These libraries log whole requests and queries, keys and passwords included.
    let directives = format!(
        "{},ureq=off,ureq_proto=off,tokio_postgres=warn,lapin=off,amq_protocol_tcp=off,actix_server=warn",
        settings.level
    );
    let filter = EnvFilter::builder().parse(directives).context("log.level is not a valid log filter")?;
    let is_terminal = std::io::stderr().is_terminal();
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_ansi(is_terminal);
    if settings.json.unwrap_or(!is_terminal) {
        logger.json().flatten_event(true).init()
    } else {
        logger.init()
    }
    Ok(())
}
