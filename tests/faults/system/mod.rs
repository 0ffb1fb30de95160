//! The system under test: two Postgres servers, the Earmark processes, and the ways to harm them.

pub mod clock;
pub mod cluster;
pub mod disk;
pub mod node;
pub mod pooler;
pub mod process;
pub mod programs;
pub mod proxy;
pub mod services;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// How long the test waits for a step of its own, such as a start of Postgres.
pub const TIMEOUT: Duration = Duration::from_secs(120);

pub async fn until(what: &str, mut is_so: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !is_so().await? {
        ensure!(started.elapsed() < TIMEOUT, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    Ok(())
}

/// It lies below the ephemeral range, so that no outgoing connection takes it while its server is dead.
pub fn free_port() -> Result<u16> {
    let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
    (0..100).map(|_| rand::random_range(20_000..32_000)).find(is_free).context("found no free port")
}

/// Debian puts servers where a user's path does not lead.
pub fn server_program(name: &str) -> PathBuf {
    Some(Path::new("/usr/sbin").join(name)).filter(|path| path.exists()).unwrap_or_else(|| name.into())
}
