//! A file system that can be filled: a tmpfs in a mount namespace, which ends with the test.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::libc;
use nix::sys::statvfs::statvfs;
use nix::unistd::{Gid, Uid};

/// A tmpfs takes only the memory that its files need.
const ROOMY: &str = "size=50%";
const LAST_BYTES: u64 = 8 << 20;

pub const ADVICE: &str = "cannot mount a tmpfs for the full disk, which needs root's right to mount or an \
                          unprivileged user namespace. Pass `--without full-disk` to leave that fault out";

/// It must come before the first thread.
pub fn enter_own_namespace() -> Result<()> {
    let (user, group) = (Uid::effective(), Gid::effective());
    let flags = if user.is_root() { libc::CLONE_NEWNS } else { libc::CLONE_NEWNS | libc::CLONE_NEWUSER };
    // SAFETY: it takes no pointer.
    Errno::result(unsafe { libc::unshare(flags) })?;
    if !user.is_root() {
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    mount(Path::new("/"), libc::MS_REC | libc::MS_PRIVATE, "")
}

fn mount(folder: &Path, flags: libc::c_ulong, options: &str) -> Result<()> {
    const TMPFS: &CStr = c"tmpfs";
    let (folder, options) = (CString::new(folder.as_os_str().as_bytes())?, CString::new(options)?);
    // SAFETY: each pointer is to a C string that outlives the call.
    let status =
        unsafe { libc::mount(TMPFS.as_ptr(), folder.as_ptr(), TMPFS.as_ptr(), flags, options.as_ptr().cast()) };
    Ok(Errno::result(status).map(drop)?)
}

/// A server's folder, which is removed when this is dropped.
pub struct Disk {
    pub folder: PathBuf,
    is_mounted: bool,
}

impl Disk {
    pub fn new(folder: PathBuf, can_fill: bool) -> Result<Self> {
        fs::create_dir(&folder)?;
        if can_fill {
            mount(&folder, 0, &format!("{ROOMY},mode=0755")).context(ADVICE)?;
        }
        Ok(Self { folder, is_mounted: can_fill })
    }

    /// Shrinks it to little more than it holds, and writes a file into the rest.
    pub fn fill(&self) -> Result<()> {
        let space = statvfs(&self.folder)?;
        let used = (space.blocks() - space.blocks_free()) * space.fragment_size();
        mount(&self.folder, libc::MS_REMOUNT, &format!("size={}", used + LAST_BYTES))?;
        self.top_up()
    }

    /// Takes what Postgres has freed since.
    pub fn top_up(&self) -> Result<()> {
        let mut filler = File::options().create(true).append(true).open(self.folder.join("filler"))?;
        let block = vec![0; 1 << 20];
        let error: io::Error = loop {
            if let Err(error) = filler.write_all(&block) {
                break error;
            }
        };
        if error.kind() == ErrorKind::StorageFull { Ok(()) } else { Err(error.into()) }
    }

    pub fn make_room(&self) -> Result<()> {
        mount(&self.folder, libc::MS_REMOUNT, ROOMY)?;
        Ok(fs::remove_file(self.folder.join("filler"))?)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        if self.is_mounted
            && let Ok(folder) = CString::new(self.folder.as_os_str().as_bytes())
        {
            // SAFETY: the pointer is to a C string that outlives the call.
            unsafe { libc::umount2(folder.as_ptr(), libc::MNT_DETACH) };
        }
        let _ = fs::remove_dir_all(&self.folder);
    }
}
