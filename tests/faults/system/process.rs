//! A child process, which ends with all of its own children when it is dropped.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

pub struct Process(Child);

/// Keeps Ctrl-C and this shell's settings from a command, and ends it even if the test gets `kill -9`.
pub fn tether(command: &mut Command) {
    for (name, _) in std::env::vars_os() {
        if ["PG", "EARMARK_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
            && command.get_envs().all(|(own, _)| own != name)
        {
            command.env_remove(name);
        }
    }
    // SAFETY: prctl is a plain system call.
    unsafe { command.process_group(0).pre_exec(|| Ok(set_pdeathsig(Signal::SIGKILL)?)) };
}

pub fn open_log(path: &Path) -> Result<File> {
    File::options().create(true).append(true).open(path).with_context(|| format!("cannot open {}", path.display()))
}

impl Process {
    pub fn start(command: &mut Command, log: &Path) -> Result<Self> {
        tether(command);
        command.stdin(Stdio::null()).stdout(open_log(log)?).stderr(open_log(log)?);
        Ok(Self(command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?))
    }

    pub fn exit(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }

    pub async fn succeeds(mut self) -> Result<bool> {
        super::until("a command ends", async || Ok(self.exit().is_some())).await?;
        Ok(self.exit().is_some_and(|status| status.success()))
    }

    /// Postgres puts each child in a process group of its own, so they are found by their parent.
    pub fn children(&self) -> Vec<Pid> {
        let child = |entry: fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            let parent: u32 = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
            (parent == self.0.id()).then_some(Pid::from_raw(pid))
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
    }

    /// Signals the process and then its children, and answers those.
    pub fn signal(&mut self, signal: Signal) -> Vec<Pid> {
        if self.exit().is_some() {
            return Vec::new();
        }
        let _ = kill(Pid::from_raw(self.0.id() as i32), signal);
        let children = self.children();
        for &child in &children {
            let _ = kill(child, signal);
        }
        children
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Stopped first, so that none of them reacts to another's death.
        let children = self.signal(Signal::SIGSTOP);
        let _ = self.0.kill();
        let _ = self.0.wait();
        for &child in &children {
            let _ = kill(child, Signal::SIGKILL);
        }
        // Orphans fall to this process, which is a subreaper.
        for &child in &children {
            let _ = waitpid(child, None);
        }
    }
}
