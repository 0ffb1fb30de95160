//! A Postgres of Earmark's own, shared by every Earmark process that uses one data folder.

mod account;
mod cluster;
mod download;
mod folder;
mod log;
mod member;
mod programs;
mod server;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use super::target::Target;
use folder::Folder;
use member::Member;
pub(super) use programs::{find_psql, find_tool};

/// The name of both the database and the superuser that owns it.
const NAME: &str = "earmark";
const WATCH_INTERVAL: Duration = Duration::from_millis(250);
const RETRY_INTERVAL: Duration = Duration::from_secs(2);

/// A share in the running server, which stops when the last share is dropped or its process ends.
pub struct Embedded {
    member: Arc<Member>,
    target: Target,
    /// Closing this channel ends the watching thread.
    _watching: mpsc::Sender<()>,
}

impl Embedded {
    /// Starts the server of `data_dir`, creating it if need be, or attaches if it is running.
    pub async fn start(data_dir: &Path) -> Result<Embedded> {
        Embedded::start_with(data_dir, &[]).await
    }

    /// Like `start`, with more `postgresql.conf` settings. A running server keeps those it has.
    pub async fn start_with(data_dir: &Path, settings: &[(&str, &str)]) -> Result<Embedded> {
        let context = || format!("cannot start the embedded Postgres in {}", data_dir.display());
        let settings = settings::render(settings).with_context(context)?;
        let path = data_dir.to_owned();
        let embedded = on_own_thread(move || Embedded::join(&path, &settings)).await?.with_context(context)?;
        embedded.accepting().await.with_context(context)?;
        Ok(embedded)
    }

    fn join(data_dir: &Path, settings: &str) -> Result<Embedded> {
        let member = Arc::new(Member::join(data_dir, settings)?);
        let (watching, ended) = mpsc::channel();
        let embedded = Embedded { target: member.target()?, member: member.clone(), _watching: watching };
        // A thread rather than a task: the server may outlive the runtime that started it.
        thread::Builder::new().name("postgres-watch".into()).spawn(move || watch(&member, &ended))?;
        Ok(embedded)
    }

    /// A server that recovers from a crashed backend calls itself ready, but refuses connections.
    async fn accepting(&self) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            match self.target.connect().await {
                Ok(_) => return Ok(()),
                Err(error) if Instant::now() > deadline => return Err(error),
                Err(_) => tokio::time::sleep(WATCH_INTERVAL).await,
            }
        }
    }

    /// Whether any process has a share in the server of `data_dir`.
    pub fn is_in_use(data_dir: &Path) -> Result<bool> {
        let folder = Folder::open(data_dir)?;
        let _turn = folder.take_turn()?;
        folder.has_members()
    }

    pub fn target(&self) -> Target {
        self.target.clone()
    }

    /// The postmaster's process id, or `None` while it is down.
    pub fn pid(&self) -> Option<u32> {
        self.member.pid()
    }

    /// The folder of the server's `postgres`, `psql` and other programs.
    pub fn bin_dir(&self) -> &Path {
        self.member.bin_dir()
    }

    /// Gives up this share and, if it was the last, waits for the server to shut down.
    pub async fn stop(self) {
        if let Err(error) = on_own_thread(move || drop(self)).await {
            tracing::warn!("cannot stop the embedded Postgres: {error:#}");
        }
    }

    pub fn default_data_dir() -> PathBuf {
        // Only on Linux can an unprivileged server be let into root's private home.
        if !cfg!(target_os = "linux") && nix::unistd::geteuid().is_root() {
            return "/var/db/earmark".into();
        }
        dirs::data_local_dir().map_or(".earmark".into(), |dir| dir.join(NAME))
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        if let Err(error) = self.member.leave() {
            tracing::warn!("cannot stop the embedded Postgres: {error:#}");
        }
    }
}

fn watch(member: &Member, ended: &mpsc::Receiver<()>) {
    let mut pause = WATCH_INTERVAL;
    while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        pause = match member.tend() {
            Ok(()) => WATCH_INTERVAL,
            Err(error) => {
                tracing::error!("cannot keep the embedded Postgres running: {error:#}");
                RETRY_INTERVAL
            }
        };
    }
}

/// Unlike `spawn_blocking`, this does not hold up the process's exit during a long download.
async fn on_own_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    thread::Builder::new().spawn(move || drop(sender.send(work())))?;
    Ok(receiver.await?)
}
