//! The crowd of `hot`, where each buyer needs an access code of their own.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::json;

use super::{CONNECTIONS, hot};
use crate::contender::Contender::Earmark;
use crate::load::traffic::{Call, Goods, HOT, Hold, Orders, Traffic};
use crate::report::{Figure, Section, grouped};
use crate::sample::{Sample, Series};
use crate::stage::{PLENTY, Shop, Stage, Turn};

/// Earmark makes at most 100,000 codes in a call.
const CALLS: u32 = 2;
const PAGE_OF_USES: &str = "select array_agg(code), sum(uses)::bigint, max(uses)
                            from earmark.find_codes($1, $2, max_rows => 10000)";

/// By order number, each as a member of a request.
type Codes = Arc<[Arc<str>]>;

pub async fn run(stage: &Stage) -> Result<Section> {
    let count = stage.options.size(200_000, 12_000);
    let (mut with, mut without) = (Series::new("Holds with a code"), Series::new("Holds without"));
    for _ in 0..stage.options.rounds(3) {
        without.push(hot::play(stage, Turn::untuned(stage, Earmark), CONNECTIONS).await?);
        with.push(play(stage, count).await?);
    }
    Ok(Section {
        title: "A sale that needs access codes".into(),
        method: format!(
            "{CONNECTIONS} connections. Each request is a new buyer's hold of one hot item, with another of the \
             sale's {} single-use codes. A turn ends early if they run out.",
            grouped(count.into())
        ),
        figures: vec![Figure::ratio("holds with a code ÷ `hot`", Some(with.over(&without)))],
        rates: vec![with, without],
        ..Section::default()
    })
}

async fn play(stage: &Stage, count: u32) -> Result<Sample> {
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    shop.change_sale(HOT, json!({"code_required": true})).await?;
    let codes = make_codes(&shop, count).await?;

    let sample = shop.measure(CONNECTIONS, |orders| with_codes(orders, &codes)).await?;
    let (holds, uses) = (shop.check_units_held(HOT.sku, 1).await?, count_uses(&shop).await?);
    ensure!(uses == holds, "{holds} holds used {uses} codes");
    let hold = |more| Hold { more, ..shop.orders.hold(Goods::Offer(HOT)) };
    shop.check_refused(hold(None), "code", "code_required").await?;
    shop.check_refused(hold(Some(codes[0].clone())), "code", "code_used_up").await?;
    shop.close().await?;
    Ok(sample)
}

async fn make_codes(shop: &Shop<'_>, count: u32) -> Result<Codes> {
    let (path, body) = (format!("/v1/sales/{}/codes", HOT.sale), json!({"count": count / CALLS}));
    let mut codes = Vec::new();
    for call in 0..CALLS {
        let made = shop.request(Method::POST, &path, |post| post.header("idempotency-key", call).json(&body)).await?;
        let made = made["codes"].as_array().context("no codes were made")?;
        codes.extend(made.iter().map(|code| Arc::from(format!(r#""code":{code}"#))));
    }
    ensure!(codes.len() == count as usize, "{} of {count} codes were made", codes.len());
    Ok(codes.into())
}

fn with_codes(orders: &Orders, codes: &Codes) -> Traffic {
    let (orders, codes) = (orders.clone(), codes.clone());
    Box::new(move |_| {
        let hold = orders.hold(Goods::Offer(HOT));
        Some(Call::Hold(Hold { more: Some(codes.get(hold.order as usize)?.clone()), ..hold }))
    })
}

/// Fails where a code has more than one.
async fn count_uses(shop: &Shop<'_>) -> Result<i64> {
    let (mut after, mut uses) = (String::new(), 0);
    loop {
        let page = shop.sql()?.query_one(PAGE_OF_USES, &[&HOT.sale, &after]).await?;
        let Some(last) = page.get::<_, Option<Vec<String>>>(0).and_then(|mut codes| codes.pop()) else {
            return Ok(uses);
        };
        ensure!(page.get::<_, i64>(2) <= 1, "a single-use code was used again");
        (after, uses) = (last, uses + page.get::<_, i64>(1));
    }
}
