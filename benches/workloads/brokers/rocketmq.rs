//! RocketMQ takes one call for each event, so its rate is set beside that of Apache's own producer.

use anyhow::Result;

use super::servers::rocketmq::RocketMq;
use super::servers::{Folder, Profile, Server};
use super::{TOPIC, publish_backlog};
use crate::contender::Contender;
use crate::load::traffic::HOT;
use crate::report::{Figure, Section, grouped};
use crate::sample::{Series, Spread};
use crate::stage::{PLENTY, Shop, Stage, Turn};
use crate::workloads::{CONNECTIONS, hot};

const HOLD_SECONDS: i32 = 7200;

pub async fn run(stage: &Stage) -> Result<Section> {
    let count: u64 = stage.options.size(40_000, 1000);
    let mut holds = Series::new("Holds, nothing published");
    holds.push(hot::play(stage, Turn::untuned(stage, Contender::Earmark), CONNECTIONS).await?);

    let server = RocketMq::new(Folder::under(&stage.options.scratch));
    let _running = server.start(Profile::Benchmark).await;
    server.create(&[TOPIC]).await;
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let publish = async |count| {
        shop.fill(HOT, count, || HOLD_SECONDS).await?;
        shop.finish_backlog().await?;
        anyhow::Ok(publish_backlog(&shop, &server).await?.0)
    };
    // For the broker to warm up.
    publish(2 * count).await?;

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..stage.options.rounds(3) {
        ours.push(publish(count).await?);
        theirs.push(send_from_java(&shop, &server, count).await?);
    }
    shop.close_without_audit().await?;
    let ratio = Spread::of(ours.iter().zip(&theirs).map(|(ours, theirs)| ours / theirs));
    Ok(Section {
        title: "RocketMQ".into(),
        method: format!(
            "A worker publishes the events of {} holds to one broker with SYNC_FLUSH. Apache's Java producer then \
             sends the same messages from memory, after a warm-up, with as many under way.",
            grouped(count as f64)
        ),
        rates: vec![holds],
        figures: vec![
            Figure::new("events a second, from a backlog", "", Some(Spread::of(ours))),
            Figure::new("the Java producer's", "", Some(Spread::of(theirs))),
            Figure::ratio("Earmark ÷ the Java producer", Some(ratio)),
        ],
        ..Section::default()
    })
}

/// Sends the latest events again, and answers how many went in a second.
async fn send_from_java(shop: &Shop<'_>, server: &RocketMq, count: u64) -> Result<f64> {
    let latest = "select string_agg(concat_ws(e'\\t', e.event::json ->> 'id', e.type, e.subject, e.event), e'\\n'),
                         (select concurrency::text from earmark.endpoints)
                  from earmark_core.feeds f, earmark_core.scan_events(f.shop, f.last_position - $1, $1) e
                  where e.event is not null";
    let row = shop.sql()?.query_one(latest, &[&(count as i64)]).await?;
    let file = server.folder().write("events", row.get(0));
    let seconds: f64 = server.client("Sender", Profile::Benchmark, &[TOPIC, row.get(1), &file]).await.trim().parse()?;
    eprintln!("  the Java producer: {:.0} a second", count as f64 / seconds);
    Ok(count as f64 / seconds)
}
