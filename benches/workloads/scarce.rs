//! Whether each design sells exactly what it has.

use anyhow::{Context, Result, ensure};

use super::CONNECTIONS;
use super::drop::warm_up;
use crate::contender::Contender;
use crate::load::traffic::{HOT, rush};
use crate::report::{Section, Table, grouped};
use crate::stage::{Shop, Stage, Turn, UNTIL_DONE};

pub async fn run(stage: &Stage) -> Result<Section> {
    let (units, buyers) = stage.options.size((500, 3000), (100, 1000));
    let mut table = Table::new(&["", "told they won", "orders stored", "oversold", "undersold"]);
    for contender in stage.contenders(&Contender::DESIGNS, &Contender::DESIGNS) {
        for _ in 0..stage.options.rounds(1) {
            let counts = play(stage, contender, units, buyers).await;
            let (told, stored) = counts.context(contender.label())?;
            let oversold = (told.max(stored) - i64::from(units)).max(0);
            let undersold = (i64::from(units) - told.min(stored)).max(0);
            let figures = [told, stored, oversold, undersold].map(|count| grouped(count as f64));
            table.push([contender.label().to_owned()].into_iter().chain(figures));
            let (label, is_exact) = (contender.label(), oversold + undersold == 0);
            ensure!(
                is_exact || !contender.sells_exactly(),
                "{label}: {told} won {units} units, and {stored} are stored"
            );
        }
    }
    Ok(Section {
        title: "Oversold and undersold".into(),
        method: format!(
            "{units} units, {} buyers, one request in ten sent twice, {CONNECTIONS} connections. \
             Winners are counted from the answers and from the store, and the worse count stands.",
            grouped(buyers as f64)
        ),
        table,
        ..Section::default()
    })
}

/// The number of winners by the answers, and by the store.
async fn play(stage: &Stage, contender: Contender, units: i32, buyers: u64) -> Result<(i64, i64)> {
    let mut turn = Turn::untuned(stage, contender);
    turn.warm_up /= 3;
    let shop = Shop::open(stage, turn).await?;
    shop.open_sale(HOT, units).await?;
    warm_up(&shop).await?;
    let traffic = rush(&shop.orders, HOT, buyers, 10);
    let tally = shop.run(CONNECTIONS, traffic, UNTIL_DONE).await?;
    let stored = shop.orders_stored(HOT).await?;
    shop.close().await?;
    Ok((tally.winners().len() as i64, stored))
}
