//! Hold, then confirm, on one hot item.

use anyhow::Result;

use super::CONNECTIONS;
use crate::comparison::{self, ratio};
use crate::contender::Contender::{self, ConditionalUpdate, Earmark};
use crate::contender::Store;
use crate::load::traffic::{Call, Goods, HOT, Orders, Traffic};
use crate::report::{Figure, Section};
use crate::sample::Sample;
use crate::stage::{PLENTY, Shop, Stage, Turn};

pub async fn run(stage: &Stage) -> Result<Section> {
    let mut able = Contender::DESIGNS.to_vec();
    able.retain(|design| matches!(design.store(), Store::Earmark | Store::Postgres));
    let contenders = stage.contenders(&[Earmark, ConditionalUpdate], &able);
    let rates = comparison::tuned(stage, &contenders, async |turn| play(stage, turn).await).await?;
    let measured = ratio(&rates, Earmark, ConditionalUpdate);
    let figure = Figure::ratio("rate ÷ conditional update", measured);
    Ok(Section {
        title: "Hold, then confirm".into(),
        method: format!(
            "Each of {CONNECTIONS} connections holds one unit of one hot item, then confirms it \
             with a payment. Both calls count. The rival's confirm updates only the order's row."
        ),
        figures: vec![figure],
        rates,
        ..Section::default()
    })
}

async fn play(stage: &Stage, turn: Turn) -> Result<Sample> {
    let shop = Shop::open(stage, turn).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let sample = shop.measure(CONNECTIONS, purchases).await?;
    shop.close().await?;
    Ok(sample)
}

fn purchases(orders: &Orders) -> Traffic {
    let orders = orders.clone();
    Box::new(move |granted| match granted {
        Some(Call::Hold(hold)) => Some(Call::Confirm(hold.order)),
        _ => Some(Call::Hold(orders.hold(Goods::Offer(HOT)))),
    })
}
