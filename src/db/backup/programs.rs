//! Runs `pg_dump` and `pg_restore`.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::db::embedded::find_tool;
use crate::db::target::Target;

/// One of Postgres's programs, of a version that suits the server, and connected as psql would be.
pub async fn tool(target: &Target, name: &str) -> Result<Command> {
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
pub async fn run(mut command: Command) -> Result<String> {
    let output = command.stderr(Stdio::piped()).kill_on_drop(true).spawn()?.wait_with_output().await?;
    // Later lines quote the failed row or statement, which may hold a secret.
    let errors = String::from_utf8_lossy(&output.stderr);
    let cause = errors.lines().find(|line| line.contains("error: ")).or(errors.lines().next());
    ensure!(output.status.success(), "{} ({})", cause.unwrap_or_default(), output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
