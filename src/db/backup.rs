//! Writes and reads backups, which are in the custom format of `pg_dump`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::embedded::find_tool;
use super::migrate::{check_not_newer, check_server, is_installed, migrate};
use super::target::Target;

const INCOMING: &str = "earmark_incoming";
const OUTGOING: &str = "earmark_outgoing";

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

    let draft = Draft::beside(path).with_context(|| format!("cannot write {}", path.display()))?;
    let mut dump = tool(target, "pg_dump").await?;
    // To its standard output, the pg_dump of Postgres 18 writes the table of contents twice.
    dump.args(["--format=custom", "--file"]).arg(&draft.path).stdout(Stdio::null());
    if extent == Extent::Schemas {
        dump.args(["--schema=earmark", "--schema=earmark_core"]);
    }
    run(dump).await.context("pg_dump failed")?;
    draft.publish(path).with_context(|| format!("cannot write {}", path.display()))
}

/// Into a database without Earmark, in one transaction. Whoever restores it owns it.
pub async fn read(target: &Target, path: &Path) -> Result<()> {
    let open = || File::open(path).with_context(|| format!("cannot read {}", path.display()));
    let client = target.connect().await?;
    check_server(&client).await?;
    let mut restore = tool(target, "pg_restore").await?;

    let mut list = Command::new(restore.as_std().get_program());
    list.arg("--list").stdin(open()?).stdout(Stdio::piped());
    let contents =
        run(list).await.with_context(|| format!("{} is not a backup, or needs a later Postgres", path.display()))?;
    ensure!(contents.contains(" TABLE DATA earmark_core installation "), "{} holds no Earmark", path.display());

    let failed = || format!("cannot restore {}, and nothing has changed", path.display());
    let revision = revision_in(restore.as_std().get_program(), open()?).await.with_context(failed)?;
    check_not_newer(revision).with_context(failed)?;

    restore.args(["--single-transaction", "--no-owner", "--no-acl"]).stdin(open()?).stdout(Stdio::null());
    run(restore).await.with_context(failed)?;
    // No checksum covers the text of a dump's functions, so they are installed afresh.
    client.batch_execute("update earmark_core.installation set sql_checksum = ''").await?;
    drop(client);
    migrate(target).await
}

/// The revision of the Earmark whose data a backup holds.
async fn revision_in(pg_restore: &OsStr, backup: File) -> Result<i32> {
    let mut print = Command::new(pg_restore);
    print.args(["--data-only", "--schema=earmark_core", "--table=installation", "--file=-"]);
    print.stdin(backup).stdout(Stdio::piped());
    let script = run(print).await?;
    // It is the first number in the row, which pg_dump writes after a COPY or within an INSERT.
    let row = script.split_once("FROM stdin;\n").or_else(|| script.split_once("VALUES")).map(|(_, row)| row);
    row.and_then(|row| row.split(['\t', ',']).find_map(|value| value.trim().parse().ok()))
        .context("it does not say which version made it")
}

/// Reads the backup into a new database of the same server, which takes the place of `target` only
/// once it is whole and migrated. It needs a superuser.
pub async fn replace(target: &Target, path: &Path) -> Result<()> {
    let name = target.config().get_dbname().context("the database has no name")?;
    let admin = target.with_database("postgres").connect().await?;
    let is_alone = admin.query_typed_one("select pg_try_advisory_lock(0)", &[]).await?;
    ensure!(is_alone.get::<_, bool>(0), "another restore is running");
    let clear = async || {
        admin.batch_execute(&format!("drop database if exists {INCOMING} with (force)")).await?;
        admin.batch_execute(&format!("drop database if exists {OUTGOING} with (force)")).await
    };

    // A restore that was killed leaves one of them.
    clear().await?;
    admin.batch_execute(&format!("create database {INCOMING}")).await?;
    let outcome = async {
        read(&target.with_database(INCOMING), path).await?;
        let swap = format!("alter database {name} rename to {OUTGOING}; alter database {INCOMING} rename to {name}");
        admin.batch_execute(&swap).await.context("cannot replace the database, and nothing has changed")
    }
    .await;
    outcome.and(clear().await.map_err(Into::into))
}

/// One of Postgres's programs, of a version that suits the server, and connected as psql would be.
async fn tool(target: &Target, name: &str) -> Result<Command> {
    let version = "select current_setting('server_version_num')::int / 10000";
    let major: i32 = target.connect().await?.query_typed_one(version, &[]).await?.get(0);
    let psql = target.psql()?;
    let mut command = Command::new(find_tool(name, major.unsigned_abs(), Path::new(psql.get_program()).parent())?);
    for (name, value) in psql.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.args(psql.get_args()).arg("--no-password").stdin(Stdio::null());
    Ok(command)
}

/// Returns its standard output, where that is piped.
async fn run(mut command: Command) -> Result<String> {
    let output = command.stderr(Stdio::piped()).kill_on_drop(true).spawn()?.wait_with_output().await?;
    // Later lines quote the failed row or statement, which may hold a secret.
    let errors = String::from_utf8_lossy(&output.stderr);
    let cause = errors.lines().find(|line| line.contains("error: ")).or(errors.lines().next());
    ensure!(output.status.success(), "{} ({})", cause.unwrap_or_default(), output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A private file under another name, which is removed unless it is published.
struct Draft {
    file: File,
    path: PathBuf,
}

impl Draft {
    fn beside(destination: &Path) -> Result<Self> {
        ensure!(destination.symlink_metadata().ok().is_none_or(|found| found.is_file()), "it is not a plain file");
        let name = format!(".earmark-backup-{}.partial", hex::encode(rand::random::<[u8; 4]>()));
        let path = std::path::absolute(destination)?.with_file_name(name);
        Ok(Self { file: File::options().write(true).create_new(true).mode(0o600).open(&path)?, path })
    }

    fn publish(self, destination: &Path) -> Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.path, destination)?;
        Ok(File::open(self.path.parent().context("a file lies in a folder")?)?.sync_all()?)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
