//! The user that Postgres runs as. It refuses to be root.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::fs::lchown;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use nix::unistd::{Gid, Group, Uid, User, getegid, geteuid};

/// Neither distributions nor systemd give these to anyone, and a container's ids usually reach this far.
const SPARE_IDS: RangeInclusive<u32> = 65_520..=65_533;
const NO_USER: &str = "Postgres cannot run as root; create a user named `earmark` for it";

#[derive(Clone, Copy)]
pub struct Account {
    pub uid: u32,
    gid: u32,
}

impl Account {
    /// The current user. For root, one that no other service has, since it owns the files and the socket:
    /// `earmark`, or else an id that is nobody's.
    pub fn for_server() -> Result<Account> {
        if !geteuid().is_root() {
            return Ok(Account { uid: geteuid().as_raw(), gid: getegid().as_raw() });
        }
        let is_spare = |&id: &u32| {
            !matches!(User::from_uid(Uid::from_raw(id)), Ok(Some(_)))
                && !matches!(Group::from_gid(Gid::from_raw(id)), Ok(Some(_)))
        };
        let spare = || SPARE_IDS.into_iter().find(is_spare).map(|id| Account { uid: id, gid: id });
        Account::named("earmark").or_else(spare).context(NO_USER)
    }

    /// `initdb` refuses an id that has no name, so under root the empty files are made as a user that has one.
    pub fn for_initdb(self) -> Result<Account> {
        if !geteuid().is_root() {
            return Ok(self);
        }
        ["earmark", "postgres", "nobody"].into_iter().find_map(Account::named).context(NO_USER)
    }

    fn named(name: &str) -> Option<Account> {
        User::from_name(name).ok()?.map(|user| Account { uid: user.uid.as_raw(), gid: user.gid.as_raw() })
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

    /// Like `give`, for a tree that has another owner.
    pub fn give_tree(self, path: &Path) -> Result<()> {
        if path.symlink_metadata()?.is_dir() {
            for entry in path.read_dir()? {
                self.give_tree(&entry?.path())?;
            }
        }
        self.give(path)
    }
}
