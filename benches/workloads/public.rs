//! A crowd without a key reads the public page of a large sale, or asks for pages that are not there.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use reqwest::Method;
use serde_json::{Value, json};

use super::{CONNECTIONS, drop};
use crate::contender::Contender::Earmark;
use crate::load::traffic::{Call, HOT, Offer, Sku, Traffic, each};
use crate::report::{Figure, Section};
use crate::sample::{Sample, Series, Spread};
use crate::stage::{Shop, Stage, Turn, UNTIL_DONE};

const ITEMS: u32 = 150;
const SIZES: u32 = 3;
const UNITS: u64 = 100;
/// Of the first item.
const SOLD: u64 = 73;
/// Each read takes a connection from this share of the pool.
const READS: &str = r#"earmark_pool_wait_seconds_count{share="reads"} "#;

pub async fn run(stage: &Stage) -> Result<Section> {
    let [mut pages, mut unknown, mut refusals] = ["The page", "Unknown names", "A drop"].map(Series::new);
    let (mut page_reads, mut unknown_reads, mut idle_reads) = (Vec::new(), Vec::new(), Vec::new());
    let turn = Turn::untuned(stage, Earmark);
    for _ in 0..stage.options.rounds(3) {
        refusals.push(drop::play(stage, turn).await?);
        let shop = open(stage).await?;
        let page = checked_page(&shop).await?;
        let readers = || -> Traffic {
            let page = page.clone();
            Box::new(move |_| Some(Call::Page(HOT.sale, page.clone())))
        };
        idle_reads.push(with_reads(&shop, tokio::time::sleep(turn.duration)).await?.1);
        let (sample, reads) = play(&shop, turn, readers).await?;
        pages.push(sample);
        page_reads.push(reads);
        let (sample, reads) = play(&shop, turn, || each(shop.orders.take(u32::MAX.into()), Call::UnknownPage)).await?;
        unknown.push(sample);
        unknown_reads.push(reads);
        shop.close().await?;
    }
    let reads = |when, rounds| Figure::new(&format!("database reads a second, {when}"), "", Some(Spread::of(rounds)));
    Ok(Section {
        title: "The public page of a sale".into(),
        method: format!(
            "{CONNECTIONS} connections, which have no key and accept gzip, read the page of {ITEMS} items with groups \
             and metadata. Then each request names another sale that is not there. Database reads are from \
             `/metrics`, and include those of the workers and of one scrape."
        ),
        figures: vec![
            Figure::ratio("pages ÷ `drop`", Some(pages.over(&refusals))),
            Figure::ratio("unknown names ÷ `drop`", Some(unknown.over(&refusals))),
            reads("for the page", page_reads),
            reads("for unknown names", unknown_reads),
            reads("with no crowd", idle_reads),
        ],
        rates: vec![pages, unknown, refusals],
        ..Section::default()
    })
}

async fn play(shop: &Shop<'_>, turn: Turn, traffic: impl Fn() -> Traffic) -> Result<(Sample, f64)> {
    shop.warm_up(CONNECTIONS, traffic()).await?;
    let (tally, reads) = with_reads(shop, shop.run(CONNECTIONS, traffic(), turn.duration)).await?;
    Ok((Sample::of(&tally?.all_granted()?), reads))
}

fn terms(item: u32) -> (String, Value) {
    let product = item / SIZES;
    let metadata = json!({
        "name": format!("Trail runner no. {product}"),
        "size": 41 + item % SIZES,
        "price": format!("{}.90", 39 + product),
        "image": format!("/images/{:08x}.webp", product.wrapping_mul(0x9E37_79B9)),
    });
    (format!("product-{product}"), metadata)
}

async fn open(stage: &Stage) -> Result<Shop<'_>> {
    let shop = Shop::earmark(stage).await?;
    shop.stock_items(ITEMS).await?;
    let item = |item| {
        let (group, metadata) = terms(item);
        json!({"sku": Sku(item).to_string(), "quantity": UNITS, "group": group, "metadata": metadata})
    };
    let items: Vec<_> = (0..ITEMS).map(item).collect();
    shop.change_sale(HOT, json!({"items": items, "public": true, "metadata": {"title": "The noon sale"}})).await?;
    let orders = shop.fill(Offer { sku: Sku(0).to_string().leak(), ..HOT }, SOLD, || 900).await?;
    shop.run(1, each(orders, Call::Confirm), UNTIL_DONE).await?.all_granted()?;
    Ok(shop)
}

/// Gzipped. Nothing changes it afterwards, so the crowd need only compare bytes.
async fn checked_page(shop: &Shop<'_>) -> Result<Arc<[u8]>> {
    let path = format!("/v1/public/default/sales/{}", HOT.sale);
    let (status, gzipped) = shop.send(Method::GET, &path, |get| get.header("accept-encoding", "gzip")).await?;
    ensure!(status.is_success(), "the page answered {status}");
    let page: Value = serde_json::from_reader(GzDecoder::new(&gzipped[..]))?;
    let item = |item| {
        let ((group, metadata), percent) = (terms(item), if item == 0 { 100 * SOLD / UNITS } else { 0 });
        let sku = Sku(item).to_string();
        json!({"sku": sku, "group": group, "metadata": metadata, "sold_percent": percent, "status": "available"})
    };
    ensure!(page["items"] == (0..ITEMS).map(item).collect::<Value>(), "the page has other items: {page}");
    Ok(gzipped[..].into())
}

/// What `work` gives, and Earmark's database reads a second meanwhile.
async fn with_reads<T>(shop: &Shop<'_>, work: impl Future<Output = T>) -> Result<(T, f64)> {
    let (before, started) = (reads_so_far(shop).await?, Instant::now());
    let outcome = work.await;
    Ok((outcome, (reads_so_far(shop).await? - before) / started.elapsed().as_secs_f64()))
}

async fn reads_so_far(shop: &Shop<'_>) -> Result<f64> {
    let (_, metrics) = shop.send(Method::GET, "/metrics", |get| get).await?;
    let count = str::from_utf8(&metrics)?.lines().find_map(|line| line.strip_prefix(READS));
    Ok(count.context("the metrics count no reads")?.parse()?)
}
