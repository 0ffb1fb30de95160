//! The crowd of `hot`, spread over many sales.

use anyhow::{Result, ensure};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{CONNECTIONS, hot};
use crate::contender::Contender::Earmark;
use crate::load::traffic::{Call, Goods, Offer, Orders, Traffic};
use crate::report::{Figure, Section};
use crate::sample::{Sample, Series};
use crate::stage::{PLENTY, Shop, Stage, Turn};

pub async fn run(stage: &Stage) -> Result<Section> {
    let count = stage.options.size(200, 20);
    let offer = |number| Offer { sale: format!("sale-{number}").leak(), sku: format!("SHOE-{number}").leak() };
    let offers: Vec<_> = (0..count).map(offer).collect();
    let (mut many, mut one) = (Series::new(&format!("Earmark, {count} sales")), Series::new("Earmark, one sale"));
    for _ in 0..stage.options.rounds(3) {
        one.push(hot::play(stage, Turn::untuned(stage, Earmark), CONNECTIONS).await?);
        many.push(play(stage, &offers).await?);
    }
    Ok(Section {
        title: "Many sales at once".into(),
        method: format!(
            "{CONNECTIONS} connections. Each request is a new buyer's hold in one of {count} sales, picked at random. \
             Each sale has an item of its own."
        ),
        figures: vec![Figure::ratio(&format!("{count} sales ÷ one"), Some(many.over(&one)))],
        rates: vec![many, one],
        ..Section::default()
    })
}

async fn play(stage: &Stage, offers: &[Offer]) -> Result<Sample> {
    let shop = Shop::earmark(stage).await?;
    for &offer in offers {
        shop.open_sale(offer, PLENTY).await?;
    }
    let sample = shop.measure(CONNECTIONS, |orders| scattered(orders, offers)).await?;
    let sales = "select count(distinct sale) from earmark.sale_items where held > 0";
    let sales: i64 = shop.sql()?.query_one(sales, &[]).await?.get(0);
    ensure!(sales == offers.len() as i64, "only {sales} sales have holds");
    shop.close().await?;
    Ok(sample)
}

fn scattered(orders: &Orders, offers: &[Offer]) -> Traffic {
    let (orders, offers, mut random) = (orders.clone(), offers.to_vec(), SmallRng::seed_from_u64(1));
    Box::new(move |_| Some(Call::Hold(orders.hold(Goods::Offer(offers[random.random_range(0..offers.len())])))))
}
