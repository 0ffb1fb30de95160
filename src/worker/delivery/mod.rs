//! Delivers the feed to webhooks and brokers.
//!
//! The dispatcher claims the endpoints that have work. Each gets a task (`sender`), which runs rounds
//! under its lease: read a stretch of the feed, send it (`round`) to a `Sink`, and record it in one commit.

mod brokers;
mod round;
mod sender;
mod sink;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Args, value_parser};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::brokers::Broker;
use super::repeat;
use crate::store::{Error, Store};

/// How many endpoints one process serves at the same moment.
const MAX_SENDERS: usize = 1000;
const CLAIM_EVERY: Duration = Duration::from_millis(100);
const ATTACH_EVERY: Duration = Duration::from_secs(5);
const TIDY_EVERY: Duration = Duration::from_secs(60);

#[derive(Args)]
#[group(id = "delivery")]
pub struct Settings {
    /// Let webhooks reach private, loopback and link-local addresses
    #[arg(long, env = "EARMARK_WEBHOOK_ALLOW_PRIVATE", value_parser = BoolishValueParser::new())]
    pub webhook_allow_private: bool,
    /// How long a webhook's receiver or a broker may take to answer
    #[arg(long, env = "EARMARK_DELIVERY_TIMEOUT_SECONDS", default_value_t = 15, value_parser = value_parser!(u64).range(1..=120))]
    delivery_timeout_seconds: u64,
    /// How soon another worker takes over the deliveries of one that died
    #[arg(long, env = "EARMARK_LEASE_SECONDS", default_value_t = 10, value_parser = value_parser!(u64).range(1..=600))]
    lease_seconds: u64,
    #[command(flatten)]
    brokers: Box<brokers::Settings>,
}

/// What the senders of one process share.
struct Dispatcher {
    store: Store,
    stop: CancellationToken,
    lease_term: Duration,
    timeout: Duration,
    webhooks: webhook::Client,
    brokers: Vec<Box<dyn Broker>>,
    senders: TaskTracker,
    /// Bounds the senders' share of the pool, however many endpoints are busy.
    database_turns: Semaphore,
}

/// Fails, before it starts anything, where a broker's settings are wrong.
pub async fn start(
    store: &Store,
    tasks: &TaskTracker,
    stop: &CancellationToken,
    settings: &Settings,
) -> anyhow::Result<()> {
    let dispatcher = Arc::new(Dispatcher {
        store: store.clone(),
        stop: stop.clone(),
        lease_term: Duration::from_secs(settings.lease_seconds),
        timeout: Duration::from_secs(settings.delivery_timeout_seconds),
        webhooks: webhook::Client::new(settings.webhook_allow_private),
        brokers: settings.brokers.configured()?,
        senders: TaskTracker::new(),
        database_turns: Semaphore::new((store.pool().size() / 8).max(1)),
    });
    dispatcher.attach_brokers().await?;
    tasks.spawn(async move {
        tokio::join!(
            repeat("delivery", &dispatcher.stop, || dispatcher.dispatch()),
            repeat("brokers", &dispatcher.stop, || dispatcher.attach_brokers()),
            repeat("delivery upkeep", &dispatcher.stop, || dispatcher.tidy()),
        );
        dispatcher.senders.close();
        dispatcher.senders.wait().await;
    });
    Ok(())
}

impl Dispatcher {
    async fn dispatch(self: &Arc<Self>) -> Result<Duration, Error> {
        let brokers: Vec<&str> = self.brokers.iter().map(|broker| broker.name()).collect();
        let room = MAX_SENDERS.saturating_sub(self.senders.len());
        let asked_at = Instant::now();
        for lease in self.store.claim_endpoints(&brokers, room, self.lease_term).await? {
            self.senders.spawn(sender::run(self.clone(), lease, asked_at));
        }
        Ok(CLAIM_EVERY)
    }

    async fn attach_brokers(&self) -> Result<Duration, Error> {
        for broker in &self.brokers {
            match self.store.attach_broker(broker.name(), broker.types(), broker.concurrency()).await {
                Ok(()) | Err(Error::Contended) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(ATTACH_EVERY)
    }

    async fn tidy(&self) -> Result<Duration, Error> {
        for (shop, id) in self.store.endpoints().await? {
            while !self.stop.is_cancelled() && self.store.tidy_endpoint(&shop, &id).await? {}
        }
        Ok(TIDY_EVERY)
    }
}
