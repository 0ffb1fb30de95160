use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// A private file under another name, which is removed unless it is published.
pub struct Draft {
    file: File,
    pub path: PathBuf,
}

impl Draft {
    pub fn beside(destination: &Path) -> Result<Self> {
        ensure!(destination.symlink_metadata().ok().is_none_or(|found| found.is_file()), "it is not a plain file");
        let name = format!(".earmark-backup-{}.partial", hex::encode(rand::random::<[u8; 4]>()));
        let path = std::path::absolute(destination)?.with_file_name(name);
        Ok(Self { file: File::options().write(true).create_new(true).mode(0o600).open(&path)?, path })
    }

    pub fn publish(self, destination: &Path) -> Result<()> {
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
