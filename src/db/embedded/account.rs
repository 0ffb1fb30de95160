//! The user that Postgres runs as. It refuses to be root.

use std::ffi::OsStr;
use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use nix::unistd::{Uid, User, getegid, geteuid};

#[derive(Clone, Copy)]
pub struct Account {
    pub uid: u32,
    gid: u32,
}

impl Account {
    /// The current user; for root, the owner of `cluster` or else an unprivileged user.
    pub fn choose(cluster: &Path) -> Result<Account> {
        if !geteuid().is_root() {
            return Ok(Account { uid: geteuid().as_raw(), gid: getegid().as_raw() });
        }
        let owner = cluster.metadata().map(|found| found.uid()).ok();
        let user = owner
            .filter(|&uid| uid != 0)
            .and_then(|uid| User::from_uid(Uid::from_raw(uid)).ok()?)
            .or_else(|| {
                let mut names = ["earmark", "postgres", "nobody"].into_iter();
                names.find_map(|name| User::from_name(name).ok()?)
            })
            .context("Postgres cannot run as root; create a user named `earmark` for it")?;
        Ok(Account { uid: user.uid.as_raw(), gid: user.gid.as_raw() })
    }

    /// A command that runs as this user, in a process group that Ctrl-C does not reach.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        // Earmark's secrets, and PGPORT and its like, are not for the server.
        command.env_clear().env("LC_ALL", "C");
        for name in ["PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.current_dir("/").stdin(Stdio::null()).process_group(0);
        if geteuid().is_root() {
            command.uid(self.uid).gid(self.gid);
        }
        command
    }

    /// Whether every folder on the way to `path` lets this user through.
    pub fn can_reach(self, path: &Path) -> bool {
        !geteuid().is_root() || {
            let mut test = self.command("/bin/sh");
            test.args(["-c", r#"test -x "$0""#]).arg(path);
            test.status().is_ok_and(|status| status.success())
        }
    }

    pub fn give(self, path: &Path) -> Result<()> {
        if geteuid().is_root() {
            lchown(path, Some(self.uid), Some(self.gid))
                .with_context(|| format!("cannot give {} to user {}", path.display(), self.uid))?;
        }
        Ok(())
    }

    /// Like `give`, for a tree that a copy or a restore has left with another owner.
    pub fn give_tree(self, path: &Path) -> Result<()> {
        if path.symlink_metadata()?.is_dir() {
            for entry in path.read_dir()? {
                self.give_tree(&entry?.path())?;
            }
        }
        self.give(path)
    }
}
