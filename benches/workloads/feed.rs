//! How soon the feed shows a hold, and whether one reader keeps up with a sale.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::CONNECTIONS;
use crate::load::API_KEY;
use crate::load::traffic::{HOT, Traffic, holds};
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::Spread;
use crate::stage::{PLENTY, Shop, Stage};

/// A stretch of holds, with one reader following it.
struct Followed {
    holds_per_second: f64,
    /// From the first hold until the reader had the last.
    reads_per_second: f64,
    p50_ms: f64,
    p99_ms: f64,
}

struct Round {
    unread_rate: f64,
    half: Followed,
    top: Followed,
}

type Stretch = fn(&Round) -> &Followed;

pub async fn run(stage: &Stage) -> Result<Section> {
    let mut rounds = Vec::new();
    for _ in 0..stage.options.rounds(3) {
        rounds.push(play(stage).await?);
    }
    let spread = |figure: &dyn Fn(&Round) -> f64| Spread::of(rounds.iter().map(figure));
    let mut table = Table::new(&["", "holds a second", "read a second", "commit to feed, p50", "p99"]);
    let unread = grouped(spread(&|round| round.unread_rate).median);
    table.push(["top rate, no reader".to_owned(), unread, String::new(), String::new(), String::new()]);
    let stretches: [(_, Stretch); 2] = [("half of that", |round| &round.half), ("top rate", |round| &round.top)];
    for (name, of) in stretches {
        table.push([
            name.to_owned(),
            grouped(spread(&|round| of(round).holds_per_second).median),
            grouped(spread(&|round| of(round).reads_per_second).median),
            millis(spread(&|round| of(round).p50_ms).median),
            millis(spread(&|round| of(round).p99_ms).median),
        ]);
    }
    let kept_up = spread(&|round| round.top.reads_per_second / round.top.holds_per_second);
    Ok(Section {
        title: "Following the feed during a sale".into(),
        method: format!(
            "{CONNECTIONS} connections hold one hot item, while one reader long-polls for pages of 1,000 and parses \
             them. The delay runs from an event's `time`, which is taken just before its commit, until the reader \
             has it. The reader's clock runs on until it has the last hold."
        ),
        table,
        figures: vec![
            Figure::new("commit to feed at half the top rate, p99", "ms", Some(spread(&|round| round.half.p99_ms))),
            Figure::ratio("events read ÷ holds made, at the top rate", Some(kept_up)),
        ],
        ..Section::default()
    })
}

async fn play(stage: &Stage) -> Result<Round> {
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let unread_rate = shop.measure(CONNECTIONS, |orders| holds(orders, HOT)).await?.per_second;
    let duration = stage.options.duration(5);
    let half = follow(&shop, paced(holds(&shop.orders, HOT), unread_rate / 2.0), duration).await?;
    let top = follow(&shop, holds(&shop.orders, HOT), duration).await?;
    shop.close().await?;
    Ok(Round { unread_rate, half, top })
}

/// Holds the crowd's one thread back whenever it is ahead of the rate.
fn paced(mut traffic: Traffic, per_second: f64) -> Traffic {
    let (mut started, mut sent) = (None, 0.0);
    Box::new(move |granted| {
        let due = *started.get_or_insert_with(Instant::now) + Duration::from_secs_f64(sent / per_second);
        sent += 1.0;
        if let Some(early) = due.checked_duration_since(Instant::now()).filter(|early| early.as_millis() >= 1) {
            std::thread::sleep(early);
        }
        traffic(granted)
    })
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    data: Vec<Event<'a>>,
    next: &'a str,
}

#[derive(Deserialize)]
struct Event<'a> {
    sequence: &'a str,
    time: DateTime<Utc>,
}

async fn follow(shop: &Shop<'_>, traffic: Traffic, duration: Duration) -> Result<Followed> {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(60)).build()?;
    let get = async |query: String| {
        let request = client.get(format!("http://{}/v1/events?{query}", shop.servers[0].address)).bearer_auth(API_KEY);
        request.send().await?.error_for_status()?.bytes().await
    };
    let mut position: u64 = serde_json::from_slice::<Page>(&get("after=now".into()).await?)?.next.parse()?;

    let is_written = Cell::new(false);
    let write = async {
        let tally = shop.crowd(CONNECTIONS).run(traffic, duration).await?.all_granted()?;
        is_written.set(true);
        anyhow::Ok(tally)
    };
    let read = async {
        let (mut delays_ms, mut last_read) = (Vec::new(), None);
        loop {
            let was_written = is_written.get();
            let body = get(format!("after={position}&limit=1000&wait=1")).await?;
            let page: Page = serde_json::from_slice(&body)?;
            if page.data.is_empty() && was_written {
                return anyhow::Ok((delays_ms, last_read.context("the feed stayed empty")?));
            }
            let (now, clock) = (Instant::now(), Utc::now());
            for event in page.data {
                position += 1;
                ensure!(event.sequence.parse() == Ok(position), "the feed skipped position {position}");
                delays_ms.push((clock - event.time).as_seconds_f64() * 1000.0);
                last_read = Some(now);
            }
        }
    };
    let (tally, (mut delays_ms, last_read)) = tokio::try_join!(write, read)?;
    let count = tally.held.len();
    ensure!(delays_ms.len() == count, "{count} holds gave {} events", delays_ms.len());
    delays_ms.sort_by(f64::total_cmp);
    Ok(Followed {
        holds_per_second: count as f64 / tally.elapsed.as_secs_f64(),
        reads_per_second: count as f64 / (last_read - tally.started).as_secs_f64(),
        p50_ms: delays_ms[count / 2],
        p99_ms: delays_ms[count * 99 / 100],
    })
}
