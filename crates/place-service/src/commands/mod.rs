mod collect;
mod export;
mod import;
mod maintain;
mod resolve;
mod serve;
mod sync;

use std::sync::Arc;

use clap::CommandFactory;
use place_adapters_pg::Postgres;
use place_app::import::ImportOptions;

use crate::cli::{Cli, Command};
use crate::settings::Settings;
use crate::{ExitStatus, logging};

/// The settings and output format that all commands share.
pub struct Context {
    settings: Settings,
    as_json: bool,
}

impl Context {
    async fn open_database(&self) -> anyhow::Result<Arc<Postgres>> {
        crate::wiring::open_database(&self.settings).await
    }

    /// Opens the database, and derives its places again if an earlier release's rules made them.
    async fn open_upgraded_database(&self) -> anyhow::Result<Arc<Postgres>> {
        let database = self.open_database().await?;
        place_app::upgrade::upgrade_decisions(&*database).await?;
        if let Some(counts) = place_app::upgrade::upgrade_places(&*database).await? {
            let (merged_count, split_count) = (counts.merged_count, counts.split_count);
            eprintln!("regrouped under the new matching rules: {merged_count} places merged, {split_count} split off");
        }
        Ok(database)
    }

    fn print_summary(&self, summary: &impl serde::Serialize) -> anyhow::Result<()> {
        crate::report::print_summary(summary, self.as_json)
    }
}

pub fn run_command(cli: Cli) -> anyhow::Result<ExitStatus> {
    let context = &Context { settings: Settings::load_settings(cli.config.as_deref())?, as_json: cli.json };
    logging::init_logging(&context.settings.log)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(async {
        match cli.command {
            Command::Resolve { inputs, outputs } => resolve::run_resolve(context, &inputs, outputs.as_export_paths()),
            Command::Import { inputs, complete, force, dry_run } => {
                import::run_import(context, &inputs, ImportOptions { complete, force, dry_run }).await
            }
            Command::Export { outputs } => export::run_export(context, outputs.as_export_paths()).await,
            Command::Sync { source, force } => sync::run_sync(context, source, force).await,
            Command::Collect(args) => collect::run_collect(context, &args),
            Command::Serve => serve::run_serve(context).await,
            Command::Adopt { postgres_url, dry_run } => maintain::adopt_database(context, &postgres_url, dry_run).await,
            Command::GoLive => maintain::go_live(context).await,
            Command::Republish => maintain::republish_places(context).await,
            Command::Withdraw { source } => maintain::withdraw_source(context, &source).await,
            Command::Verify { repair } => maintain::verify_registry(context, repair).await,
            Command::PurgeGeocodes => maintain::purge_geocodes(context).await,
            Command::Token => maintain::print_token(context).await,
            Command::Completions { shell } => {
                clap_complete::generate(shell, &mut Cli::command(), "place", &mut std::io::stdout());
                Ok(ExitStatus::Success)
            }
        }
    });
    // A pending call to an external service must not block the exit.
    runtime.shutdown_background();
    exit
}
