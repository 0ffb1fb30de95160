//! Writes and reads backups, which are in the custom format of `pg_dump`.

mod contents;
mod draft;
mod programs;
mod replace;

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use self::contents::Contents;
pub use self::contents::is_backup;
use self::draft::Draft;
use self::programs::{run, tool};
pub use self::replace::replace;
use super::migrate::{check_not_newer, check_server, is_installed, migrate};
use super::target::Target;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Earmark's two schemas, in a database that may hold others.
    Schemas,
    Database,
}

/// Takes one snapshot and holds up no request. The file appears whole or not at all.
pub async fn write(target: &Target, extent: Extent, path: &Path) -> Result<()> {
    let client = target.connect().await?;
    ensure!(is_installed(&client).await?, "this database holds no Earmark");
    let is_distributed = client.query_typed_one("select distributed from earmark_core.installation", &[]).await?;
    ensure!(!is_distributed.get::<_, bool>(0), "a dump of Citus is not of one moment: back up each node instead");
    dump(target, extent, path).await
}

async fn dump(target: &Target, extent: Extent, path: &Path) -> Result<()> {
    let draft = Draft::beside(path).with_context(|| format!("cannot write {}", path.display()))?;
    check_replaceable(target, path).await?;
    let mut dump = tool(target, "pg_dump").await?;
    // To its standard output, the pg_dump of Postgres 18 writes the table of contents twice.
    dump.args(["--format=custom", "--file"]).arg(&draft.path).stdout(Stdio::null());
    if extent == Extent::Schemas {
        dump.args(["--schema=earmark", "--schema=earmark_core"]);
    }
    run(dump).await.context("pg_dump failed")?;
    draft.publish(path).with_context(|| format!("cannot write {}", path.display()))
}

/// A shop's feed has an id that no other installation shares, and its positions only rise.
async fn check_replaceable(target: &Target, path: &Path) -> Result<()> {
    if !path.metadata().is_ok_and(|found| found.len() > 0) {
        return Ok(());
    }
    let refusal =
        |cause: &str| format!("{} {cause}, so it is not replaced: name another file, or delete it", path.display());
    let contents = Contents::of(target, path).await.with_context(|| refusal("is no backup of Earmark's"))?;
    let rows = target.connect().await?.query_typed("select uid, last_position from earmark_core.feeds", &[]).await?;
    let positions: HashMap<String, i64> = rows.iter().map(|row| (row.get(0), row.get(1))).collect();
    let feeds = contents.feeds().await?;
    let are_earlier: Vec<bool> = feeds.iter().filter_map(|(uid, then)| Some(then <= positions.get(uid)?)).collect();
    ensure!(!are_earlier.is_empty(), refusal("is a backup of another installation"));
    ensure!(!are_earlier.contains(&false), refusal("has events that this database lacks"));
    Ok(())
}

/// Into a database without Earmark, in one transaction. Whoever restores it owns it.
pub async fn read(target: &Target, path: &Path) -> Result<()> {
    let client = target.connect().await?;
    check_server(&client).await?;
    let contents = Contents::of(target, path).await?;
    let failed = || format!("cannot restore {}, and nothing has changed", path.display());
    check_not_newer(contents.revision().await.with_context(failed)?).with_context(failed)?;

    let mut restore = tool(target, "pg_restore").await?;
    restore.args(["--single-transaction", "--no-owner", "--no-acl"]).stdin(File::open(path)?).stdout(Stdio::null());
    run(restore).await.with_context(failed)?;
    // No checksum covers the text of a dump's functions, so they are installed afresh. That install sees the mark, and
    // stops the shops.
    client.batch_execute("update earmark_core.installation set sql_checksum = 'restored'").await?;
    drop(client);
    migrate(target).await
}
