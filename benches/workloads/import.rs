//! A stock file is imported while checkout goes on.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use reqwest::Method;

use crate::load::Crowd;
use crate::load::traffic::{Sku, carts};
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::{Sample, Spread};
use crate::stage::{Shop, Stage};

const ITEMS_ON_SALE: u32 = 1000;
const SHOPPERS: usize = 16;
const PAUSE: Duration = Duration::from_millis(20);

pub async fn run(stage: &Stage) -> Result<Section> {
    let small: u32 = stage.options.size(50_000, 1500);
    let mut table = Table::new(&["rows", "took", "carts a second", "their p99", "`busy`"]);
    let mut rounds = Vec::new();
    for _ in 0..stage.options.rounds(1) {
        let mut seconds = Vec::new();
        for rows in [small, small * 10] {
            let (took, checkout) = play(stage, rows).await?;
            table.push([
                grouped(rows.into()),
                format!("{took:.2} s"),
                grouped(checkout.per_second),
                millis(checkout.p99_ms),
                grouped(checkout.busy as f64),
            ]);
            seconds.push(took);
        }
        rounds.push(seconds);
    }
    let time = Spread::of(rounds.iter().map(|seconds| seconds[0]));
    let growth = Spread::of(rounds.iter().map(|seconds| seconds[1] / seconds[0]));
    let time_name = format!("{} rows take", grouped(small.into()));
    Ok(Section {
        title: "An import during checkout".into(),
        method: format!(
            "`POST /v1/imports` of a CSV file, timed to its answer. {SHOPPERS} connections, each \
             resting {PAUSE:?} between calls, reserve carts of {} items that the file counts too. \
             Its other rows are new items.",
            grouped(ITEMS_ON_SALE.into())
        ),
        table,
        figures: vec![
            Figure::new(&time_name, "s", Some(time)),
            Figure::new("ten times the rows take", "×", Some(growth)),
        ],
        ..Section::default()
    })
}

/// The seconds that the import took, and how checkout fared.
async fn play(stage: &Stage, rows: u32) -> Result<(f64, Sample)> {
    let mut file = String::from("sku,name,quantity\n");
    let row = |item| format!("{},Linen shirt no. {item},{}\n", Sku(item), 1_000_000 + item);
    file.extend((0..rows).map(row));

    let shop = Shop::earmark(stage).await?;
    shop.stock_items(ITEMS_ON_SALE).await?;
    let checkout = || carts(&shop.orders, ITEMS_ON_SALE);
    shop.warm_up(SHOPPERS, checkout()).await?;
    let shoppers = Crowd { pause: PAUSE, ..shop.crowd(SHOPPERS) };
    let shoppers = shoppers.start(checkout()).await?;
    let started = Instant::now();
    let answer = shop.request(Method::POST, "/v1/imports", |post| post.header("content-type", "text/csv").body(file));
    let answer = answer.await?;
    let took = started.elapsed().as_secs_f64();
    let tally = shoppers.stop().await?.all_granted()?;
    let is_whole = answer["created"] == rows - ITEMS_ON_SALE && answer["updated"] == ITEMS_ON_SALE;
    ensure!(is_whole, "an import of {rows} rows answered {answer}");
    shop.close().await?;
    Ok((took, Sample::of(&tally)))
}
