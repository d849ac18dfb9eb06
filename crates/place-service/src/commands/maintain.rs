//! Maintenance commands for the operator.

use anyhow::Context as _;
use place_adapters_pg::read_reference;
use place_app::switch_over::{enter_standby, leave_standby};
use place_domain::Source;
use place_ports::TransactionMode;
use serde_json::json;

use super::Context;
use crate::ExitStatus;
use crate::report::create_progress_bar;
use crate::wiring::get_operator_token;

pub async fn adopt_database(context: &Context, url: &str, dry_run: bool) -> anyhow::Result<ExitStatus> {
    let data = read_reference(url).await.context("cannot read the reference database")?;
    let mode = if dry_run { TransactionMode::ReadOnly } else { TransactionMode::ReadWrite };
    let database = context.open_upgraded_database().await?;
    if !dry_run {
        enter_standby(&*database, &*database, &data).await?;
    }
    context.print_summary(&place_app::adopt::adopt_reference_data(&*database, data, mode).await?)?;
    Ok(ExitStatus::Success)
}

pub async fn go_live(context: &Context) -> anyhow::Result<ExitStatus> {
    leave_standby(&*context.open_database().await?).await?;
    context.print_summary(&json!({ "live": true }))?;
    Ok(ExitStatus::Success)
}

pub async fn republish_places(context: &Context) -> anyhow::Result<ExitStatus> {
    let (database, bar) =
        (context.open_upgraded_database().await?, create_progress_bar("republishing", None, "{human_pos}"));
    let id_count =
        place_app::republish::republish_places(&*database, |done_count| bar.set_position(done_count)).await?;
    drop(bar);
    context.print_summary(&json!({ "republished": id_count }))?;
    Ok(ExitStatus::Success)
}

pub async fn withdraw_source(context: &Context, source: &Source) -> anyhow::Result<ExitStatus> {
    let withdrawn = place_app::withdraw::withdraw_source(&*context.open_upgraded_database().await?, source).await?;
    let withdrawn = withdrawn.with_context(|| format!("no record of the source {source} is stored"))?;
    context.print_summary(&json!({ "withdrawn": withdrawn }))?;
    Ok(ExitStatus::Success)
}

pub async fn verify_registry(context: &Context, repair: bool) -> anyhow::Result<ExitStatus> {
    let bar = create_progress_bar("verifying", None, "{human_pos}");
    let report = place_app::verify::verify_registry(&*context.open_upgraded_database().await?, repair, |done_count| {
        bar.set_position(done_count)
    })
    .await?;
    drop(bar);
    context.print_summary(&report)?;
    Ok(if repair || report.differences.is_empty() { ExitStatus::Success } else { ExitStatus::Differences })
}

pub async fn purge_geocodes(context: &Context) -> anyhow::Result<ExitStatus> {
    context.print_summary(&json!({ "purged": place_app::geocode::purge_geocoded_positions(&*context.open_upgraded_database().await?).await? }))?;
    Ok(ExitStatus::Success)
}

pub async fn print_token(context: &Context) -> anyhow::Result<ExitStatus> {
    let token = get_operator_token(&context.settings, &*context.open_database().await?).await?;
    if context.as_json {
        context.print_summary(&json!({ "token": token }))?;
    } else {
        println!("{token}");
    }
    Ok(ExitStatus::Success)
}
