//! Starts and stops the server's processes. Callers hold the folder's turn.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::folder::Folder;
use super::log;

/// Long enough for crash recovery, or a last checkpoint, on a slow disk.
const TIMEOUT: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Postgres's signal for a fast, clean shutdown.
const FAST_SHUTDOWN: Signal = Signal::SIGINT;

/// Runs the server, and shuts it down when standard input, the lifeline, ends. Being a process of
/// its own, it does so even after `kill -9` of Earmark. It repeats the signal because a server
/// that has only just begun ignores it. `$0` is the socket's folder.
const GUARD: &str = r#"
exec 3<&0 </dev/null
"$@" 3<&- & server=$!
{ read -r _ <&3; while kill -INT "$server"; do sleep 0.1; done; } 2>/dev/null & watcher=$!
wait "$server"
kill "$watcher" 2>/dev/null
wait
rmdir "$0" 2>/dev/null
"#;

/// What the server says of itself in `postmaster.pid`.
pub struct Status {
    pub pid: Pid,
    pub port: String,
    pub socket_dir: String,
    ready: bool,
}

fn recorded_status(folder: &Folder) -> Option<Status> {
    let text = fs::read(folder.cluster().join("postmaster.pid")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let line = |index| text.lines().nth(index).unwrap_or_default().trim();
    Some(Status {
        pid: Pid::from_raw(line(0).parse().ok().filter(|&pid| pid > 1)?),
        port: line(3).into(),
        socket_dir: line(4).into(),
        ready: line(7) == "ready",
    })
}

/// The status of a living server. The lock rules out a stale file whose process id was reused.
pub fn status(folder: &Folder) -> Option<Status> {
    recorded_status(folder).filter(|status| folder.has_processes().unwrap_or(false) && kill(status.pid, None).is_ok())
}

pub fn ensure_running(folder: &Folder, bin_dir: &Path) -> Result<()> {
    let mut launched = false;
    wait_until(folder, "become ready", || {
        if !folder.has_processes()? {
            ensure!(!launched, "Postgres exited at start-up{}", log::tail(folder));
            launch(folder, bin_dir)?;
            launched = true;
        }
        Ok(status(folder).is_some_and(|status| status.ready))
    })
}

pub fn stop(folder: &Folder) -> Result<()> {
    wait_until(folder, "stop", || {
        if let Some(status) = status(folder) {
            // It may have exited since.
            let _ = kill(status.pid, FAST_SHUTDOWN);
        }
        Ok(!folder.has_processes()?)
    })
}

fn launch(folder: &Folder, bin_dir: &Path) -> Result<()> {
    // First, since one that an earlier server left belongs to whoever still has the files.
    let socket_dir = folder.make_socket_dir()?;
    let cluster = folder.cluster();
    if cluster.metadata()?.uid() != folder.account.uid {
        folder.account.give_tree(&cluster)?;
    }
    clear_stale_locks(folder, &socket_dir)?;

    let (mut guard, base) = folder.command(Path::new("/bin/sh"))?;
    guard.args(["-c", GUARD]).arg(&socket_dir);
    guard.arg(bin_dir.join("postgres"));
    guard.arg("-D").arg(base.join("data")).arg("-k").arg(&socket_dir);
    guard.stdin(File::open(folder.lifeline())?);
    guard.stdout(log::open(folder)?).stderr(log::open(folder)?);
    let mut child = guard.spawn().context("cannot run /bin/sh")?;
    thread::Builder::new().spawn(move || child.wait())?;
    Ok(())
}

/// After a reboot another process may have the old id, and Postgres would then refuse to start.
/// A server that someone started by hand has its socket elsewhere, and its lock is left alone.
fn clear_stale_locks(folder: &Folder, socket_dir: &Path) -> Result<()> {
    let pid_file = folder.cluster().join("postmaster.pid");
    let is_empty = pid_file.metadata().is_ok_and(|file| file.len() == 0);
    let is_ours = recorded_status(folder).is_some_and(|s| Path::new(&s.socket_dir) == socket_dir);
    if is_empty || is_ours {
        fs::remove_file(pid_file)?;
    }
    for entry in socket_dir.read_dir()? {
        fs::remove_file(entry?.path())?;
    }
    Ok(())
}

fn wait_until(folder: &Folder, goal: &str, mut done: impl FnMut() -> Result<bool>) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    while !done()? {
        ensure!(
            Instant::now() < deadline,
            "Postgres did not {goal} within {} s{}",
            TIMEOUT.as_secs(),
            log::tail(folder)
        );
        end_orphans(folder);
        thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

/// A backend busy with a query does not notice that its server was killed, and no new server can
/// start while it lives. Only Linux says where each process works; elsewhere the query runs out.
fn end_orphans(folder: &Folder) {
    if recorded_status(folder).is_none_or(|status| kill(status.pid, None).is_ok()) {
        return;
    }
    let cluster = folder.cluster();
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let path = process.path();
        let is_backend = fs::read_link(path.join("cwd")).is_ok_and(|dir| dir == cluster)
            && fs::read(path.join("cmdline")).is_ok_and(|title| title.starts_with(b"postgres: "));
        if is_backend && let Ok(id) = process.file_name().to_string_lossy().parse() {
            let _ = kill(Pid::from_raw(id), Signal::SIGKILL);
        }
    }
}
