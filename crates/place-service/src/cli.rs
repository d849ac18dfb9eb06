use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use place_app::collect::CollectMode;
use place_domain::Source;
use place_formats::ExportPaths;
use url::Url;

use crate::sync_source::SyncSource;

/// One registry of Korean places, merged from public data.
#[derive(Parser)]
#[command(
    name = "place",
    version,
    after_help = "Exit status: 0 success, 1 failure, 2 usage, 3 loaded in part, 4 input refused and nothing written, \
        5 differences found.\nCommands that use the database read DATABASE_URL."
)]
pub struct Cli {
    /// A settings file [default: $PLACE_CONFIG, or place.toml if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Merge files, with no database
    Resolve {
        #[command(flatten)]
        inputs: Inputs,
        #[command(flatten)]
        outputs: OutputPaths,
    },
    /// Load files into the database
    Import {
        #[command(flatten)]
        inputs: Inputs,
        /// The files list every record of their source, or of their districts: withdraw stored records that they lack
        #[arg(long)]
        complete: bool,
        /// Accept a complete load that is older than the stored data, or lacks so many records that it may be truncated
        #[arg(long, requires = "complete")]
        force: bool,
        /// Report what would change, without writing
        #[arg(long)]
        dry_run: bool,
    },
    /// Write the database's current state; with no output named, the places as JSON Lines to standard output
    Export {
        #[command(flatten)]
        outputs: OutputPaths,
    },
    /// Serve the HTTP API, with the relay and the schedules
    Serve,
    /// Pull a source from its API
    Sync {
        source: SyncSource,
        /// Withdraw the records that the API lacks, even if they exceed 20% of the stored records
        #[arg(long)]
        force: bool,
    },
    /// Make a full copy of a server's places as JSON Lines, then follow its changes
    Collect(CollectArgs),
    /// Copy the data and ids of the reference service's database, which is only read
    Adopt {
        postgres_url: String,
        /// List the merges that the matching rules would add, without writing
        #[arg(long)]
        dry_run: bool,
    },
    /// Let the instances on an adopted database join Eureka, and so take live traffic
    GoLive,
    /// Give every id a new updatedAt and an event, so that consumers drop the values that a restore discarded
    Republish,
    /// Withdraw all records of a source that was loaded by mistake; their ids keep resolving
    Withdraw { source: Source },
    /// Check that the places equal a fresh resolution of the records, decisions and ids
    Verify {
        /// Repair the differences that are found
        #[arg(long)]
        repair: bool,
    },
    /// Delete every geocoded point
    PurgeGeocodes,
    /// Show the operator's token
    Token,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Inputs {
    /// CSV, xlsx, JSON or JSON Lines, gzip or not; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The source of the files, or a .toml mapping that declares one
    #[arg(long, value_name = "NAME|FILE.toml")]
    pub source: Option<String>,
    /// Keep the rows that are out of their source's default scope, such as pharmacies
    #[arg(long)]
    pub all_rows: bool,
}

#[derive(Args)]
pub struct OutputPaths {
    /// The places, as .geojson, .csv or .jsonl
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// CSV with a row per record: its place, and the reason for the link
    #[arg(long, value_name = "FILE")]
    pub links: Option<PathBuf>,
    /// CSV with a row per review pair: two places that may be the same
    #[arg(long, value_name = "FILE")]
    pub review: Option<PathBuf>,
}

impl OutputPaths {
    pub fn as_export_paths(&self) -> ExportPaths<'_> {
        ExportPaths { places: self.out.as_deref(), links: self.links.as_deref(), review: self.review.as_deref() }
    }
}

#[derive(Args)]
#[command(after_help = "The token is read from PLACE_AUTH__TOKEN.")]
pub struct CollectArgs {
    /// A server, like http://127.0.0.1:8084, or one of its feeds. Several URLs are used for failover
    #[arg(required = true, value_name = "URL", value_parser = crate::settings::parse_http_url)]
    pub urls: Vec<Url>,
    /// [default: standard output]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The state file to resume from [default: the output's name with .state added]
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    pub mode: CollectModeArg,
    /// An additional server that feed URLs may point to, and that receives the token
    #[arg(long, value_name = "URL", value_parser = crate::settings::parse_http_url)]
    pub allow_host: Vec<Url>,
    #[arg(long)]
    pub exit_when_caught_up: bool,
    /// The minimum interval between two requests that return no changes
    #[arg(long, value_name = "SECONDS", default_value_t = 1)]
    pub poll_interval: u16,
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    pub timeout: u16,
    /// How many times to retry all servers before failing [default: for ever]
    #[arg(long, value_name = "N")]
    pub retry_rounds: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum CollectModeArg {
    /// The full copy only
    Static,
    /// The changes from now on only
    Dynamic,
    #[default]
    Both,
}

impl From<CollectModeArg> for CollectMode {
    fn from(mode: CollectModeArg) -> Self {
        match mode {
            CollectModeArg::Static => Self::Static,
            CollectModeArg::Dynamic => Self::Dynamic,
            CollectModeArg::Both => Self::Both,
        }
    }
}
