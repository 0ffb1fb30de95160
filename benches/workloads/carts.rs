//! Ordinary checkout: many items, and carts of several lines.

use anyhow::Result;

use super::CONNECTIONS;
use crate::comparison::{self, ratio};
use crate::contender::Contender::{AdvisoryLock, ConditionalUpdate, Earmark, ForUpdate};
use crate::load::traffic::carts;
use crate::report::{Figure, Section, grouped};
use crate::sample::Sample;
use crate::stage::{Shop, Stage, Turn};

pub fn items(stage: &Stage) -> u32 {
    stage.options.size(50_000, 1000)
}

pub async fn run(stage: &Stage) -> Result<Section> {
    let items = items(stage);
    let able = [Earmark, ConditionalUpdate, ForUpdate, AdvisoryLock];
    let contenders = stage.contenders(&able[..2], &able);
    let play = async |turn| play(stage, turn, items).await;
    let rates = comparison::tuned(stage, &contenders, play).await?;
    let measured = ratio(&rates, Earmark, ConditionalUpdate);
    let figure = Figure::ratio("rate ÷ one transaction per cart", measured);
    Ok(Section {
        title: "Carts from a large catalogue".into(),
        method: format!(
            "{} items, carts of 1 to 5 lines, popularity falling as 1/rank, {CONNECTIONS} \
             connections. The rival takes a cart in one call and one transaction.",
            grouped(items.into())
        ),
        figures: vec![figure],
        rates,
        ..Section::default()
    })
}

pub async fn play(stage: &Stage, turn: Turn, items: u32) -> Result<Sample> {
    let shop = Shop::open(stage, turn).await?;
    shop.stock_items(items).await?;
    shop.finish_backlog().await?;
    let sample = shop.measure(CONNECTIONS, |orders| carts(orders, items));
    let sample = sample.await?;
    shop.close().await?;
    Ok(sample)
}
