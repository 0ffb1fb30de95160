//! The crowd of `hot`, under a group's limit and a limit that two sales share.

use std::ops::Range;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::json;

use super::{CONNECTIONS, hot};
use crate::contender::Contender::Earmark;
use crate::load::traffic::{Call, Goods, HOT, Hold, Offer, Orders, Traffic, each, holds};
use crate::report::{Figure, Section, grouped};
use crate::sample::{Sample, Series};
use crate::stage::{PLENTY, Shop, Stage, Turn, UNTIL_DONE};

const GROUP: &str = "runner";
const OTHER_SIZE: Offer = Offer { sku: "SHOE-43", ..HOT };
const EARLIER: Offer = Offer { sale: "morning", sku: "CAP-1" };
const LIMIT: &str = "daily";
const UNITS_A_DAY: u64 = 3;

pub async fn run(stage: &Stage) -> Result<Section> {
    let buyers = stage.options.size(200_000, 3000);
    let [mut new, mut returning, mut plain] =
        ["Both limits, new buyers", "Both limits, returning buyers", "Neither limit"].map(Series::new);
    for _ in 0..stage.options.rounds(3) {
        new.push(play_new(stage).await?);
        plain.push(hot::play(stage, Turn::untuned(stage, Earmark), CONNECTIONS).await?);
        returning.push(play_returning(stage, buyers).await?);
    }
    Ok(Section {
        title: "A group's limit and a daily limit".into(),
        method: format!(
            "{CONNECTIONS} connections hold one hot item, in a sale that allows one unit of its group and counts \
             against a named limit of {UNITS_A_DAY}. The buyers are new, or are among the {} who have each paid for a \
             unit in an earlier sale of that limit. A turn ends early if those run out.",
            grouped(buyers as f64)
        ),
        figures: vec![
            Figure::ratio("new buyers ÷ `hot`", Some(new.over(&plain))),
            Figure::ratio("returning buyers ÷ `hot`", Some(returning.over(&plain))),
        ],
        rates: vec![new, returning, plain],
        ..Section::default()
    })
}

async fn play_new(stage: &Stage) -> Result<Sample> {
    let shop = open(stage).await?;
    let sample = shop.measure(CONNECTIONS, |orders| holds(orders, HOT)).await?;
    check(&shop, 1).await?;
    shop.close().await?;
    Ok(sample)
}

async fn play_returning(stage: &Stage, count: u64) -> Result<Sample> {
    let shop = open(stage).await?;
    let buyers = shop.fill_over_http(EARLIER, count).await?;
    shop.run(CONNECTIONS, each(buyers.clone(), Call::Confirm), UNTIL_DONE).await?.all_granted()?;
    let sold = shop.item_figure(EARLIER.sku, "committed").await?;
    ensure!(sold == count, "{count} buyers paid for {sold} units");
    // Autovacuum would have come by between two sales, and not during the turn.
    shop.sql()?.batch_execute("vacuum analyze").await?;

    let sample = shop.measure(CONNECTIONS, |orders| returning(orders, buyers.clone())).await?;
    check(&shop, 2).await?;
    shop.close().await?;
    Ok(sample)
}

/// Neither sale has a limit over all of its items, which would refuse before the others could.
async fn open(stage: &Stage) -> Result<Shop<'_>> {
    let shop = Shop::earmark(stage).await?;
    let limit = json!({"limit_per_buyer": UNITS_A_DAY});
    shop.request(Method::PUT, &format!("/v1/limits/{LIMIT}"), |put| put.json(&limit)).await?;
    shop.open_sale(EARLIER, PLENTY).await?;
    shop.change_sale(EARLIER, json!({"limit_per_buyer": null, "limits": [LIMIT]})).await?;
    let sizes = [HOT.sku, OTHER_SIZE.sku];
    shop.stock_earmark_items(&sizes.map(str::to_owned)).await?;
    let items = sizes.map(|sku| json!({"sku": sku, "quantity": PLENTY, "group": GROUP}));
    let sale = json!({"items": items, "limit_per_buyer": null, "limit_per_group": 1, "limits": [LIMIT]});
    shop.change_sale(HOT, sale).await?;
    Ok(shop)
}

/// Each of these buyers once, for the orders that follow theirs.
fn returning(orders: &Orders, buyers: Range<u64>) -> Traffic {
    let (orders, count) = (orders.clone(), buyers.end - buyers.start);
    Box::new(move |_| {
        let hold = orders.hold(Goods::Offer(HOT));
        let place = hold.order - buyers.end;
        // A prime stride keeps them from coming back in the order of their rows.
        (place < count).then(|| Call::Hold(Hold { buyer: buyers.start + place * 7919 % count, ..hold }))
    })
}

/// Counts the units, and takes the turn's first buyer, who has `units`, to both limits.
async fn check(shop: &Shop<'_>, units: u64) -> Result<()> {
    shop.check_units_held(HOT.sku, 1).await?;
    let hold = |offer| Hold { buyer: 0, ..shop.orders.hold(Goods::Offer(offer)) };
    shop.check_refused(hold(OTHER_SIZE), "group", GROUP).await?;
    shop.reserve_many((units..UNITS_A_DAY).map(|_| hold(EARLIER)), Some(EARLIER.sale), false, || 900).await?;
    shop.check_refused(hold(EARLIER), "limit", LIMIT).await
}
