//! A whole sale's holds pass their deadline together, while the same item is rushed in another.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::CONNECTIONS;
use crate::load::traffic::{HOT, Offer, holds};
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::{Sample, Spread};
use crate::stage::{PLENTY, Shop, Stage, wait_until};

const ABANDONED: Offer = Offer { sale: "abandoned", ..HOT };

/// The crowd is at full speed this long before the first deadline.
const RUN_UP: Duration = Duration::from_secs(1);

pub async fn run(stage: &Stage) -> Result<Section> {
    let count = stage.options.size(100_000, 2000);
    let mut table = Table::new(&[
        "holds a second before",
        "all back after",
        "expiries a second",
        "holds a second meanwhile",
        "their p99",
    ]);
    let (mut seconds, mut ratios) = (Vec::new(), Vec::new());
    for _ in 0..stage.options.rounds(1) {
        let (before, took, load) = play(stage, count).await?;
        seconds.push(took.as_secs_f64());
        let expiries = count as f64 / took.as_secs_f64();
        ratios.push(expiries / before.per_second);
        let rate = grouped(load.per_second);
        let took = format!("{:.2} s", took.as_secs_f64());
        table.push([grouped(before.per_second), took, grouped(expiries), rate, millis(load.p99_ms)]);
    }
    let figure = Figure::new("back on sale in", "s", Some(Spread::of(seconds)));
    Ok(Section {
        title: format!("{} holds expire at once", grouped(count as f64)),
        method: format!(
            "The deadlines fall within one second, and the time runs from the first of them until \
             the sale shows every unit as available. Meanwhile {CONNECTIONS} connections take \
             holds of the same item in another sale."
        ),
        table,
        figures: vec![figure, Figure::ratio("expiries a second ÷ holds a second before", Some(Spread::of(ratios)))],
        ..Section::default()
    })
}

/// The holds before any expiry, the time that it took, and the holds meanwhile.
async fn play(stage: &Stage, count: u64) -> Result<(Sample, Duration, Sample)> {
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    shop.open_sale(ABANDONED, count as i32).await?;

    let before = shop.measure(CONNECTIONS, |orders| holds(orders, HOT)).await?;

    // A twentieth of the fill, in the other sale, shows how far off the deadline must be.
    let started = Instant::now();
    shop.fill(HOT, count / 20, || 900).await?;
    let deadline = Instant::now() + started.elapsed() * 40 + RUN_UP * 3;
    let time_left = || deadline.saturating_duration_since(Instant::now());
    let hold_seconds = || time_left().as_secs() as i32 + 1;
    shop.fill(ABANDONED, count, hold_seconds).await?;
    shop.finish_backlog().await?;
    ensure!(time_left() > RUN_UP, "the fill ran into its own deadline");

    tokio::time::sleep(time_left().saturating_sub(RUN_UP)).await;
    let crowd = shop.crowd(CONNECTIONS);
    let crowd = crowd.start(holds(&shop.orders, HOT)).await?;
    tokio::time::sleep(time_left()).await;
    wait_until("the holds to expire", async || {
        Ok(shop.units_on_sale(ABANDONED).await? == count && shop.health("overdue_holds").await? == 0)
    })
    .await?;
    let all_back = chrono::Utc::now();
    let tally = crowd.stop().await?.all_granted()?;

    let first = "select min(expires_at) from earmark.reservations where sale = $1";
    let first = shop.sql()?.query_one(first, &[&ABANDONED.sale]).await?;
    let took = (all_back - first.get::<_, chrono::DateTime<chrono::Utc>>(0)).to_std()?;
    shop.close().await?;
    Ok((before, took, Sample::of(&tally)))
}
