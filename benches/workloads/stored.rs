//! The hot item again, with millions of reservations stored and a checkpoint under way.

use std::time::Duration;

use anyhow::Result;

use super::CONNECTIONS;
use crate::load::traffic::{HOT, holds};
use crate::report::{Figure, Section, grouped};
use crate::sample::{Sample, Series};
use crate::stage::{PLENTY, Shop, Stage};

pub async fn run(stage: &Stage) -> Result<Section> {
    let count = stage.options.stored.unwrap_or(stage.options.size(5_000_000, 10_000));
    let duration = stage.options.duration(10);
    let full = Shop::earmark(stage).await?;
    full.open_sale(HOT, PLENTY).await?;
    for tenth in 1..=10 {
        full.fill_over_http(HOT, count / 10).await?;
        eprintln!("  {} stored", grouped((count / 10 * tenth) as f64));
    }
    full.finish_backlog().await?;
    // Else autovacuum would catch up on the fill during the empty database's rounds, and slow them.
    full.sql()?.batch_execute("vacuum analyze").await?;

    let stored = grouped(count as f64);
    let mut with_many = Series::new(&format!("Earmark, {stored} stored"));
    let mut with_none = Series::new("Earmark, empty");
    for _ in 0..stage.options.rounds(3) {
        full.sql()?.batch_execute("checkpoint").await?;
        let empty = Shop::earmark(stage).await?;
        empty.open_sale(HOT, PLENTY).await?;
        with_none.push(measure(&empty, duration, false).await?);
        empty.close().await?;
        // Dropping that database forced a checkpoint. Let it wear off, to measure just one.
        let traffic = holds(&full.orders, HOT);
        full.run(CONNECTIONS, traffic, duration).await?;
        with_many.push(measure(&full, duration, true).await?);
    }
    full.close_without_audit().await?;

    let figure = Figure::ratio("rate ÷ the empty rate", Some(with_many.over(&with_none)));
    Ok(Section {
        title: format!("{stored} reservations stored"),
        method: format!(
            "Holds of one hot item for {duration:?}, in a sale that has {stored} holds and buyers \
             already. A checkpoint is forced a quarter of the way in. The empty database has none."
        ),
        rates: vec![with_many, with_none],
        figures: vec![figure],
        ..Section::default()
    })
}

async fn measure(shop: &Shop<'_>, duration: Duration, with_checkpoint: bool) -> Result<Sample> {
    shop.warm_up(CONNECTIONS, holds(&shop.orders, HOT)).await?;
    let checkpoint = async {
        if with_checkpoint {
            let client = shop.another_connection().await?;
            tokio::time::sleep(duration / 4).await;
            client.batch_execute("checkpoint").await?;
        }
        Ok(())
    };
    let load = shop.run(CONNECTIONS, holds(&shop.orders, HOT), duration);
    let (tally, ()) = tokio::try_join!(load, checkpoint)?;
    let tally = tally.all_granted()?;
    shop.check_stored(HOT, &tally.held).await?;
    Ok(Sample::of(&tally))
}
