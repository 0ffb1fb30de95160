//! Child processes that cannot outlive the benchmark.

use std::fs::File;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::usage;
use crate::options::Options;

pub fn log_path(options: &Options) -> PathBuf {
    options.output_dir().join("servers.log")
}

pub fn open_log(options: &Options) -> Result<File> {
    Ok(File::options().append(true).open(log_path(options))?)
}

pub fn spawn(command: &mut Command, options: &Options) -> Result<Child> {
    command.stdin(Stdio::null()).stderr(open_log(options)?);
    // Covers the one exit that runs no destructor: SIGKILL.
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe {
        use nix::sys::{prctl::set_pdeathsig, signal::Signal};
        command.pre_exec(|| Ok(set_pdeathsig(Signal::SIGKILL)?));
    }
    let child = command.kill_on_drop(true).spawn();
    child.with_context(|| format!("cannot run {}", command.as_std().get_program().display()))
}

/// An HTTP server: Earmark or a rival.
pub struct Server {
    pub address: SocketAddr,
    child: Child,
}

impl Server {
    pub async fn start(command: &mut Command, options: &Options) -> Result<Self> {
        let mut child = spawn(command.stdout(Stdio::piped()), options)?;
        let mut lines = BufReader::new(child.stdout.take().context("no stdout")?).lines();
        let announced = async {
            loop {
                let line = lines.next_line().await.ok()??;
                if let Some(address) = address_in(&line) {
                    return Some(address);
                }
            }
        };
        let address = tokio::time::timeout(Duration::from_secs(60), announced).await;
        let address = address.ok().flatten().with_context(|| {
            let log = log_path(options);
            format!("the server did not start; see {}", log.display())
        })?;
        // A full pipe would stall the server.
        let mut log = tokio::fs::File::from_std(open_log(options)?);
        tokio::spawn(async move { tokio::io::copy(&mut lines.into_inner(), &mut log).await });
        Ok(Self { address, child })
    }

    pub async fn stop(mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }

    /// `None` where the system does not say.
    pub fn peak_resident_megabytes(&self) -> Option<f64> {
        usage::peak_resident_megabytes(self.child.id()?)
    }

    pub fn cpu_seconds(&self) -> Option<f64> {
        usage::cpu_seconds(self.child.id()?)
    }
}

fn address_in(line: &str) -> Option<SocketAddr> {
    let (_, rest) = line.split_once("http://")?;
    let mut parts = rest.split(|c: char| !(c.is_ascii_digit() || c == '.' || c == ':'));
    parts.next()?.trim_end_matches('.').parse().ok()
}
