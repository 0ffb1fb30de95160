//! Creates the database files, completely or not at all.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::folder::Folder;
use super::{NAME, log};

const STAGING: &str = "data.new";

/// The major version that the existing files need, or `None` if there are none yet.
pub fn major_version(folder: &Folder) -> Result<Option<u32>> {
    let cluster = folder.cluster();
    let damaged = || format!("{} is damaged; restore it from a backup", cluster.display());
    match fs::read_to_string(cluster.join("PG_VERSION")) {
        Err(error) if error.kind() == ErrorKind::NotFound && !cluster.exists() => Ok(None),
        text => Ok(Some(text.with_context(damaged)?.trim().parse().with_context(damaged)?)),
    }
}

pub fn create(folder: &Folder, bin_dir: &Path) -> Result<()> {
    tracing::info!("creating a database in {}", folder.path.display());
    let folder = &folder.with_account(folder.account.for_initdb()?);
    let staging = folder.path.join(STAGING);
    if staging.exists() {
        fs::remove_dir_all(&staging)?;
    }
    DirBuilder::new().mode(0o700).create(&staging)?;
    folder.account.give(&staging)?;

    // The C locale orders text the same way after any upgrade of the system's libraries.
    let (mut initdb, base) = folder.command(&bin_dir.join("initdb"))?;
    initdb.arg("-D").arg(base.join(STAGING));
    initdb.args(["--username", NAME, "--encoding=UTF8", "--locale=C"]);
    initdb.args(["--auth-local=trust", "--auth-host=scram-sha-256"]);
    initdb.args(["--data-checksums", "--no-instructions"]);
    run(folder, "initdb", initdb, "")?;

    let password = hex::encode(rand::random::<[u8; 24]>());
    folder.replace_file("password", password.as_bytes())?;
    let (mut single, base) = folder.command(&bin_dir.join("postgres"))?;
    single.args(["--single", "-D"]).arg(base.join(STAGING));
    single.args(["-c", "exit_on_error=on", "-c", "log_min_error_statement=panic", "postgres"]);
    let script = format!("CREATE DATABASE {NAME}\nALTER ROLE {NAME} PASSWORD '{password}'\n");
    run(folder, "postgres", single, &script)?;

    let mut conf = File::options().append(true).open(staging.join("postgresql.conf"))?;
    conf.write_all(b"include '../earmark.conf'\n")?;
    conf.sync_all()?;
    fs::rename(staging, folder.cluster())?;
    Ok(File::open(&folder.path)?.sync_all()?)
}

fn run(folder: &Folder, name: &str, mut command: Command, input: &str) -> Result<()> {
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    let spawned = command.stderr(log::open(folder)?).spawn();
    let mut child = spawned.with_context(|| format!("cannot run {name}"))?;
    if let Some(mut stdin) = child.stdin.take() {
        // A program that fails early closes the pipe, and its exit status says more.
        let _ = stdin.write_all(input.as_bytes());
    }
    let status = child.wait()?;
    ensure!(status.success(), "{name} failed ({status}){}", log::tail(folder));
    Ok(())
}
