//! Carts that mix a hot item of a sale with ordinary stock.

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::{CONNECTIONS, carts};
use crate::contender::Contender::Earmark;
use crate::load::traffic::{Call, Goods, HOT, Orders, Traffic, pick_items};
use crate::report::{Figure, Section, grouped};
use crate::sample::{Sample, Series};
use crate::stage::{PLENTY, Shop, Stage, Turn};

const ORDINARY_LINES: usize = 2;

pub async fn run(stage: &Stage) -> Result<Section> {
    let items = carts::items(stage);
    let (mut mixed, mut ordinary) = (Series::new("Mixed carts"), Series::new("Ordinary carts"));
    for _ in 0..stage.options.rounds(3) {
        ordinary.push(carts::play(stage, Turn::untuned(stage, Earmark), items).await?);
        mixed.push(play(stage, items).await?);
    }
    Ok(Section {
        title: "Carts that mix a sale and ordinary stock".into(),
        method: format!(
            "{CONNECTIONS} connections. Each new buyer's cart has the hot item of a sale and {ORDINARY_LINES} of {} \
             ordinary items, whose popularity falls as 1/rank. An ordinary cart has 1 to 5 of those.",
            grouped(items.into())
        ),
        figures: vec![Figure::ratio("mixed carts ÷ `carts`", Some(mixed.over(&ordinary)))],
        rates: vec![mixed, ordinary],
        ..Section::default()
    })
}

async fn play(stage: &Stage, items: u32) -> Result<Sample> {
    let shop = Shop::earmark(stage).await?;
    shop.stock_items(items).await?;
    shop.open_sale(HOT, PLENTY).await?;
    shop.finish_backlog().await?;

    let sample = shop.measure(CONNECTIONS, |orders| mixed_carts(orders, items)).await?;
    let holds = shop.check_units_held("SKU-%", ORDINARY_LINES as i64).await?;
    let taken = i64::from(PLENTY) - shop.units_on_sale(HOT).await? as i64;
    ensure!(taken == holds, "{holds} carts took {taken} units of the sale");
    shop.close().await?;
    Ok(sample)
}

fn mixed_carts(orders: &Orders, items: u32) -> Traffic {
    let (orders, mut random) = (orders.clone(), SmallRng::seed_from_u64(1));
    Box::new(move |_| Some(Call::Hold(orders.hold(Goods::Mixed(HOT, pick_items(&mut random, items, ORDINARY_LINES))))))
}
