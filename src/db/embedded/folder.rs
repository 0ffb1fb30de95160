//! The files in `<data folder>/postgres`, and the locks by which processes share them.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::stat::Mode;
use nix::unistd::{geteuid, mkfifo};
use sha2::{Digest, Sha256};

use super::account::Account;

/// macOS allows a socket's path 103 bytes, of which `/.s.PGSQL.65535` takes 15.
const MAX_SOCKET_DIR_BYTES: usize = 88;
/// Shells keep lower descriptors for themselves.
const FIRST_INHERITED_FD: i32 = 64;

pub struct Folder {
    pub path: PathBuf,
    pub account: Account,
    /// False where a private folder above, such as `/root`, shuts the account out.
    pub reachable: bool,
}

/// Unlocks explicitly, because a child forked by another thread briefly shares the open file.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Folder {
    pub fn open(data_dir: &Path) -> Result<Folder> {
        // Under root, the server's account must pass through. Everything inside is private.
        let mode = if geteuid().is_root() { 0o711 } else { 0o700 };
        let path = data_dir.join("postgres");
        let created = DirBuilder::new().recursive(true).mode(mode).create(&path);
        created.context("cannot create the folder; set EARMARK_DATA_DIR to a writable one")?;
        let path = path.canonicalize()?;
        let owner = path.metadata()?.uid();
        ensure!(
            owner == geteuid().as_raw(),
            "the folder belongs to user {owner}; run as that user or set EARMARK_DATA_DIR"
        );
        fs::set_permissions(&path, Permissions::from_mode(mode))?;
        let account = Account::for_server()?;
        let reachable = account.can_reach(&path);
        ensure!(
            reachable || Path::new("/proc/self/fd").is_dir(),
            "Postgres runs as user {}, who cannot reach the folder; set EARMARK_DATA_DIR to one \
             outside private folders, or run Earmark as a user other than root",
            account.uid
        );
        Ok(Folder { path, account, reachable })
    }

    pub fn with_account(&self, account: Account) -> Folder {
        Folder { path: self.path.clone(), account, reachable: account.can_reach(&self.path) }
    }

    pub fn cluster(&self) -> PathBuf {
        self.path.join("data")
    }

    /// The programs that served last.
    pub fn recorded_bin_dir(&self) -> Result<PathBuf> {
        Ok(OsString::from_vec(fs::read(self.path.join("bin-dir"))?).into())
    }

    pub fn record_bin_dir(&self, dir: &Path) -> Result<()> {
        Ok(fs::write(self.path.join("bin-dir"), dir.as_os_str().as_encoded_bytes())?)
    }

    /// Opens a file that only its owner can read, for appending.
    pub fn private_file(&self, name: &str) -> Result<File> {
        let path = self.path.join(name);
        let mut options = File::options();
        options.read(true).append(true).create(true).mode(0o600);
        (options.open(&path)).with_context(|| format!("cannot open {}", path.display()))
    }

    pub fn replace_file(&self, name: &str, contents: &[u8]) -> Result<()> {
        let mut file = self.private_file(name)?;
        file.set_len(0)?;
        file.write_all(contents)?;
        Ok(file.sync_all()?)
    }

    pub fn write_settings(&self, settings: &str) -> Result<()> {
        self.replace_file("earmark.conf", settings.as_bytes())?;
        self.account.give(&self.path.join("earmark.conf"))
    }

    /// The superuser's password, which only TCP connections are asked for.
    pub fn password(&self) -> Result<String> {
        let path = self.path.join("password");
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Waits until no other process is starting, stopping, joining or leaving the server.
    pub fn take_turn(&self) -> Result<Lock> {
        let file = self.private_file("turn.lock")?;
        file.lock()?;
        Ok(Lock(file))
    }

    pub fn take_share(&self) -> Result<Lock> {
        let file = self.private_file("members.lock")?;
        file.lock_shared()?;
        Ok(Lock(file))
    }

    pub fn has_members(&self) -> Result<bool> {
        let probe = Lock(self.private_file("members.lock")?);
        is_refused(probe.0.try_lock())
    }

    /// Whether any process that `command` started, or any child of one, is still alive.
    pub fn has_processes(&self) -> Result<bool> {
        let probe = Lock(self.private_file("processes.lock")?);
        is_refused(probe.0.try_lock_shared())
    }

    /// Opens the named pipe whose reader sees its end once every member has closed it.
    pub fn hold_lifeline(&self) -> Result<File> {
        let path = self.lifeline();
        if !path.exists() {
            mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)
                .context("the folder's file system cannot hold a named pipe")?;
        }
        Ok(File::options().read(true).write(true).open(path)?)
    }

    pub fn lifeline(&self) -> PathBuf {
        self.path.join("lifeline")
    }

    /// A command for the server's account, and the path by which it reaches this folder.
    pub fn command(&self, program: &Path) -> Result<(Command, PathBuf)> {
        let mut command = self.account.command(program);
        let alive = self.private_file("processes.lock")?;
        alive.lock()?;
        inherit(&mut command, &alive)?;
        if self.reachable {
            return Ok((command, self.path.clone()));
        }
        // An inherited descriptor leads straight here, so the folders above can stay closed.
        let fd = inherit(&mut command, &File::open(&self.path)?)?;
        Ok((command, format!("/proc/self/fd/{fd}").into()))
    }

    /// A name for things kept elsewhere on this folder's behalf.
    pub fn tag(&self, salt: &str) -> String {
        let hash = Sha256::new().chain_update(self.path.as_os_str().as_encoded_bytes());
        hex::encode(&hash.chain_update(salt).finalize()[..10])
    }

    /// Creates the socket's folder. The socket asks no password, so nobody else may enter.
    pub fn make_socket_dir(&self) -> Result<PathBuf> {
        let mut dir = self.path.join("socket");
        let plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
        let fits = |text: &str| text.len() <= MAX_SOCKET_DIR_BYTES && text.chars().all(plain);
        if !self.reachable || !dir.to_str().is_some_and(fits) {
            dir = format!("/tmp/earmark-{}", self.tag(&self.password()?)).into();
        }
        match DirBuilder::new().mode(0o700).create(&dir) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error).context(format!("cannot create {}", dir.display())),
        }
        let found = dir.symlink_metadata()?;
        let owners = [self.account.uid, geteuid().as_raw(), self.cluster().metadata()?.uid()];
        ensure!(
            found.is_dir() && owners.contains(&found.uid()),
            "{} belongs to someone else; remove it",
            dir.display()
        );
        fs::set_permissions(&dir, Permissions::from_mode(0o700))?;
        self.account.give(&dir)?;
        Ok(dir)
    }
}

fn is_refused(attempt: Result<(), TryLockError>) -> Result<bool> {
    match attempt {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error).context("cannot lock a file in the folder"),
    }
}

/// Leaves `file` open in the command's process alone, and returns its number there.
fn inherit(command: &mut Command, file: &File) -> Result<i32> {
    let number = fcntl(file, FcntlArg::F_DUPFD_CLOEXEC(FIRST_INHERITED_FD))?;
    // SAFETY: the descriptor was just created, and nothing else owns it.
    let fd = unsafe { OwnedFd::from_raw_fd(number) };

    // SAFETY: fcntl neither allocates nor locks, so it may run between fork and exec.
    unsafe {
        command.pre_exec(move || Ok(fcntl(&fd, FcntlArg::F_SETFD(FdFlag::empty())).map(drop)?));
    }
    Ok(number)
}
