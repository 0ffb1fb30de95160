//! Whether a page of a list costs the same at any size.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::json;

use crate::load::traffic::HOT;
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::Spread;
use crate::stage::{Shop, Stage};

const PAGE: usize = 100;
/// A reader follows `next` through this many pages, and starts again.
const DEPTH: usize = 5;
const SHORTFALL: u64 = 1000;

pub async fn run(stage: &Stage) -> Result<Section> {
    let small = stage.options.size(20_000, 1200);
    let shops = [stocked(stage, small).await?, stocked(stage, small * 10).await?];
    let lists = [
        ("`?sale=`", format!("/v1/reservations?sale={}&", HOT.sale)),
        ("`?state=held`", "/v1/reservations?state=held&".to_owned()),
        ("`?sku=`", format!("/v1/reservations?sku={}&", HOT.sku)),
        ("`?newest_first=true`", "/v1/reservations?newest_first=true&".to_owned()),
        ("`at-risk`", format!("/v1/items/{}/at-risk?", HOT.sku)),
    ];
    let [at_small, at_large] = [small, small * 10].map(|count| format!("at {}", grouped(count as f64)));
    let (mut table, mut figures) = (Table::new(&["a page of", &at_small, &at_large]), Vec::new());
    for (name, list) in lists {
        let mut rounds = Vec::new();
        for _ in 0..stage.options.rounds(1) {
            rounds.push([page_ms(stage, &shops[0], &list).await?, page_ms(stage, &shops[1], &list).await?]);
        }
        let median = |size: usize| millis(Spread::of(rounds.iter().map(|ms| ms[size])).median);
        table.push([name.to_owned(), median(0), median(1)]);
        let growth = Spread::of(rounds.iter().map(|[small, large]| large / small));
        figures.push(Figure::ratio(&format!("a page of {name}, at ten times the size"), Some(growth)));
    }
    for shop in shops {
        shop.close_without_audit().await?;
    }
    Ok(Section {
        title: "Pages of a long list".into(),
        method: format!(
            "Every reservation is a hold of one item in one sale, and a count has left {} of them without a unit. One \
             connection reads the first {DEPTH} pages of {PAGE} again and again. The time is the median for a page.",
            grouped(SHORTFALL as f64)
        ),
        table,
        figures,
        ..Section::default()
    })
}

async fn stocked(stage: &Stage, holds: u64) -> Result<Shop<'_>> {
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, holds as i32).await?;
    shop.fill_over_http(HOT, holds).await?;
    let (path, count) = (format!("/v1/items/{}/counts", HOT.sku), json!({"on_hand": holds - SHORTFALL}));
    shop.request(Method::POST, &path, |post| post.header("idempotency-key", "count").json(&count)).await?;
    // Else autovacuum would catch up on the fill during the reads.
    shop.sql()?.batch_execute("vacuum analyze").await?;
    Ok(shop)
}

async fn page_ms(stage: &Stage, shop: &Shop<'_>, list: &str) -> Result<f64> {
    let (started, mut times) = (Instant::now(), Vec::new());
    while started.elapsed() < stage.options.duration(5) {
        let (mut after, mut seen) = (String::new(), HashSet::new());
        for _ in 0..DEPTH {
            let sent = Instant::now();
            let page = shop.request(Method::GET, &format!("{list}limit={PAGE}&after={after}"), |get| get).await?;
            times.push(sent.elapsed().as_secs_f64() * 1000.0);
            let rows = page["data"].as_array().context("a page without data")?;
            let new_holds =
                rows.iter().filter(|row| row["state"] == "held" && seen.insert(row["id"].to_string())).count();
            ensure!(rows.len() == PAGE && new_holds == PAGE, "a page of {list} has {new_holds} new holds");
            let next = page["next"].as_str().context("the list ended early")?;
            after = url::form_urlencoded::byte_serialize(next.as_bytes()).collect();
        }
    }
    Ok(Spread::of(times).median)
}
