//! The clock of both Postgres servers. It is five minutes ahead of everyone else's, or five behind.

#[expect(dead_code, reason = "Postgres calls it, as a library of its own")]
mod preloaded;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const OFF_BY_MINUTES: i8 = 5;

#[derive(Clone)]
pub struct Clock {
    library: PathBuf,
    file: PathBuf,
    pub is_behind: bool,
}

impl Clock {
    pub fn new(folder: &Path) -> Result<Self> {
        let mut clock = Self { library: folder.join("clock.so"), file: folder.join("clock"), is_behind: false };
        let source = folder.join("clock.rs");
        fs::write(&source, include_str!("clock/preloaded.rs"))?;
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-O", "-o"]).arg(&clock.library).arg(source);
        ensure!(rustc.status().context("cannot run rustc")?.success(), "cannot build the clock");
        File::create(&clock.file)?;
        // Postgres may run as another user.
        for path in [&clock.library, &clock.file] {
            fs::set_permissions(path, Permissions::from_mode(0o644))?;
        }
        clock.set_behind(false).map(|()| clock)
    }

    pub fn impose_on(&self, command: &mut Command) {
        command.env("LD_PRELOAD", &self.library).env(preloaded::FILE_VARIABLE, &self.file);
    }

    pub fn set_behind(&mut self, is_behind: bool) -> Result<()> {
        self.is_behind = is_behind;
        let minutes = if is_behind { -OFF_BY_MINUTES } else { OFF_BY_MINUTES };
        // In place, since Postgres has it mapped.
        Ok(File::options().write(true).open(&self.file)?.write_all_at(&minutes.to_ne_bytes(), 0)?)
    }
}
