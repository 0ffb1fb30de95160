//! A long line: drawing it, reading a position in it, and rejecting it.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::load::traffic::{Call, HOT, Offer, each};
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::Spread;
use crate::stage::{Shop, Stage, wait_until};

const SHORT: Offer = Offer { sale: "short", ..HOT };
/// Every so many entrants leave after the draw, so that a position is more than a subtraction.
const LEAVE_EVERY: usize = 50;

pub async fn run(stage: &Stage) -> Result<Section> {
    let (long, short) = (stage.options.size(200_000, 2000), 1000);
    let shop = Shop::earmark(stage).await?;
    let (short_orders, _) = drawn(&shop, SHORT, short).await?;
    let (long_orders, drawn_in) = drawn(&shop, HOT, long).await?;
    let mut reads = Vec::new();
    for _ in 0..stage.options.rounds(3) {
        let for_short = read_ms(stage, &shop, short_orders.clone()).await?;
        reads.push((for_short, read_ms(stage, &shop, long_orders.clone()).await?));
    }

    let ending = Instant::now();
    shop.sql()?.execute("select earmark.end_sale($1)", &[&HOT.sale]).await?;
    let told_in = ending.elapsed();
    let unswept = "select exists (select from earmark_core.queues where sweeping)";
    wait_until("the rejections to be stored", async || {
        Ok(!shop.sql()?.query_one(unswept, &[]).await?.get::<_, bool>(0))
    })
    .await?;
    let swept_in = ending.elapsed();
    shop.close().await?;

    let seconds = |took: Duration| format!("{:.2} s", took.as_secs_f64());
    let median = |side: fn(&(f64, f64)) -> f64| millis(Spread::of(reads.iter().map(side)).median);
    let mut table =
        Table::new(&["drawn in", "a position among 1,000", "among all", "rejected in", "rejections stored in"]);
    table.push([seconds(drawn_in), median(|ms| ms.0), median(|ms| ms.1), seconds(told_in), seconds(swept_in)]);
    let slowdown = Spread::of(reads.iter().map(|(short, long)| long / short));
    Ok(Section {
        title: format!("A draw of {} entries", grouped(long as f64)),
        method: format!(
            "The time runs from `draws_at` until the sale shows the draw and its first winners. Then one in \
             {LEAVE_EVERY} leaves, and one connection reads scattered positions over HTTP. Last, the sale is ended."
        ),
        table,
        figures: vec![
            Figure::new("drawn in", "s", Some(Spread::of([drawn_in.as_secs_f64()]))),
            Figure::new("reading a position, long line ÷ short", "×", Some(slowdown)),
        ],
        ..Section::default()
    })
}

async fn drawn(shop: &Shop<'_>, offer: Offer, entries: u64) -> Result<(Range<u64>, Duration)> {
    shop.open_sale(offer, (entries / 200) as i32).await?;
    shop.change_sale(offer, json!({"mode": "draw", "draws_at": "2999-01-01T00:00:00Z"})).await?;
    let orders = shop.fill(offer, entries, || 900).await?;
    shop.finish_backlog().await?;

    let draws_at = chrono::Utc::now() + Duration::from_secs(1);
    shop.change_sale(offer, json!({"draws_at": draws_at})).await?;
    let drawn = "select (draw ->> 'entries')::bigint from earmark.get_sale($1)";
    let count = async || anyhow::Ok(shop.sql()?.query_one(drawn, &[&offer.sale]).await?.get::<_, Option<i64>>(0));
    wait_until("the draw", async || Ok(count().await?.is_some())).await?;
    let took = (chrono::Utc::now() - draws_at).to_std()?;
    ensure!(count().await? == Some(entries as i64), "the draw left entries out");

    shop.run(64, each(orders.clone().step_by(LEAVE_EVERY), Call::Release), Duration::from_secs(60)).await?;
    Ok((orders, took))
}

/// The mean time of a read.
async fn read_ms(stage: &Stage, shop: &Shop<'_>, orders: Range<u64>) -> Result<f64> {
    let mut scattered = (0..).map(move |n| Call::Read(orders.start + n * 7919 % (orders.end - orders.start), 0));
    let tally =
        shop.crowd(1).run(Box::new(move |_| scattered.next()), stage.options.duration(5)).await?.all_granted()?;
    Ok(tally.elapsed.as_secs_f64() * 1000.0 / tally.read as f64)
}
