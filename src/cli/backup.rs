//! `earmark backup` and `earmark restore`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use serde_json::json;

use super::database::DatabaseArgs;
use super::exit::Fault;
use super::output::{self, JsonArg};
use super::serve::on_signal;
use crate::db::backup::{self, Extent};

#[derive(Args)]
pub struct BackupArgs {
    /// Where to write. A file that is there is replaced once the new one is whole
    file: PathBuf,
    #[command(flatten)]
    output: JsonArg,
}

#[derive(Args)]
pub struct RestoreArgs {
    /// A file from `earmark backup`
    file: PathBuf,
    /// Discard what the embedded database holds
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    output: JsonArg,
}

pub async fn back_up(settings: &DatabaseArgs, args: BackupArgs) -> Result<()> {
    if args.file.as_os_str() == "-" {
        return Err(Fault::Usage(anyhow!("name a file for the backup")).into());
    }
    let database = settings.open_as_it_is().await?;
    let extent = if database.is_embedded() { Extent::Database } else { Extent::Schemas };
    let (interrupted, progress) = (on_signal()?, output::progress("Backing up"));
    let writing = backup::write(&database.target, extent, &args.file);
    interrupted.run_until_cancelled(writing).await.context("interrupted, and no backup was written")??;
    drop(progress);
    Ok(args.output.say(&json!({"ok": true}), &format!("The backup is in {}.", args.file.display()))?)
}

pub async fn restore(settings: &DatabaseArgs, args: RestoreArgs) -> Result<()> {
    let found = args.file.metadata().with_context(|| format!("cannot read {}", args.file.display()))?;
    ensure!(found.is_file(), "{} is not a plain file", args.file.display());
    // A process remembers positions in the feed, which a restore takes back.
    ensure!(!settings.is_embedded_in_use()?, "the database is in use: stop every Earmark process on this data folder");

    let database = settings.reach().await?;
    let occupied = "select exists (select from pg_stat_user_tables), to_regnamespace('earmark_core') is not null";
    let row = database.target.connect().await?.query_typed_one(occupied, &[]).await?;
    let (has_tables, has_earmark): (bool, bool) = (row.get(0), row.get(1));
    let progress = output::progress("Restoring");
    if database.is_embedded() {
        ensure!(args.replace || !has_tables, "the database ({}) has data: --replace discards it", database.place);
        backup::replace(&database.target, &args.file).await?;
    } else {
        ensure!(
            !has_earmark,
            "{} holds an Earmark already: restore into a new database. Only the embedded one can be replaced",
            database.place
        );
        backup::read(&database.target, &args.file).await?;
    }
    drop(progress);
    Ok(args.output.say(&json!({"ok": true}), "The database is restored.")?)
}
