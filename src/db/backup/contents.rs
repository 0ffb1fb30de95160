//! Looks into a backup without restoring it.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::programs::{run, tool};
use crate::db::target::Target;

/// By the first bytes of `pg_dump`'s custom format.
pub fn is_backup(path: &Path) -> bool {
    let mut start = [0; 5];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"PGDMP"
}

pub struct Contents<'a> {
    pg_restore: OsString,
    path: &'a Path,
}

impl<'a> Contents<'a> {
    /// Fails unless the file holds an Earmark.
    pub async fn of(target: &Target, path: &'a Path) -> Result<Self> {
        let contents = Self { pg_restore: tool(target, "pg_restore").await?.as_std().get_program().into(), path };
        let name = path.display();
        let list = run(contents.command(&["--list"])?).await;
        let list = list.with_context(|| format!("{name} is not a backup, or needs a later Postgres"))?;
        ensure!(list.contains(" TABLE DATA earmark_core installation "), "{name} holds no Earmark");
        Ok(contents)
    }

    /// Of the Earmark whose data it holds.
    pub async fn revision(&self) -> Result<i32> {
        let script = self.table("installation").await?;
        // It is the first number in the row, which pg_dump writes after a COPY or within an INSERT.
        let row = script.split_once("FROM stdin;\n").or_else(|| script.split_once("VALUES")).map(|(_, row)| row);
        row.and_then(|row| row.split(['\t', ',']).find_map(|value| value.trim().parse().ok()))
            .context("it does not say which version made it")
    }

    /// Each feed's id and last position.
    pub async fn feeds(&self) -> Result<Vec<(String, i64)>> {
        let feed = |row: &str| match row.split('\t').collect::<Vec<_>>()[..] {
            [_, uid, _, position, ..] => Some((uid.to_owned(), position.parse().ok()?)),
            _ => None,
        };
        Ok(self.table("feeds").await?.lines().filter_map(feed).collect())
    }

    async fn table(&self, name: &str) -> Result<String> {
        run(self.command(&["--data-only", "--schema=earmark_core", "--table", name, "--file=-"])?).await
    }

    fn command(&self, args: &[&str]) -> Result<Command> {
        let file = File::open(self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        let mut command = Command::new(&self.pg_restore);
        command.args(args).stdin(file).stdout(Stdio::piped());
        Ok(command)
    }
}
