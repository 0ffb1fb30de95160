//! One process's part in sharing a server: the first starts it, any restarts it, the last stops it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::folder::{Folder, Lock};
use super::{NAME, cluster, log, programs, server};
use crate::db::target::Target;

pub struct Member {
    folder: Folder,
    bin_dir: PathBuf,
    /// `None` once this member has left.
    presence: Mutex<Option<Presence>>,
}

/// The kernel releases both of these however the process ends.
struct Presence {
    /// Tells other Earmark processes that this one is here.
    _share: Lock,
    /// Tells the server's guard the same.
    _lifeline: File,
}

impl Member {
    pub fn join(data_dir: &Path, settings: &str) -> Result<Member> {
        let folder = Folder::open(data_dir)?;
        let _turn = folder.take_turn()?;
        // Held before looking for others, so that the guard cannot see everyone gone in between.
        let lifeline = folder.hold_lifeline()?;
        let bin_dir = if folder.has_members()? { folder.recorded_bin_dir()? } else { prepare(&folder, settings)? };
        server::ensure_running(&folder, &bin_dir)?;
        let presence = Presence { _share: folder.take_share()?, _lifeline: lifeline };
        Ok(Member { folder, bin_dir, presence: Mutex::new(Some(presence)) })
    }

    pub fn target(&self) -> Result<Target> {
        let status = server::status(&self.folder).context("Postgres stopped right away")?;
        let pairs = [
            ("host", status.socket_dir.as_str()),
            ("port", &status.port),
            ("user", NAME),
            ("password", &self.folder.password()?),
            ("dbname", NAME),
        ];
        Target::local(&pairs, &self.bin_dir)
    }

    pub fn pid(&self) -> Option<u32> {
        server::status(&self.folder).map(|status| status.pid.as_raw().unsigned_abs())
    }

    pub fn bin_dir(&self) -> &Path {
        &self.bin_dir
    }

    /// Restarts the server if it has died, and keeps its log within bounds.
    pub fn tend(&self) -> Result<()> {
        let presence = self.presence.lock().unwrap_or_else(|e| e.into_inner());
        if presence.is_none() || (self.pid().is_some() && !log::is_full(&self.folder)) {
            return Ok(());
        }
        let _turn = self.folder.take_turn()?;
        if self.pid().is_none() {
            tracing::warn!("the embedded Postgres has stopped; starting it again");
            server::ensure_running(&self.folder, &self.bin_dir)?;
        }
        log::rotate_if_full(&self.folder)
    }

    pub fn leave(&self) -> Result<()> {
        let presence = self.presence.lock().unwrap_or_else(|e| e.into_inner()).take();
        let _turn = self.folder.take_turn()?;
        drop(presence);
        if !self.folder.has_members()? {
            server::stop(&self.folder)?;
            programs::withdraw_copy(&self.folder);
        }
        Ok(())
    }
}

/// The first member's work. Returns the folder of the programs that it chose.
fn prepare(folder: &Folder, settings: &str) -> Result<PathBuf> {
    // Whatever still runs was left by a process that died, and is already on its way out.
    server::stop(folder)?;
    let major = cluster::major_version(folder)?;
    let bin_dir = programs::choose(folder, major)?;
    folder.record_bin_dir(&bin_dir)?;
    if major.is_none() {
        cluster::create(folder, &bin_dir)?;
    }
    folder.write_settings(settings)?;
    log::rotate_if_full(folder)?;
    Ok(bin_dir)
}
