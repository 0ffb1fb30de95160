//! A drop: few units and many buyers, so nearly every request is a refusal.

use anyhow::{Result, ensure};

use super::CONNECTIONS;
use crate::comparison::{self, ratio};
use crate::contender::Contender::{self, BareBatch, Earmark, Lua, LuaFsync};
use crate::load::traffic::{HOT, Offer, holds, rush};
use crate::report::{Figure, Section, grouped};
use crate::sample::Sample;
use crate::stage::{PLENTY, Shop, Stage, Turn};

/// Warms a server up without touching the units of the drop.
const REHEARSAL: Offer = Offer { sale: "rehearsal", sku: "SOCK-1" };

pub fn units(stage: &Stage) -> i32 {
    stage.options.size(1000, 100)
}

pub async fn run(stage: &Stage) -> Result<Section> {
    let mut able = Contender::DESIGNS.to_vec();
    able.extend((!stage.options.double_clicks).then_some(BareBatch));
    let contenders = stage.contenders(&[Earmark, Lua, LuaFsync], &able);
    let rates = comparison::tuned(stage, &contenders, async |turn| play(stage, turn).await).await?;
    let measured = ratio(&rates, Earmark, Lua);
    let figure = Figure::ratio("rate ÷ Lua with nothing on disk", measured);
    let repeats = if stage.options.double_clicks { " One request in 100 is sent twice." } else { "" };
    Ok(Section {
        title: "A drop".into(),
        method: format!(
            "{} units, and {CONNECTIONS} connections that bring new buyers for the whole turn.{repeats}",
            grouped(units(stage).into()),
        ),
        figures: vec![figure],
        rates,
        ..Section::default()
    })
}

pub async fn warm_up(shop: &Shop<'_>) -> Result<()> {
    shop.open_sale(REHEARSAL, PLENTY).await?;
    let rehearsal = holds(&shop.orders, REHEARSAL);
    shop.warm_up(CONNECTIONS, rehearsal).await
}

pub async fn play(stage: &Stage, turn: Turn) -> Result<Sample> {
    let units = units(stage);
    let shop = Shop::open(stage, turn).await?;
    shop.open_sale(HOT, units).await?;
    warm_up(&shop).await?;
    let traffic = match stage.options.double_clicks {
        true => rush(&shop.orders, HOT, u32::MAX.into(), 100),
        false => holds(&shop.orders, HOT),
    };
    let tally = shop.run(CONNECTIONS, traffic, turn.duration).await?;
    let winners = tally.winners();
    // A slow design may not sell out in a short turn.
    let is_exact = winners.len() == units as usize || (winners.len() < units as usize && tally.sold_out == 0);
    ensure!(is_exact || !turn.contender.sells_exactly(), "{} buyers won {units} units", winners.len());
    shop.check_stored(HOT, &winners).await?;
    shop.close().await?;
    Ok(Sample::of(&tally))
}
