//! A sale that queues everyone, beside one that holds at once.

use anyhow::Result;
use serde_json::json;

use super::{CONNECTIONS, hot};
use crate::contender::Contender::Earmark;
use crate::load::traffic::{HOT, holds};
use crate::report::{Figure, Section};
use crate::sample::Series;
use crate::stage::{Shop, Stage, Turn};

const UNITS: i32 = 1000;

pub async fn run(stage: &Stage) -> Result<Section> {
    let (mut queued, mut held) = (Series::new("Entries of a queue"), Series::new("Holds"));
    for _ in 0..stage.options.rounds(3) {
        let shop = Shop::earmark(stage).await?;
        shop.open_sale(HOT, UNITS).await?;
        shop.change_sale(HOT, json!({"mode": "queue"})).await?;
        queued.push(shop.measure(CONNECTIONS, |orders| holds(orders, HOT)).await?);
        shop.close().await?;
        held.push(hot::play(stage, Turn::untuned(stage, Earmark), CONNECTIONS).await?);
    }
    Ok(Section {
        title: "Entering a queue".into(),
        method: format!(
            "{CONNECTIONS} connections. Each request is a new buyer's entry for one of {UNITS} units, or for \
             comparison a hold of a hot item that never runs out."
        ),
        figures: vec![Figure::ratio("entries ÷ holds", Some(queued.over(&held)))],
        rates: vec![queued, held],
        ..Section::default()
    })
}
