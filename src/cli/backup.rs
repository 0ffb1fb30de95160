//! `earmark backup` and `earmark restore`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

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
    let restoring = async {
        if database.is_embedded() {
            ensure!(args.replace || !has_tables, "the database ({place}) has data: --replace discards it");
            return backup::replace(&database.target, &args.file).await;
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
    database.report(&args.output, "is restored")
}
