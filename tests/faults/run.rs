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

use crate::catalog::{Catalog, nth_drop};
use crate::check::{Story, Whole};
use crate::clients::feed::Followed;
use crate::clients::followers::{Follower, Followers};
use crate::clients::http::Api;
use crate::clients::manager::Manager;
use crate::clients::psql::Psql;
use crate::clients::{Clients, buyer, feed, probe};
use crate::faults::upgrade::{InFlight, OLD_DROPS, Upgrade};
use crate::faults::{self, Kind, Round, loss};
use crate::history::{Booking, Resume};
use crate::options::Options;
use crate::sabotage::Sabotage;
use crate::survey;
use crate::system::TIMEOUT;
use crate::system::clock::Clock;
use crate::system::cluster::Cluster;
use crate::system::node::Fittings;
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
    followers: Followers,
}

pub async fn run(options: &Options, folder: &Path) -> Result<Observed> {
    let mut random = SmallRng::seed_from_u64(options.seed);
    let rounds = faults::schedule(&options.kinds(), options.faults(), &mut random);
    let mut run = Run::start(options, folder).await?;
    let (clients, webhook_url) = (run.clients.clone(), run.followers.webhook_url.clone());
    let mut manager = Manager { clients: &clients, sabotage: options.plant, bookings: Vec::new(), drops: 0 };
    run.while_alive(async {
        manager.open_shop(&webhook_url).await?;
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
    let day = async {
        if options.upgrade_from.is_some() {
            run.upgrade(&mut manager, folder).await.context("in the upgrade")?;
        }
        let (new_round, new_rounds) = watch::channel(());
        let (resumes, ()) = tokio::try_join!(run.play(&rounds, new_round), manager.keep_shop(new_rounds))?;
        clients.is_closing.set(true);
        Ok(resumes)
    };
    let (resumes, followed, _) = tokio::try_join!(day, feed::follow(&clients), try_join_all(buyers))?;

    manager.close_shop().await?;
    let whole = run.survey(manager.bookings, followed, resumes).await?;
    let stories = Story::gather(clients.orders.take(), &whole)?;
    Ok(Observed { rounds, operations: clients.operations.get(), whole, stories })
}

impl<'a> Run<'a> {
    async fn start(options: &'a Options, folder: &Path) -> Result<Self> {
        let programs = Programs::find(options.postgres_bin.as_deref())?;
        let has = |kind| options.kinds().contains(&kind);
        let fittings = Fittings {
            can_fill: has(Kind::FullDisk),
            has_poolers: has(Kind::KillPooler),
            clock: has(Kind::ClockJumps).then(|| Clock::new(folder)).transpose()?,
        };
        let is_synchronous = options.plant != Some(Sabotage::AsynchronousStandby);
        let cluster = Cluster::start(&programs, folder, fittings, is_synchronous).await?;
        let followers = Followers::start(folder, &programs.password).await?;
        let settings =
            [("EARMARK_ADMIN_KEY", programs.password.clone()), ("EARMARK_NATS_URL", followers.broker_url.clone())];
        let (binary, first_new_sale) = match &options.upgrade_from {
            Some(binary) => (binary, nth_drop(OLD_DROPS)),
            None => (&options.binary, 0),
        };
        let mut services = Services::new(binary, folder, &cluster, options.apis.into(), &settings)?;
        services.start_the_dead()?;
        let apis = services.addresses.iter().map(|address| Api::new(address.clone(), &programs.password)).collect();
        let psql = Psql::new(&programs, &cluster.url, folder.join("psql.log"));
        let catalog = Catalog::for_crowd(options.clients(), first_new_sale);
        let clients = Rc::new(Clients::new(catalog, apis, psql, options.clients()));
        Ok(Self { options, services, cluster, clients, followers })
    }

    async fn upgrade(&mut self, manager: &mut Manager<'_>, folder: &Path) -> Result<()> {
        self.until_operations(self.options.operations / 8).await?;
        let in_flight = InFlight::prepare(manager, &self.followers.webhook).await?;
        self.until_operations(self.options.operations / 4).await?;
        let (cluster, services) = (&mut self.cluster, &mut self.services);
        let mut upgrade = Upgrade { new_binary: &self.options.binary, folder, cluster, services };
        upgrade.play(manager, &self.followers.webhook, in_flight).await
    }

    async fn play(&mut self, rounds: &[Round], new_round: watch::Sender<()>) -> Result<Vec<Resume>> {
        let (clients, mut resumes) = (self.clients.clone(), Vec::new());
        let before = clients.operations.get();
        for (index, round) in rounds.iter().enumerate() {
            self.until_operations(before + self.options.operations * (index as u64 + 1) / (rounds.len() as u64 + 1))
                .await?;
            new_round.send_replace(());
            let (at, operations) = (clients.elapsed().as_secs_f64(), clients.operations.get());
            round.play(&mut self.cluster, &mut self.services).await.with_context(|| format!("in {round}"))?;
            let back = Instant::now();
            let served = self.while_alive(probe::until_served(&clients)).await;
            if served.is_err() {
                self.cluster.primary.print_open_transactions().await;
            }
            let last = served.with_context(|| format!("service did not resume after {round}"))?;
            let took = back.elapsed();
            println!("{at:6.1} s {operations:>8} done  {round:<46} resumed in {:.2} s", took.as_secs_f64());
            if took > Duration::from_secs(self.options.resume_seconds) {
                println!("         the last to be served was {last}");
            }
            resumes.push(Resume { after: round.to_string(), took });
            if let Some(clock) = self.cluster.clock.as_mut().filter(|clock| clock.is_behind) {
                let position = survey::last_position(&mut self.cluster.primary).await?;
                ensure!(self.followers.catch_up(position).await, "deliveries wait for the clock, after {round}");
                clock.set_behind(false)?;
            }
            self.cluster.restore_standby().await?;
        }
        self.until_operations(before + self.options.operations).await?;
        Ok(resumes)
    }

    async fn survey(&mut self, bookings: Vec<Booking>, followed: Followed, resumes: Vec<Resume>) -> Result<Whole> {
        let (clients, primary) = (&self.clients, &mut self.cluster.primary);
        survey::let_settle(primary).await?;
        let from_views = async {
            let reservations = survey::reservations(primary).await?;
            Ok((reservations, survey::figures(primary, "stock").await?, survey::figures(primary, "ledger").await?))
        };
        let (feed, findings, (reservations, stock, ledger)) =
            tokio::try_join!(feed::read_again(clients, &followed), survey::findings(clients), from_views)?;
        self.followers.catch_up(feed.len()).await;
        let arrivals = |follower: &Follower| std::mem::take(&mut follower.inbox().arrivals);
        let arrivals = [("the webhook", arrivals(&self.followers.webhook)), ("NATS", arrivals(&self.followers.broker))];
        let loss = match self.options.kinds().contains(&Kind::PromoteAsynchronous) {
            true => Some(loss::play(&mut self.cluster, clients).await.context("in promote-asynchronous")?),
            false => None,
        };
        self.services.check_alive()?;
        Ok(Whole {
            catalog: clients.catalog,
            bookings,
            followed: followed.events,
            feed,
            arrivals,
            reservations,
            stock,
            ledger,
            findings,
            surprises: [clients.surprises.take(), clients.psql.surprises()?].concat(),
            resumes,
            resume_limit: Duration::from_secs(self.options.resume_seconds),
            loss,
        })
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
    async fn while_alive<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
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
