//! The crowd of `hot`, after a kit of two components.

use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use super::{CONNECTIONS, hot};
use crate::contender::Contender::Earmark;
use crate::load::traffic::{HOT, Offer, holds};
use crate::report::{Figure, Section};
use crate::sample::{Sample, Series};
use crate::stage::{PLENTY, Shop, Stage, Turn};

const KIT: Offer = Offer { sku: "SHOE-SET", ..HOT };
const COMPONENTS: [(&str, i64); 2] = [(HOT.sku, 1), ("LACES", 2)];

pub async fn run(stage: &Stage) -> Result<Section> {
    let (mut kit, mut item) = (Series::new("Holds of a kit"), Series::new("Holds of an item"));
    for _ in 0..stage.options.rounds(3) {
        item.push(hot::play(stage, Turn::untuned(stage, Earmark), CONNECTIONS).await?);
        kit.push(play(stage).await?);
    }
    Ok(Section {
        title: "A hot kit".into(),
        method: format!(
            "{CONNECTIONS} connections. Each request is a new buyer's hold of a kit, in a sale that has set aside its \
             two components, or for comparison of one hot item."
        ),
        figures: vec![Figure::ratio("kits ÷ `hot`", Some(kit.over(&item)))],
        rates: vec![kit, item],
        ..Section::default()
    })
}

async fn play(stage: &Stage) -> Result<Sample> {
    let shop = Shop::earmark(stage).await?;
    shop.stock_earmark_items(&COMPONENTS.map(|(sku, _)| sku.to_owned())).await?;
    let kit = json!({"components": COMPONENTS.map(|(sku, quantity)| json!({"sku": sku, "quantity": quantity}))});
    shop.request(Method::PUT, &format!("/v1/items/{}", KIT.sku), |put| put.json(&kit)).await?;
    let items = COMPONENTS.map(|(sku, _)| json!({"sku": sku, "quantity": PLENTY}));
    shop.change_sale(KIT, json!({"items": items, "kits": [KIT.sku]})).await?;

    let sample = shop.measure(CONNECTIONS, |orders| holds(orders, KIT)).await?;
    for (sku, quantity) in COMPONENTS {
        shop.check_units_held(sku, quantity).await?;
    }
    shop.close().await?;
    Ok(sample)
}
