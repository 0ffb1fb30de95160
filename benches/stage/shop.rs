//! One contender, running on an empty store, behind calls that are the same for all of them.

use std::time::Duration;

use anyhow::{Context, Result};
use earmark::internals::Target;
use redis::cmd;
use reqwest::Method;
use tokio::process::Command;
use tokio_postgres::Client;

use super::host::{Stage, wait_until};
use super::process::Server;
use super::redis::RedisServer;
use super::turn::Turn;
use super::usage;
use crate::contender::{Contender, Store};
use crate::load::traffic::{HOT, Offer, Orders, Sku, Traffic};
use crate::load::{API_KEY, Cpu, Crowd, Ids, Tally};
use crate::rivals;
use crate::rivals::redis::{STREAM, stock_key};
use crate::sample::Sample;

/// More units than any run can sell.
pub const PLENTY: i32 = 400_000_000;

/// Long enough for any contender to answer every buyer.
pub const UNTIL_DONE: Duration = Duration::from_secs(3600);

pub struct Shop<'a> {
    pub orders: Orders,
    pub ids: Ids,
    pub servers: Vec<Server>,
    pub(super) http: reqwest::Client,
    stage: &'a Stage,
    turn: Turn,
    database: Option<(Target, Client)>,
    pub(super) redis: Option<RedisServer>,
}

impl<'a> Shop<'a> {
    pub async fn open(stage: &'a Stage, turn: Turn) -> Result<Self> {
        let Turn { contender, .. } = turn;
        let store = contender.store();
        let mut command = Command::new(stage.options.earmark());
        command.env("EARMARK_ADMIN_KEY", API_KEY);
        command.env("EARMARK_LISTEN", "127.0.0.1:0");
        command.env("EARMARK_WEBHOOK_ALLOW_PRIVATE", "true");
        if store != Store::Earmark {
            command = Command::new(std::env::current_exe()?);
            command.args([rivals::COMMAND, &contender.name(), &turn.pool.to_string()]);
        }

        let (mut database, mut redis) = (None, None);
        if matches!(store, Store::Earmark | Store::Postgres) || contender == Contender::Pipeline {
            let target = stage.create_database().await?;
            let client = target.connect().await?;
            if contender == Contender::BareBatch {
                rivals::bare_batch::install(&client).await?;
            } else if store != Store::Earmark {
                rivals::postgres::install(&client, contender).await?;
            }
            command.env("DATABASE_URL", if store == Store::Earmark { target.url() } else { plain_url(&target)? });
            database = Some((target, client));
        }
        if let Store::Redis(persistence) = store {
            let server = RedisServer::start(stage, persistence).await?;
            command.arg("--redis").arg(server.socket());
            redis = Some(server);
        }

        let mut servers = vec![Server::start(&mut command, &stage.options).await?];
        if contender == Contender::EarmarkTwice {
            servers.push(Server::start(&mut command, &stage.options).await?);
        }
        let http =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(600)).build()?;
        Ok(Self { http, orders: Orders::default(), ids: stage.options.ids, servers, stage, turn, database, redis })
    }

    pub async fn earmark(stage: &'a Stage) -> Result<Self> {
        Self::open(stage, Turn::untuned(stage, Contender::Earmark)).await
    }

    pub fn sql(&self) -> Result<&Client> {
        Ok(&self.database.as_ref().context("it has no database")?.1)
    }

    pub async fn another_connection(&self) -> Result<Client> {
        let (target, _) = self.database.as_ref().context("it has no database")?;
        target.connect().await
    }

    /// `earmark worker` beside the server, with these variables. It is killed when it is dropped.
    #[cfg(any(feature = "kafka", feature = "nats", feature = "rocketmq"))]
    pub fn start_worker(&self, settings: Vec<(&str, String)>) -> Result<tokio::process::Child> {
        let (target, _) = self.database.as_ref().context("it has no database")?;
        let mut command = Command::new(self.stage.options.earmark());
        super::process::spawn(
            command.arg("worker").env("DATABASE_URL", target.url()).envs(settings),
            &self.stage.options,
        )
    }

    pub(super) fn store(&self) -> Store {
        self.turn.contender.store()
    }

    pub async fn open_sale(&self, offer: Offer, units: i32) -> Result<()> {
        if self.store() == Store::Earmark {
            return self.open_earmark_sale(offer, units).await;
        }
        if self.turn.contender == Contender::BareBatch {
            return rivals::bare_batch::open_sale(self.sql()?, offer.sale, offer.sku, units).await;
        }
        if let Some((_, client)) = &self.database {
            let skus = [offer.sku.to_owned()];
            rivals::postgres::stock(client, self.turn.contender, &skus, units).await?;
        }
        if let Some(redis) = &self.redis {
            let () = redis.query(cmd("SET").arg((stock_key(offer.sku), units))).await?;
        }
        Ok(())
    }

    /// Plenty of ordinary stock of the items numbered from 0.
    pub async fn stock_items(&self, count: u32) -> Result<()> {
        let skus: Vec<_> = (0..count).map(|item| Sku(item).to_string()).collect();
        match self.store() {
            Store::Earmark => self.stock_earmark_items(&skus).await,
            _ => rivals::postgres::stock(self.sql()?, self.turn.contender, &skus, PLENTY).await,
        }
    }

    pub fn crowd(&self, connections: usize) -> Crowd {
        Crowd {
            addresses: self.servers.iter().map(|server| server.address).collect(),
            connections,
            ids: self.ids,
            pause: Duration::ZERO,
            back_off: Duration::ZERO,
        }
    }

    /// The clock runs on until the work behind the answers is done as well.
    pub async fn run(&self, connections: usize, calls: Traffic, limit: Duration) -> Result<Tally> {
        let before = self.cpu();
        let mut tally = self.crowd(connections).run(calls, limit).await?;
        self.finish_backlog().await?;
        tally.elapsed = tally.started.elapsed();
        let spent =
            |(before, now): (Cpu, Cpu)| Cpu { server: now.server - before.server, store: now.store - before.store };
        tally.cpu = before.zip(self.cpu()).map(spent);
        tally.without_errors()
    }

    /// So far. The pipeline's store is Redis and Postgres together.
    fn cpu(&self) -> Option<Cpu> {
        let postgres = self.database.iter().map(|_| usage::cpu_seconds(self.stage.postgres.pid()?));
        let redis = self.redis.iter().map(RedisServer::cpu_seconds);
        Some(Cpu {
            server: self.servers.iter().map(Server::cpu_seconds).sum::<Option<f64>>()?,
            store: postgres.chain(redis).sum::<Option<f64>>()?,
        })
    }

    pub async fn warm_up(&self, connections: usize, calls: Traffic) -> Result<()> {
        let tally = self.run(connections, calls, self.turn.warm_up).await?;
        tally.all_granted().map(drop)
    }

    /// Warms up, then measures traffic of which every call should be granted. In a sale, that is [`HOT`].
    pub async fn measure(&self, connections: usize, traffic: impl Fn(&Orders) -> Traffic) -> Result<Sample> {
        self.warm_up(connections, traffic(&self.orders)).await?;
        let calls = traffic(&self.orders);
        let tally = self.run(connections, calls, self.turn.duration).await?.all_granted()?;
        self.check_stored(HOT, &tally.held).await?;
        Ok(Sample::of(&tally))
    }

    pub async fn finish_backlog(&self) -> Result<()> {
        if self.store() == Store::Earmark {
            let is_done = async || Ok(self.health("unsequenced_events").await? == 0);
            wait_until("the events to be numbered", is_done).await?;
        }
        if let (Some(redis), Some(_)) = (&self.redis, &self.database) {
            let length = cmd("XLEN").arg(STREAM).clone();
            let is_done = async || Ok(redis.query::<u64>(&length).await? == 0);
            wait_until("the orders to reach Postgres", is_done).await?;
        }
        Ok(())
    }

    /// `kill -9` of the store that the answers rest on. Returns once it has recovered.
    pub async fn crash_store(&mut self) -> Result<()> {
        if let Some(redis) = self.redis.take() {
            self.redis = Some(redis.crash(self.stage).await?);
        } else if let Some((target, client)) = &mut self.database {
            self.stage.crash_postgres().await?;
            *client = target.connect().await?;
        }
        if self.store() == Store::Earmark {
            let is_ready = async || Ok(self.request(Method::GET, "/readyz", |get| get).await.is_ok());
            wait_until("the breaker to close", is_ready).await?;
        }
        Ok(())
    }

    /// Fails where Earmark's audit finds anything.
    pub async fn close(self) -> Result<()> {
        if self.store() == Store::Earmark {
            self.audit().await?;
        }
        self.close_without_audit().await
    }

    pub async fn close_without_audit(self) -> Result<()> {
        for server in self.servers {
            server.stop().await?;
        }
        if let Some(redis) = self.redis {
            redis.stop().await?;
        }
        if let Some((target, client)) = self.database {
            drop(client);
            self.stage.drop_database(&target).await?;
        }
        Ok(())
    }
}

/// Without the options that only libpq and Earmark know.
fn plain_url(target: &Target) -> Result<String> {
    let mut url = url::Url::parse(&target.url())?;
    let is_plain = |name: &str| ["host", "port", "user", "password", "dbname"].contains(&name);
    let pairs: Vec<_> = url.query_pairs().into_owned().filter(|(name, _)| is_plain(name)).collect();
    url.query_pairs_mut().clear().extend_pairs(pairs);
    Ok(url.into())
}
