//! Whether a long history makes a buyer's or an identity's next hold slow.

use std::sync::Arc;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::json;

use crate::load::traffic::{Call, Goods, HOT, Hold, holds};
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::Spread;
use crate::stage::{PLENTY, Shop, Stage, UNTIL_DONE};

/// A whole turn of new holds would outgrow the history that is to be measured.
const NEW_HOLDS: u64 = 100;

/// Makes the hold of an order number.
type Holder = fn(u64) -> Hold;

fn by_one_buyer(order: u64) -> Hold {
    Hold { buyer: u64::from(u32::MAX), ..Hold::new(order, Goods::Offer(HOT)) }
}

fn by_one_identity(order: u64) -> Hold {
    Hold { more: Some(Arc::from(r#""identities":["card:4242"]"#)), ..Hold::new(order, Goods::Offer(HOT)) }
}

pub async fn run(stage: &Stage) -> Result<Section> {
    let few: u64 = stage.options.size(1100, 50);
    let (mut table, mut figures) = (Table::new(&["past holds", "a buyer's next", "an identity's next"]), Vec::new());
    for past in [0, few, few * 10] {
        let mut rounds = Vec::new();
        for _ in 0..stage.options.rounds(1) {
            rounds.push([play(stage, by_one_buyer, past).await?, play(stage, by_one_identity, past).await?]);
        }
        let (past, median) = (grouped(past as f64), |side: usize| Spread::of(rounds.iter().map(|ms| ms[side])).median);
        let slowdown = Spread::of(rounds.iter().map(|[buyer, identity]| identity / buyer));
        figures.push(Figure::ratio(&format!("an identity's time ÷ a buyer's, after {past} holds"), Some(slowdown)));
        table.push([past, millis(median(0)), millis(median(1))]);
    }
    Ok(Section {
        title: "A buyer and an identity with many past holds".into(),
        method: format!(
            "In a sale with a high limit, one buyer has taken holds, or many buyers have under one identity, and all \
             were released. Then one connection takes {NEW_HOLDS} more. The time is their median."
        ),
        table,
        figures,
        ..Section::default()
    })
}

async fn play(stage: &Stage, holder: Holder, past: u64) -> Result<f64> {
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    shop.change_sale(HOT, json!({"limit_per_buyer": 1_000_000})).await?;
    shop.reserve_many(shop.orders.take(past).map(holder), Some(HOT.sale), false, || 900).await?;
    let release =
        async || shop.request(Method::POST, "/v1/releases", |post| post.json(&json!({"sale": HOT.sale}))).await;
    while release().await?["more"] == true {}
    ensure!(shop.item_figure(HOT.sku, "held").await? == 0, "some past holds were not released");
    shop.warm_up(1, holds(&shop.orders, HOT)).await?;

    let before = shop.item_figure(HOT.sku, "held").await?;
    let mut calls = shop.orders.take(NEW_HOLDS).map(holder).map(Call::Hold);
    let tally = shop.run(1, Box::new(move |_| calls.next()), UNTIL_DONE).await?.all_granted()?;
    let held = shop.item_figure(HOT.sku, "held").await? - before;
    ensure!(held == NEW_HOLDS, "{NEW_HOLDS} holds took {held} units");
    shop.close().await?;
    Ok(tally.latency.quantile_ms(0.5))
}
