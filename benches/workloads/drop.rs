//! A drop: few units and many buyers, so nearly every request is a refusal.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::CONNECTIONS;
use crate::comparison::{self, ratio};
use crate::contender::Contender::{self, Earmark, Lua, LuaFsync};
use crate::load::traffic::{HOT, Offer, Traffic, holds, rush};
use crate::report::{Figure, Section, grouped};
use crate::sample::Sample;
use crate::stage::{PLENTY, Shop, Stage, Turn};

/// Warms a server up without touching the units of the drop.
const REHEARSAL: Offer = Offer { sale: "rehearsal", sku: "SOCK-1" };

/// Long enough for any contender to answer every buyer.
pub const UNTIL_DONE: Duration = Duration::from_secs(3600);

pub struct Size {
    pub units: i32,
    pub buyers: u64,
}

impl Size {
    pub fn of(stage: &Stage) -> Self {
        let (units, buyers) = stage.options.size((1000, 200_000), (100, 3000));
        Self { units, buyers }
    }

    pub fn traffic(&self, shop: &Shop) -> Traffic {
        rush(&shop.orders, HOT, self.buyers, 100)
    }
}

pub async fn run(stage: &Stage) -> Result<Section> {
    let contenders = stage.contenders(&[Earmark, Lua, LuaFsync], &Contender::DESIGNS);
    let rates = comparison::tuned(stage, &contenders, async |turn| play(stage, turn).await).await?;
    let measured = ratio(&rates, Earmark, Lua);
    let figure = Figure::ratio("rate ÷ Lua with nothing on disk", measured);
    let size = Size::of(stage);
    Ok(Section {
        title: "A drop".into(),
        method: format!(
            "{} units, {} buyers, 1% of requests sent twice, {CONNECTIONS} connections. Timed from \
             the first request to the last answer.",
            grouped(size.units.into()),
            grouped(size.buyers as f64),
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

async fn play(stage: &Stage, turn: Turn) -> Result<Sample> {
    let size = Size::of(stage);
    let shop = Shop::open(stage, turn).await?;
    shop.open_sale(HOT, size.units).await?;
    warm_up(&shop).await?;
    let limit = if turn.is_sweep { turn.duration } else { UNTIL_DONE };
    let tally = shop.run(CONNECTIONS, size.traffic(&shop), limit).await?;
    if turn.contender == Earmark {
        let (winners, units) = (tally.winners().len(), size.units as usize);
        ensure!(winners == units, "{winners} buyers won {units} units");
    }
    shop.close().await?;
    Ok(Sample::of(&tally))
}
