//! One hot item, and everyone wins: every request is a write.

use anyhow::Result;

use super::CONNECTIONS;
use crate::comparison::{self, ratio};
use crate::contender::Contender::{self, BareBatch, Ceiling, ConditionalUpdate, Earmark, LuaFsync, Pipeline};
use crate::load::traffic::{HOT, holds};
use crate::report::{Figure, Section};
use crate::sample::Sample;
use crate::stage::{PLENTY, Shop, Stage, Turn};

pub async fn run(stage: &Stage) -> Result<Section> {
    let all = [&Contender::DESIGNS[..], &[BareBatch, Ceiling]].concat();
    let contenders = stage.contenders(&all, &all);
    let play = async |turn| play(stage, turn, CONNECTIONS).await;
    let rates = comparison::tuned(stage, &contenders, play).await?;
    let over = |figure, rival| Figure::ratio(figure, ratio(&rates, Earmark, rival));
    Ok(Section {
        title: "One hot item, everyone wins".into(),
        method: format!(
            "{CONNECTIONS} connections. Each request is a new buyer's hold of one unit, in a sale \
             with a limit of one per buyer."
        ),
        figures: vec![
            over("rate ÷ the bare batch", BareBatch),
            over("rate ÷ Lua with fsync", LuaFsync),
            over("rate ÷ conditional update", ConditionalUpdate),
            over("rate ÷ the whole pipeline", Pipeline),
        ],
        rates,
        ..Section::default()
    })
}

pub async fn play(stage: &Stage, turn: Turn, connections: usize) -> Result<Sample> {
    let shop = Shop::open(stage, turn).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let sample = shop.measure(connections, |orders| holds(orders, HOT));
    let sample = sample.await?;
    shop.close().await?;
    Ok(sample)
}
