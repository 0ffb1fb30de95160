//! The server's log file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::Result;

use super::folder::Folder;

const CURRENT: &str = "postgres.log";
const PREVIOUS: &str = "postgres.log.1";
const MAX_BYTES: u64 = 8 << 20;
const TAIL_BYTES: u64 = 4096;
const TAIL_LINES: usize = 12;

pub fn open(folder: &Folder) -> Result<File> {
    folder.private_file(CURRENT)
}

pub fn is_full(folder: &Folder) -> bool {
    let found = folder.path.join(CURRENT).metadata();
    found.is_ok_and(|file| file.len() > MAX_BYTES)
}

/// Copies and truncates, because the server keeps the file open.
pub fn rotate_if_full(folder: &Folder) -> Result<()> {
    if is_full(folder) {
        let kept = last_bytes(folder, MAX_BYTES)?;
        open(folder)?.set_len(0)?;
        folder.replace_file(PREVIOUS, &kept)?;
    }
    Ok(())
}

/// The last lines, worded to end an error message.
pub fn tail(folder: &Folder) -> String {
    let bytes = last_bytes(folder, TAIL_BYTES).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    let last = lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
    format!("; {} ends:\n{last}", folder.path.join(CURRENT).display())
}

fn last_bytes(folder: &Folder, count: u64) -> Result<Vec<u8>> {
    let mut file = open(folder)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(count)))?;
    let mut bytes = Vec::new();
    file.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}
