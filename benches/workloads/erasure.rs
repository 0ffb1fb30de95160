//! Whether erasing a buyer costs the same however many other buyers there are.

use std::time::Instant;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::json;

use crate::load::traffic::HOT;
use crate::report::{Figure, Section, grouped};
use crate::sample::Spread;
use crate::stage::{PLENTY, Shop, Stage};

const BUYERS: usize = 21;
const ORDERS_EACH: usize = 5;

pub async fn run(stage: &Stage) -> Result<Section> {
    let small = stage.options.size(100_000, 1000);
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let (mut figures, mut medians) = (Vec::new(), Vec::new());
    for (size, more) in [(small, small), (small * 10, small * 9)] {
        let buyers: Vec<String> = (0..BUYERS).map(|n| format!("leaver-{size}-{n}")).collect();
        for buyer in &buyers {
            order_and_release(&shop, buyer).await?;
        }
        shop.fill_over_http(HOT, more).await?;
        shop.finish_backlog().await?;
        let mut times = Vec::new();
        for buyer in &buyers {
            let sent = Instant::now();
            let erased = shop.request(Method::DELETE, &format!("/v1/buyers/{buyer}"), |delete| delete).await?;
            times.push(sent.elapsed().as_secs_f64() * 1000.0);
            ensure!(erased["reservations"].as_array().map(Vec::len) == Some(ORDERS_EACH), "it answered {erased}");
        }
        let spread = Spread::of(times);
        medians.push(spread.median);
        figures.push(Figure::new(&format!("an erasure among {}", grouped(size as f64)), "ms", Some(spread)));
    }
    shop.close_without_audit().await?;
    figures.push(Figure::ratio("an erasure, at ten times the size", Some(Spread::of([medians[1] / medians[0]]))));
    Ok(Section {
        title: "Erasing a buyer".into(),
        method: format!(
            "{BUYERS} buyers, each with {ORDERS_EACH} released holds, are erased one after another. The other \
             reservations are holds in the same sale, and each has an event."
        ),
        figures,
        ..Section::default()
    })
}

async fn order_and_release(shop: &Shop<'_>, buyer: &str) -> Result<()> {
    for n in 0..ORDERS_EACH {
        let id = format!("{buyer}-{n}");
        let order = json!({
            "id": id, "buyer": buyer, "sale": HOT.sale, "lines": [{"sku": HOT.sku}],
            "identities": [format!("card-of-{buyer}")], "metadata": {"name": buyer}
        });
        shop.request(Method::POST, "/v1/reservations", |post| post.json(&order)).await?;
        shop.request(Method::POST, &format!("/v1/reservations/{id}/release"), |post| post).await?;
    }
    Ok(())
}
