//! The clock of both Postgres servers, by libfaketime. A jump takes effect at the next full second.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

const JUMP_SECONDS: u32 = 600;

#[derive(Clone)]
pub struct Clock {
    library: PathBuf,
    file: PathBuf,
    pub is_behind: bool,
}

impl Clock {
    pub fn new(folder: &Path) -> Result<Self> {
        let library = PathBuf::from(format!("/usr/lib/{}-linux-gnu/faketime/libfaketime.so.1", std::env::consts::ARCH));
        ensure!(library.exists(), "found no {}: pass `--without clock-jumps`", library.display());
        let clock = Self { library, file: folder.join("clock"), is_behind: false };
        clock.write().map(|()| clock)
    }

    /// It reads the file at each new second. At every call, it would do so in signal handlers, which is not safe.
    pub fn impose_on(&self, command: &mut Command) {
        command.env("LD_PRELOAD", &self.library).env("FAKETIME_TIMESTAMP_FILE", &self.file);
        command.envs([("FAKETIME_CACHE_DURATION", "0"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1"), ("NO_FAKE_STAT", "1")]);
    }

    /// It jumps ahead again to the true time, and never past it. libfaketime shows signal handlers the true time, so
    /// none of Postgres's timeouts would fire on a clock that is ahead.
    pub fn set_behind(&mut self, is_behind: bool) -> Result<()> {
        self.is_behind = is_behind;
        self.write()
    }

    fn write(&self) -> Result<()> {
        let (next, jumps) = (self.file.with_extension("next"), -i64::from(self.is_behind));
        fs::write(&next, format!("{:+}\n", jumps * i64::from(JUMP_SECONDS)))?;
        fs::set_permissions(&next, Permissions::from_mode(0o644))?;
        Ok(fs::rename(next, &self.file)?)
    }
}
