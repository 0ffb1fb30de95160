//! The hot item again, with millions of reservations stored and a checkpoint under way.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::CONNECTIONS;
use crate::load::traffic::{BuyerId, HOT, OrderId, holds};
use crate::report::{Figure, Section, grouped};
use crate::sample::{Sample, Series};
use crate::stage::{PLENTY, Shop, Stage};

/// Longer than the fill and the rounds together.
const HOLD_SECONDS: i32 = 7200;

pub async fn run(stage: &Stage) -> Result<Section> {
    let count: u64 = stage.options.size(5_000_000, 10_000);
    let duration = stage.options.duration(10);
    let full = Shop::earmark(stage).await?;
    full.open_sale(HOT, PLENTY).await?;
    for tenth in 1..=10 {
        fill(&full, count / 10).await?;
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

/// Through the API's own batch, which at this size saves minutes over `reserve_many` and its JSON.
async fn fill(shop: &Shop<'_>, count: u64) -> Result<()> {
    let reserve = "select 'ok' = all ((earmark_core.reserve_batch(
                       'default', 'fill', $1, array[$2::text], $3, $4, n.each, array_fill($5::int, array[1000]), null, null, null,
                       n.each, n.ones, null, n.ones, null, null, '{}')).outcomes)
                   from (select array_agg(n) as each, array_agg(1) as ones from generate_series(1, 1000) n) n";
    for _ in 0..count / 1000 {
        let (buyers, ids): (Vec<_>, Vec<_>) =
            shop.orders.take(1000).map(|order| (BuyerId(order).to_string(), OrderId(order).to_string())).unzip();
        let row = shop.sql()?.query_one(reserve, &[&HOT.sale, &HOT.sku, &buyers, &ids, &HOLD_SECONDS]).await?;
        ensure!(row.get::<_, bool>(0), "the fill was refused");
    }
    Ok(())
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
    Ok(Sample::of(&tally.all_granted()?))
}
