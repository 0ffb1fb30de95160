//! Whether those who wait for an item at one location slow its checkouts from another.

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::json;

use super::CONNECTIONS;
use crate::load::traffic::{Call, Goods, Orders, Sku, Traffic};
use crate::report::{Figure, Section, grouped};
use crate::sample::{Sample, Series};
use crate::stage::{Shop, Stage};

const ITEM: u32 = 0;
const AWAITED: &str = "north";

pub async fn run(stage: &Stage) -> Result<Section> {
    let few: u64 = stage.options.size(5000, 200);
    let sizes = [0, few, few * 10];
    let mut rates = sizes.map(|waiting| Series::new(&format!("{} waiting", grouped(waiting as f64))));
    for _ in 0..stage.options.rounds(3) {
        for (series, waiting) in rates.iter_mut().zip(sizes) {
            series.push(play(stage, waiting).await?);
        }
    }
    let kept = |series: &Series| Figure::ratio(&format!("{} ÷ none", series.label), Some(series.over(&rates[0])));
    Ok(Section {
        title: "Checkouts beside another location's waitlist".into(),
        method: format!(
            "{CONNECTIONS} connections hold one item from ordinary stock at `main`. Its one unit at `{AWAITED}` is \
             held, and others are on the waitlist for it there."
        ),
        figures: rates[1..].iter().map(kept).collect(),
        rates: rates.into(),
        ..Section::default()
    })
}

async fn play(stage: &Stage, waiting: u64) -> Result<Sample> {
    let shop = Shop::earmark(stage).await?;
    shop.stock_items(1).await?;
    shop.request(Method::PUT, &format!("/v1/locations/{AWAITED}"), |put| put.json(&json!({}))).await?;
    let (path, unit) = (format!("/v1/items/{}/adjustments", Sku(ITEM)), json!({"delta": 1, "location": AWAITED}));
    shop.request(Method::POST, &path, |post| post.header("idempotency-key", AWAITED).json(&unit)).await?;
    // The first takes the unit.
    let waiters = (0..=waiting).map(|_| shop.orders.hold(Goods::At(ITEM, AWAITED)));
    shop.reserve_many(waiters, None, true, || 900).await?;

    let sample = shop.measure(CONNECTIONS, checkouts).await?;
    let still_waiting = shop.health("waiting").await?;
    ensure!(still_waiting == waiting as i64, "{still_waiting} are waiting, and not {waiting}");
    shop.close().await?;
    Ok(sample)
}

fn checkouts(orders: &Orders) -> Traffic {
    let orders = orders.clone();
    Box::new(move |_| Some(Call::Hold(orders.hold(Goods::At(ITEM, "main")))))
}
