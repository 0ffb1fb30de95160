//! How fast events reach real brokers. Each workload needs its broker's cargo feature, and `.ci/check-brokers` says
//! what to install.

#![allow(dead_code, reason = "what is used depends on the features, and the tests use more of the servers")]

#[path = "../../../tests/support/ports.rs"]
mod ports;
#[cfg(feature = "rocketmq")]
pub mod rocketmq;
#[path = "../../../tests/brokers/servers/mod.rs"]
mod servers;

use std::time::Instant;

use anyhow::{Result, ensure};

use self::ports::free_port;
use self::servers::{Folder, Profile, Server};
use super::CONNECTIONS;
use crate::load::traffic::{HOT, holds};
use crate::report::{Figure, Section};
use crate::sample::{Series, Spread};
use crate::stage::{PLENTY, Shop, Stage, wait_until};

const TOPIC: &str = "events";

#[cfg(feature = "kafka")]
pub async fn kafka(stage: &Stage) -> Result<Section> {
    beside_the_hot_item(stage, "Kafka", servers::kafka::Kafka::new(Folder::under(&stage.options.scratch))).await
}

#[cfg(feature = "nats")]
pub async fn nats(stage: &Stage) -> Result<Section> {
    beside_the_hot_item(stage, "NATS", servers::nats::Nats::new(Folder::under(&stage.options.scratch), &[TOPIC])).await
}

async fn beside_the_hot_item(stage: &Stage, title: &str, server: impl Server) -> Result<Section> {
    let _running = server.start(Profile::Benchmark).await;
    server.create(&[TOPIC]).await;
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let hot = async || shop.measure(CONNECTIONS, |orders| holds(orders, HOT)).await;
    // For the broker to warm up.
    hot().await?;
    publish_backlog(&shop, &server).await?;

    let (mut without, mut with) = (Series::new("Holds, nothing published"), Series::new("Holds, published meanwhile"));
    let (mut rates, mut over_hot, mut behind) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..stage.options.rounds(3) {
        let sample = hot().await?;
        without.push(sample);
        let (rate, _worker) = publish_backlog(&shop, &server).await?;
        rates.push(rate);
        over_hot.push(rate / sample.per_second);

        with.push(hot().await?);
        let stopped = Instant::now();
        catch_up(&shop).await?;
        behind.push(stopped.elapsed().as_secs_f64());
    }
    shop.close_without_audit().await?;
    Ok(Section {
        title: title.into(),
        method: format!(
            "{CONNECTIONS} connections take holds of one hot item. A worker then publishes their events to one broker \
             on loopback, and goes on publishing while the crowd comes again."
        ),
        rates: vec![without, with],
        figures: vec![
            Figure::new("events a second, from a backlog", "", Some(Spread::of(rates))),
            Figure::ratio("that ÷ holds with nothing published", Some(Spread::of(over_hot))),
            Figure::new("until the last event is acknowledged, after the crowd", "s", Some(Spread::of(behind))),
        ],
        ..Section::default()
    })
}

/// Starts a worker, and answers how many of the waiting events it published in a second, its start included.
async fn publish_backlog(shop: &Shop<'_>, server: &impl Server) -> Result<(f64, tokio::process::Child)> {
    let waiting = "select coalesce((select lag from earmark.endpoints), last_position) from earmark_core.feeds";
    let waiting: i64 = shop.sql()?.query_one(waiting, &[]).await?.get(0);
    let started = Instant::now();
    let worker = shop.start_worker(server.settings(TOPIC))?;
    catch_up(shop).await?;
    let rate = waiting as f64 / started.elapsed().as_secs_f64();
    eprintln!("  published: {rate:.0} a second");
    Ok((rate, worker))
}

async fn catch_up(shop: &Shop<'_>) -> Result<()> {
    let is_done = async || {
        let row = shop.sql()?.query_opt("select lag + retrying, last_error from earmark.endpoints", &[]).await?;
        let (waiting, error): (i64, Option<String>) = row.map_or((1, None), |row| (row.get(0), row.get(1)));
        ensure!(error.is_none(), "a publish failed: {error:?}");
        Ok(waiting == 0)
    };
    wait_until("the events to be published", is_done).await
}
