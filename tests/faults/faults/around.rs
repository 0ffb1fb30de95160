//! Faults of Earmark's processes and of the network.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;

use super::{Fault, Kind};
use crate::system::cluster::Cluster;
use crate::system::process::Process;
use crate::system::proxy::{Mode, Proxy};
use crate::system::services::Services;
use crate::system::until;

/// So many connections are cut before a fault of the database may stop the commits.
const FIRST_CUTS: u64 = 8;

pub struct Harm<'a> {
    length: Duration,
    paused: Option<&'a mut Process>,
    proxies: Vec<Proxy>,
}

pub async fn strike(fault: Fault, services: &mut Services, client_proxies: Vec<Proxy>) -> Result<Harm<'_>> {
    let mut harm = Harm { length: fault.length, paused: None, proxies: Vec::new() };
    let api = fault.choice % services.apis.len();
    let victim = match fault.kind {
        Kind::KillWorker | Kind::PauseWorker => &mut services.worker,
        _ => &mut services.apis[api],
    };
    match fault.kind {
        Kind::KillApi | Kind::KillWorker => victim.process = None,
        Kind::PauseApi | Kind::PauseWorker => {
            harm.paused.insert(victim.process.as_mut().context("it is not running")?).signal(Signal::SIGSTOP);
        }
        Kind::CutApiRequests => harm.cut(vec![services.addresses[api].proxy.clone()], Mode::CutRequests).await?,
        Kind::CutApiAnswers => harm.cut(vec![services.addresses[api].proxy.clone()], Mode::CutAnswers).await?,
        Kind::CutDatabaseRequests => harm.cut(client_proxies, Mode::CutRequests).await?,
        Kind::CutDatabaseAnswers => harm.cut(client_proxies, Mode::CutAnswers).await?,
        Kind::SlowDatabaseLink => {
            harm.proxies = client_proxies;
            harm.proxies.iter().for_each(|proxy| proxy.switch(Mode::Slow));
        }
        kind => unreachable!("{kind} is a fault of the database"),
    }
    Ok(harm)
}

/// Ends somewhere in the start of a process, which takes several connections in turn.
pub async fn restart(fault: Fault, services: &mut Services, cluster: &Cluster) -> Result<()> {
    // Not the worker, for which another would stand in unseen.
    let count = services.apis.len();
    services.apis[fault.choice % count].process = None;
    let proxy = &cluster.primary.client_proxy;
    let (enough, started) = (proxy.connections() + 1 + (fault.choice / count % 4) as u64, Instant::now());
    services.start_the_dead()?;
    // A pooler may have connections to spare.
    while proxy.connections() < enough && started.elapsed() < Duration::from_millis(200) {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    tokio::time::sleep(Duration::from_millis(fault.choice as u64 % 11)).await;
    Ok(())
}

impl Harm<'_> {
    async fn cut(&mut self, proxies: Vec<Proxy>, mode: Mode) -> Result<()> {
        self.proxies = proxies;
        let cuts = || self.proxies.iter().map(Proxy::cuts).sum::<u64>();
        let enough = cuts() + FIRST_CUTS;
        self.proxies.iter().for_each(|proxy| proxy.switch(mode));
        until("connections are cut", async || Ok(cuts() >= enough)).await
    }

    pub async fn wear_off(self) {
        tokio::time::sleep(self.length).await;
        if let Some(process) = self.paused {
            process.signal(Signal::SIGCONT);
        }
        self.proxies.iter().for_each(|proxy| proxy.switch(Mode::Pass));
    }
}
