//! `earmark backup` and `earmark restore`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use chrono::Utc;
use clap::Args;
use serde_json::json;

use super::database::DatabaseArgs;
use super::exit::Fault;
use super::output::{self, JsonArg};
use super::serve::on_signal;
use crate::db::backup::{self, Extent};

#[derive(Args)]
pub struct BackupArgs {
    /// Where to write. An earlier backup of the same installation is replaced once the new one is whole
    file: PathBuf,
    #[command(flatten)]
    output: JsonArg,
}

#[derive(Args)]
pub struct RestoreArgs {
    /// A file from `earmark backup`
    file: PathBuf,
    /// Replace what the embedded database holds. That is first saved in the data folder
    #[arg(long)]
    replace: bool,
    /// Replace it without saving it
    #[arg(long, requires = "replace")]
    without_saving: bool,
    #[command(flatten)]
    output: JsonArg,
}

/// Later errors quote the name, and a URL may hold a password.
fn check_is_a_file_name(file: &Path) -> Result<(), Fault> {
    match file.to_string_lossy() {
        name if name == "-" || name.contains("://") => Err(Fault::Usage(anyhow!("name a file, not a stream or a URL"))),
        _ => Ok(()),
    }
}

pub async fn back_up(settings: &DatabaseArgs, args: BackupArgs) -> Result<()> {
    check_is_a_file_name(&args.file)?;
    let database = settings.open_as_it_is().await?;
    let extent = if database.is_embedded() { Extent::Database } else { Extent::Schemas };
    let (interrupted, progress) = (on_signal()?, output::progress("Backing up"));
    let writing = backup::write(&database.target, extent, &args.file);
    interrupted.run_until_cancelled(writing).await.context("interrupted, and no backup was written")??;
    drop(progress);
    database.report(&args.output, &format!("is backed up in {}", args.file.display()))
}

pub async fn restore(settings: &DatabaseArgs, args: RestoreArgs) -> Result<()> {
    check_is_a_file_name(&args.file)?;
    let found = args.file.metadata().with_context(|| format!("cannot read {}", args.file.display()))?;
    ensure!(found.is_file(), "{} is not a plain file", args.file.display());
    // A process remembers positions in the feed, which a restore takes back.
    ensure!(!settings.is_embedded_in_use()?, "the database is in use: stop every Earmark process on this data folder");

    let database = settings.reach().await?;
    let occupied = "select exists (select from pg_stat_user_tables), to_regnamespace('earmark_core') is not null";
    let row = database.target.connect().await?.query_typed_one(occupied, &[]).await?;
    let (has_tables, has_earmark): (bool, bool) = (row.get(0), row.get(1));
    let place = &database.place;
    let saved = (has_tables && database.is_embedded() && !args.without_saving)
        .then(|| settings.data_dir().join(Utc::now().format("replaced-%Y%m%dT%H%M%S%.3fZ.backup").to_string()));
    let restoring = async {
        if database.is_embedded() {
            ensure!(args.replace || !has_tables, "the database ({place}) has data: --replace discards it");
            return backup::replace(&database.target, &args.file, saved.as_deref()).await;
        }
        ensure!(
            !has_earmark,
            "{place} holds an Earmark already, or its schema earmark_core: restore into a new database. \
             Only the embedded one can be replaced"
        );
        backup::read(&database.target, &args.file).await
    };
    let (interrupted, progress) = (on_signal()?, output::progress("Restoring"));
    interrupted.run_until_cancelled(restoring).await.context("interrupted: run the restore again")??;
    drop(progress);
    let text = format!(
        "The database ({place}) is restored.{}\nIts sales are paused and its deliveries are off, until `earmark resume`.",
        saved.as_ref().map(|saved| format!(" What it held is saved in {}.", saved.display())).unwrap_or_default()
    );
    Ok(args.output.say(&json!({"ok": true, "database": place, "saved": saved}), &text)?)
}
