//! Finds the programs of Postgres, and runs them as a user that they accept.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use nix::unistd::{Uid, User};

const NEEDED: [&str; 5] = ["postgres", "initdb", "pg_basebackup", "pg_dump", "psql"];

#[derive(Clone)]
pub struct Programs {
    bin: PathBuf,
    /// Postgres refuses root.
    user: Option<User>,
    /// Of every role, and of Earmark's admin key. Other users of the machine can reach the ports.
    pub password: String,
}

impl Programs {
    pub fn find(named: Option<&Path>) -> Result<Self> {
        let folders = named.map_or_else(usual_folders, |folder| vec![folder.to_owned()]);
        let bin = folders.into_iter().find(|folder| NEEDED.iter().all(|name| folder.join(name).is_file()));
        let bin =
            bin.with_context(|| format!("found no folder with {}; name one with --postgres-bin", NEEDED.join(", ")))?;
        let other_user = || ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
        let user = match Uid::effective().is_root() {
            true => Some(other_user().context("Postgres refuses root, and there is no user postgres or nobody")?),
            false => None,
        };
        Ok(Self { bin: bin.canonicalize()?, user, password: format!("{:032x}", rand::random::<u128>()) })
    }

    pub fn command(&self, name: &str) -> Command {
        self.as_server(&self.bin.join(name))
    }

    pub fn as_server(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir("/").env("PGPASSWORD", &self.password).env("LC_ALL", "C");
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    pub fn hand_over(&self, path: &Path) -> Result<()> {
        Ok(std::os::unix::fs::chown(path, self.user.as_ref().map(|user| user.uid.as_raw()), None)?)
    }
}

/// `PATH`, then where Debian and RHEL put each version, the newest first.
fn usual_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let packaged = (15..30).rev().flat_map(|n| [format!("/usr/lib/postgresql/{n}/bin"), format!("/usr/pgsql-{n}/bin")]);
    std::env::split_paths(&path).chain(packaged.map(PathBuf::from)).collect()
}
