//! What a drop does to those who are paying, and to ordinary checkout.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use super::CONNECTIONS;
use super::drop::{units, warm_up};
use crate::load::Crowd;
use crate::load::traffic::{Call, HOT, Offer, carts, each, rush};
use crate::report::{Figure, Section, Table, millis};
use crate::sample::Spread;
use crate::stage::{PLENTY, Shop, Stage, UNTIL_DONE};

/// The payers hold the very item that the drop rushes.
const PRESALE: Offer = Offer { sale: "presale", ..HOT };
const ITEMS: u32 = 1000;
const SIDE_CONNECTIONS: usize = 4;
const PAUSE: Duration = Duration::from_millis(10);

pub async fn run(stage: &Stage) -> Result<Section> {
    let mut rounds = Vec::new();
    for _ in 0..stage.options.rounds(3) {
        rounds.push(play(stage).await?);
    }
    let mut table = Table::new(&["", "idle p99", "p99 during the drop"]);
    let mut figures = Vec::new();
    for (side, name) in ["confirms", "ordinary checkout"].into_iter().enumerate() {
        let idle = Spread::of(rounds.iter().map(|(idle, _)| idle[side])).median;
        let rushed = Spread::of(rounds.iter().map(|(_, rushed)| rushed[side]));
        table.push([name.to_owned(), millis(idle), millis(rushed.median)]);
        let figure = Figure::new(&format!("p99 of {name}"), "ms", Some(rushed));
        figures.push(figure);
    }
    Ok(Section {
        title: "Confirms and ordinary checkout during a drop".into(),
        method: format!(
            "{SIDE_CONNECTIONS} connections confirm holds of the drop's own item, and \
             {SIDE_CONNECTIONS} reserve carts of other items, each resting {PAUSE:?} between \
             calls: first alone, then beside the drop."
        ),
        table,
        figures,
        ..Section::default()
    })
}

/// The p99 of confirms and of checkout: idle, and during the drop.
async fn play(stage: &Stage) -> Result<([f64; 2], [f64; 2])> {
    let buyers = stage.options.size(200_000, 3000);
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, units(stage)).await?;
    shop.open_sale(PRESALE, PLENTY).await?;
    shop.stock_items(ITEMS).await?;
    let unpaid = async |count| shop.fill(PRESALE, count, || 900).await;
    let idle_for = stage.options.duration(5);
    let most_confirms = (idle_for.div_duration_f64(PAUSE) as u64 + 1) * SIDE_CONNECTIONS as u64;
    let (first, second) = (unpaid(most_confirms).await?, unpaid(most_confirms).await?);
    // Enough to keep confirming through a drop of 10,000 requests a second.
    let third = unpaid(buyers / 25 + most_confirms).await?;
    warm_up(&shop).await?;

    let rest = async |duration| {
        tokio::time::sleep(duration).await;
        Ok(())
    };
    beside(&shop, first, rest(idle_for / 4)).await?;
    let idle = beside(&shop, second, rest(idle_for)).await?;
    let rush = shop.run(CONNECTIONS, rush(&shop.orders, HOT, buyers, 100), UNTIL_DONE);
    let rushed = beside(&shop, third, async { rush.await.map(drop) }).await?;
    shop.close().await?;
    Ok((idle, rushed))
}

async fn beside(shop: &Shop<'_>, unpaid: Range<u64>, main_event: impl Future<Output = Result<()>>) -> Result<[f64; 2]> {
    let few = Crowd { pause: PAUSE, ..shop.crowd(SIDE_CONNECTIONS) };
    let payers = few.clone().start(each(unpaid, Call::Confirm)).await?;
    let shoppers = few.start(carts(&shop.orders, ITEMS)).await?;
    main_event.await?;
    let (payers, shoppers) = tokio::try_join!(payers.stop(), shoppers.stop())?;
    let tallies = [payers.all_granted()?, shoppers.all_granted()?];
    Ok(tallies.map(|tally| tally.latency.quantile_ms(0.99)))
}
