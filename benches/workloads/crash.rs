//! Whether a hold that was answered survives `kill -9` of its store.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::CONNECTIONS;
use crate::contender::Contender::{self, Earmark};
use crate::load::traffic::{HOT, holds};
use crate::report::{Section, Table, grouped};
use crate::stage::{PLENTY, Shop, Stage, Turn};

pub async fn run(stage: &Stage) -> Result<Section> {
    let mut table = Table::new(&["", "holds answered", "lost", "survives"]);
    for contender in stage.contenders(&Contender::DESIGNS, &Contender::DESIGNS) {
        for _ in 0..stage.options.rounds(1) {
            let (answered, lost) = play(stage, contender).await.context(contender.label())?;
            table.push([
                contender.label().to_owned(),
                grouped(answered as f64),
                grouped(lost as f64),
                if lost == 0 { "yes" } else { "no" }.to_owned(),
            ]);
            ensure!(contender != Earmark || lost == 0, "Earmark lost {lost} of {answered} answered holds");
        }
    }
    Ok(Section {
        title: "`kill -9` of the store".into(),
        method: "Every process of Postgres, or Redis, is killed under full load and started \
                 again. Then each hold that was answered 201 is looked up. The operating system \
                 keeps its cache, so this is not a power cut: in one, the pipeline's Redis \
                 (`appendfsync everysec`) can lose what Postgres does not have yet."
            .into(),
        table,
        ..Section::default()
    })
}

/// How many holds were answered, and how many of those are gone.
async fn play(stage: &Stage, contender: Contender) -> Result<(usize, usize)> {
    let mut shop = Shop::open(stage, Turn::untuned(stage, contender)).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let crowd = shop.crowd(CONNECTIONS);
    let crowd = crowd.start(holds(&shop.orders, HOT)).await?;
    tokio::time::sleep(Duration::from_millis(700)).await;
    shop.crash_store().await?;
    let answered = crowd.stop().await?.winners();
    ensure!(!answered.is_empty(), "no hold was answered before the kill");
    let lost = shop.count_missing(HOT, &answered).await?;
    shop.close().await?;
    Ok((answered.len(), lost))
}
