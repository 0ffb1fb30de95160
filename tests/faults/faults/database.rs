//! Faults of Postgres. Each ends when a primary takes writes again.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::time::sleep;

use super::{Fault, Kind};
use crate::system::cluster::{Cluster, WRITE};
use crate::system::node::Node;
use crate::system::proxy::Mode;
use crate::system::until;

/// Long enough for Earmark to connect again, and for clients to ask again.
const TIME_TO_RETRY: Duration = Duration::from_millis(700);

pub async fn play(Fault { kind, length, .. }: Fault, cluster: &mut Cluster) -> Result<()> {
    match kind {
        Kind::KillBackend => {
            // One that was ending anyway may escape.
            until("Postgres notices the crash", async || {
                let backend = signal_backend(&mut cluster.primary, Signal::SIGKILL).await?;
                until("the backend is gone", async || Ok(kill(backend, None).is_err())).await?;
                sleep(Duration::from_millis(50)).await;
                Ok(cluster.primary.has_hung_up())
            })
            .await?;
        }
        Kind::KillPostgres => {
            cluster.primary.kill();
            sleep(length).await;
        }
        Kind::PauseBackend => {
            let backend = signal_backend(&mut cluster.primary, Signal::SIGSTOP).await?;
            sleep(length).await;
            // It may have been on its way out.
            let _ = kill(backend, Signal::SIGCONT);
        }
        Kind::PausePostgres => pause(&mut cluster.primary, length).await?,
        Kind::PauseStandby => pause(&mut cluster.standby, length).await?,
        Kind::FullDisk => fill_disk(&mut cluster.primary, length).await?,
        Kind::KillPooler => {
            let pooler = cluster.primary.pooler.as_mut().context("there is no pooler")?;
            pooler.process = None;
            sleep(length).await;
            pooler.start().await?;
        }
        Kind::SlowStandbyLink => {
            cluster.primary.link.switch(Mode::Slow);
            sleep(length).await;
            cluster.primary.link.switch(Mode::Pass);
        }
        Kind::ClockJumps => {
            cluster.clock.as_mut().context("there is no clock to set")?.set_behind(true)?;
            sleep(Duration::from_secs(1) + length).await;
        }
        // Like a machine that is gone, it closes no connection. It stays so until service is back.
        Kind::PromoteOverFrozen | Kind::FreezeDuringStart => {
            cluster.primary.process()?.signal(Signal::SIGSTOP);
            sleep(length).await;
            cluster.promote().await?;
        }
        // For a while there are two primaries, until the old one is fenced.
        Kind::PromoteOverRunning => {
            cluster.promote().await?;
            sleep(length).await;
            cluster.standby.kill();
        }
        Kind::PromoteAfterCancels | Kind::PromoteAfterRestart => promote_from_behind(kind, length, cluster).await?,
        kind => unreachable!("{kind} is no fault of the database"),
    }
    cluster.until_writable().await
}

async fn pause(node: &mut Node, length: Duration) -> Result<()> {
    node.process()?.signal(Signal::SIGSTOP);
    sleep(length).await;
    node.process()?.signal(Signal::SIGCONT);
    Ok(())
}

/// Picks one of Earmark's backends, if it can one that is in the middle of a write.
async fn signal_backend(node: &mut Node, signal: Signal) -> Result<Pid> {
    let busiest = "select pid from pg_stat_activity where application_name ~ '^earmark/'
                   order by backend_xid is null, state <> 'active' limit 1";
    let mut struck = None;
    until("Earmark has a backend", async || {
        let backend = node.ask(busiest).await?.first().and_then(|row| row.get(0)?.parse().ok()).map(Pid::from_raw);
        let children = node.process()?.children();
        struck = backend.filter(|backend| children.contains(backend) && kill(*backend, signal).is_ok());
        Ok(struck.is_some())
    })
    .await?;
    struck.context("no backend was struck")
}

/// First tables cannot grow, which fails statements. Then the WAL cannot, which crashes the server.
async fn fill_disk(node: &mut Node, length: Duration) -> Result<()> {
    let mut log = fs::File::open(&node.log)?;
    log.seek(SeekFrom::End(0))?;
    node.disk.fill()?;
    let filled = Instant::now();
    let mut logged = Vec::new();
    until("Postgres crashes for lack of space", async || {
        node.disk.top_up()?;
        if filled.elapsed() < length {
            return Ok(false);
        }
        let _ = node.ask_once(&format!("select pg_switch_wal(); {WRITE}")).await;
        log.read_to_end(&mut logged)?;
        let is_crash = |line: &str| line.contains("PANIC") && line.contains("No space left on device");
        Ok(String::from_utf8_lossy(&logged).lines().any(is_crash))
    })
    .await?;
    until("Postgres notices the crash", async || Ok(node.has_hung_up())).await?;
    node.disk.make_room()
}

/// Postgres shows a commit that the standby lacks once its wait is cut short, or the server has restarted.
/// This brings that about, lets clients ask again, and then loses those commits.
async fn promote_from_behind(kind: Kind, length: Duration, cluster: &mut Cluster) -> Result<()> {
    let waiting = "from pg_stat_activity where wait_event = 'SyncRep'";
    let link = cluster.primary.link.clone();
    link.switch(Mode::Hold);
    if cluster.is_synchronous {
        cluster.primary.until_true(&format!("exists (select {waiting})")).await?;
    }
    if kind == Kind::PromoteAfterRestart {
        sleep(Duration::from_millis(100)).await;
        cluster.primary.kill();
        cluster.primary.ask("select").await?;
        sleep(TIME_TO_RETRY + length / 2).await;
    } else {
        // A cancelled wait reports success, with a warning that a psql script would not see.
        let cut_short = format!(
            "select case when application_name ~ '^earmark/' and pid % 2 = 0
                         then pg_cancel_backend(pid) else pg_terminate_backend(pid) end {waiting}"
        );
        let started = Instant::now();
        while started.elapsed() < TIME_TO_RETRY + length / 2 {
            cluster.primary.ask(&cut_short).await?;
            sleep(Duration::from_millis(50)).await;
        }
    }
    cluster.primary.kill();
    link.switch(Mode::Pass);
    cluster.promote().await
}
