use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::database::DatabaseArgs;

#[derive(Args)]
pub struct PsqlArgs {
    /// Passed on to psql, as in: earmark psql -c 'table earmark.stock'
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub async fn run(database: &DatabaseArgs, args: PsqlArgs) -> Result<ExitCode> {
    let database = database.reach().await?;
    // It is the tool with which to clear whatever stands in an upgrade's way.
    if let Err(error) = database.make_ready().await {
        tracing::warn!("psql opens the database as it is: {error:#}");
    }
    // Ctrl-C is psql's to handle. This process stays, to keep an embedded server running.
    let _interrupts = signal(SignalKind::interrupt())?;
    let status = tokio::process::Command::from(database.target.psql()?)
        .args(args.args)
        .status()
        .await
        .context("cannot run psql")?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
