//! Many long polls, whose outcomes all fall at once.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::json;

use crate::load::traffic::{Call, HOT};
use crate::report::{Figure, Section, Table, grouped};
use crate::sample::Spread;
use crate::stage::{Shop, Stage};

const WAIT_SECONDS: u8 = 30;

pub async fn run(stage: &Stage) -> Result<Section> {
    let count = stage.options.size(5000, 200);
    let (mut table, mut figures) = (Table::new(&["outcome", "the last has heard after"]), Vec::new());
    for (outcome, cause) in [("held", "resume"), ("rejected", "end")] {
        let mut seconds = Vec::new();
        for _ in 0..stage.options.rounds(3) {
            seconds.push(play(stage, count, outcome, cause).await?.as_secs_f64());
        }
        let seconds = Spread::of(seconds);
        table.push([outcome.to_owned(), format!("{:.2} s", seconds.median)]);
        figures.push(Figure::new(&format!("all have heard `{outcome}` in"), "s", Some(seconds)));
    }
    Ok(Section {
        title: format!("{} waiting clients", grouped(count as f64)),
        method:
            "Each has a connection and a long poll of its own, in a paused queue with a unit for everyone. The time \
                 runs from the request that resumes or ends the sale, so it includes deciding them all."
                .into(),
        table,
        figures,
        ..Section::default()
    })
}

async fn play(stage: &Stage, count: u64, outcome: &str, cause: &str) -> Result<Duration> {
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, count as i32).await?;
    shop.change_sale(HOT, json!({"mode": "queue"})).await?;
    // In one transaction, so that no worker serves them before the pause.
    shop.sql()?.batch_execute("begin").await?;
    let mut orders = shop.fill(HOT, count, || 900).await?;
    shop.sql()?.batch_execute(&format!("select earmark.pause_sale('{}'); commit", HOT.sale)).await?;

    let polls = Box::new(move |_| orders.next().map(|order| Call::Read(order, WAIT_SECONDS)));
    let crowd = shop.crowd(count as usize).start(polls).await?;
    tokio::time::sleep(Duration::from_millis(stage.options.size(2000, 500))).await;
    let started = Instant::now();
    shop.request(Method::POST, &format!("/v1/sales/{}/{cause}", HOT.sale), |post| post).await?;
    let tally = crowd.stop().await?.all_granted()?;
    let took = started.elapsed();

    let longest_ms = tally.latency.quantile_ms(1.0);
    ensure!(tally.read == count && longest_ms < f64::from(WAIT_SECONDS) * 900.0, "some long polls ran out");
    let decided = "select count(*) from earmark.find_reservations(max_rows => 10000) where state = $1";
    ensure!(
        shop.sql()?.query_one(decided, &[&outcome]).await?.get::<_, i64>(0) == count as i64,
        "not all are {outcome}"
    );
    shop.close().await?;
    Ok(took)
}
