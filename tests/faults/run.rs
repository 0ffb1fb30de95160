//! One run: starts everything, plays the faults under load, lets things settle, and gathers what there is to check.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use tokio::sync::watch;
use tokio::task::spawn_local;
use tokio::time::sleep;

use crate::catalog::Catalog;
use crate::check::{Story, Whole};
use crate::clients::http::Api;
use crate::clients::manager::Manager;
use crate::clients::psql::Psql;
use crate::clients::{Clients, buyer, feed, probe};
use crate::faults::{self, Kind, Round};
use crate::history::Resume;
use crate::options::Options;
use crate::sabotage::Sabotage;
use crate::survey;
use crate::system::TIMEOUT;
use crate::system::cluster::Cluster;
use crate::system::programs::Programs;
use crate::system::services::Services;

pub struct Observed {
    pub rounds: Vec<Round>,
    pub operations: u64,
    pub whole: Whole,
    pub stories: Vec<Story>,
}

struct Run<'a> {
    options: &'a Options,
    services: Services,
    cluster: Cluster,
    clients: Rc<Clients>,
}

pub async fn run(options: &Options, folder: &Path) -> Result<Observed> {
    let mut random = SmallRng::seed_from_u64(options.seed);
    let rounds = faults::schedule(&options.kinds(), options.faults(), &mut random);
    let mut run = Run::start(options, folder).await?;
    let (clients, catalog) = (run.clients.clone(), Catalog::for_crowd(options.clients()));
    let mut manager = Manager { clients: &clients, catalog, sabotage: options.plant, deliveries: Vec::new() };
    run.while_alive(async {
        manager.open_shop().await?;
        probe::until_served(&clients).await
    })
    .await?;
    if let Some(sabotage) = options.plant {
        sabotage.rewrite_function(&mut run.cluster.primary).await?;
    }

    let buyers = (0..options.clients()).map(|_| {
        let (clients, random) = (clients.clone(), SmallRng::from_rng(&mut random));
        async { spawn_local(async move { buyer::shop(&clients, random).await }).await? }
    });
    let (new_round, new_rounds) = watch::channel(());
    let (resumes, followed, ..) = tokio::try_join!(
        run.play(&rounds, new_round),
        feed::follow(&clients),
        manager.keep_shop(new_rounds),
        try_join_all(buyers)
    )?;

    manager.close_shop().await?;
    let primary = &mut run.cluster.primary;
    survey::let_settle(primary).await?;
    let from_views = async {
        let reservations = survey::reservations(primary).await?;
        Ok((reservations, survey::figures(primary, "stock").await?, survey::figures(primary, "ledger").await?))
    };
    let (feed, findings, (reservations, stock, ledger)) =
        tokio::try_join!(feed::read_again(&clients, &followed), survey::findings(&clients), from_views)?;
    run.services.check_alive()?;

    let (deliveries, followed) = (manager.deliveries, followed.events);
    let surprises = [clients.surprises.take(), clients.psql.surprises()?].concat();
    let resume_limit = Duration::from_secs(options.resume_seconds);
    let whole = Whole {
        catalog,
        deliveries,
        followed,
        feed,
        reservations,
        stock,
        ledger,
        findings,
        surprises,
        resumes,
        resume_limit,
    };
    let stories = Story::gather(clients.orders.take(), &whole)?;
    Ok(Observed { rounds, operations: clients.operations.get(), whole, stories })
}

impl<'a> Run<'a> {
    async fn start(options: &'a Options, folder: &Path) -> Result<Self> {
        let programs = Programs::find(options.postgres_bin.as_deref())?;
        let can_fill = options.kinds().contains(&Kind::FullDisk);
        let is_synchronous = options.plant != Some(Sabotage::AsynchronousStandby);
        let cluster = Cluster::start(&programs, folder, can_fill, is_synchronous).await?;
        let mut services =
            Services::new(&options.binary, folder, &cluster.url, &programs.password, options.apis.into())?;
        services.start_the_dead()?;
        let apis = services.addresses.iter().map(|address| Api::new(address.clone(), &programs.password)).collect();
        let psql = Psql::new(&programs, &cluster.url, folder.join("psql.log"));
        Ok(Self { options, services, cluster, clients: Rc::new(Clients::new(apis, psql, options.clients())) })
    }

    async fn play(&mut self, rounds: &[Round], new_round: watch::Sender<()>) -> Result<Vec<Resume>> {
        let clients = self.clients.clone();
        let mut resumes = Vec::new();
        for (index, round) in rounds.iter().enumerate() {
            self.until_operations(self.options.operations * (index as u64 + 1) / (rounds.len() as u64 + 1)).await?;
            new_round.send_replace(());
            let (at, operations) = (clients.elapsed().as_secs_f64(), clients.operations.get());
            round.play(&mut self.cluster, &mut self.services).await.with_context(|| format!("in {round}"))?;
            let back = Instant::now();
            let served = self.while_alive(probe::until_served(&clients)).await;
            served.with_context(|| format!("service did not resume after {round}"))?;
            let took = back.elapsed();
            println!("{at:6.1} s {operations:>8} done  {round:<46} resumed in {:.2} s", took.as_secs_f64());
            resumes.push(Resume { after: round.to_string(), took });
            self.cluster.restore_standby().await?;
        }
        self.until_operations(self.options.operations).await?;
        clients.is_closing.set(true);
        Ok(resumes)
    }

    async fn until_operations(&mut self, count: u64) -> Result<()> {
        let mut progress = (self.clients.operations.get(), Instant::now());
        while progress.0 < count {
            sleep(Duration::from_millis(50)).await;
            self.services.check_alive()?;
            ensure!(progress.1.elapsed() < TIMEOUT, "clients get no answers, though there is no fault");
            if self.clients.operations.get() > progress.0 {
                progress = (self.clients.operations.get(), Instant::now());
            }
        }
        Ok(())
    }

    /// Fails early where an Earmark process has ended.
    async fn while_alive(&mut self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let watching = async {
            loop {
                self.services.check_alive()?;
                sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            done = tokio::time::timeout(TIMEOUT, work) => done?,
            ended = watching => ended,
        }
    }
}
