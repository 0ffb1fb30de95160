//! What follows a drop: its orders are paid for, shipped and refunded all at once.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::CONNECTIONS;
use crate::load::Tally;
use crate::load::traffic::{Call, HOT, each};
use crate::report::{Figure, Section};
use crate::sample::{Sample, Series};
use crate::stage::{PLENTY, Shop, Stage, UNTIL_DONE};

/// The stints of one kind of call.
#[derive(Default)]
struct Stints(Option<Tally>);

impl Stints {
    fn elapsed(&self) -> Duration {
        self.0.as_ref().map_or(Duration::ZERO, |tally| tally.elapsed)
    }

    /// Checks that each granted call moved one unit into or out of `committed`.
    async fn run(&mut self, shop: &Shop<'_>, call: fn(u64) -> Call, orders: Range<u64>, limit: Duration) -> Result<()> {
        let before = shop.item_figure(HOT.sku, "committed").await?;
        let tally = shop.run(CONNECTIONS, each(orders, call), limit).await?.all_granted()?;
        let (granted, moved) = (tally.changed, shop.item_figure(HOT.sku, "committed").await?.abs_diff(before));
        // A connection's last call may have been told `busy`, and have committed all the same.
        let unsure = tally.busy.min(CONNECTIONS as u64);
        ensure!((granted..=granted + unsure).contains(&moved), "{granted} calls moved {moved} units");
        self.0 = self.0.take().into_iter().chain([tally]).reduce(Tally::joined);
        Ok(())
    }
}

pub async fn run(stage: &Stage) -> Result<Section> {
    let mut rates = ["Confirms", "Fulfilments", "Refunds"].map(Series::new);
    for _ in 0..stage.options.rounds(3) {
        for (series, stints) in rates.iter_mut().zip(play(stage).await?) {
            series.push(Sample::of(&stints.0.context("nothing was measured")?));
        }
    }
    let [confirms, fulfilments, refunds] = &rates;
    Ok(Section {
        title: "Confirms, fulfilments and refunds of a hot item".into(),
        method: format!(
            "{CONNECTIONS} connections confirm stored holds of one item, then ship half of the orders, then refund \
             the other half. This goes round until each kind of call has had a whole turn."
        ),
        figures: vec![
            Figure::ratio("fulfilments ÷ confirms", Some(fulfilments.over(confirms))),
            Figure::ratio("refunds ÷ confirms", Some(refunds.over(confirms))),
        ],
        rates: rates.into(),
        ..Section::default()
    })
}

/// Each call uses an order up, and how many a turn needs is not known beforehand. Hence the stints.
async fn play(stage: &Stage) -> Result<[Stints; 3]> {
    let (duration, half) = (stage.options.duration(5), stage.options.size(20_000, 1000));
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let [mut confirms, mut fulfilments, mut refunds] = <[Stints; 3]>::default();
    while confirms.elapsed().min(fulfilments.elapsed()).min(refunds.elapsed()) < duration {
        let Range { start, end } = shop.fill_over_http(HOT, half * 2).await?;
        confirms.run(&shop, Call::Confirm, start..end, UNTIL_DONE).await?;
        if fulfilments.elapsed() < duration {
            fulfilments.run(&shop, Call::Fulfil, start..start + half, duration).await?;
        }
        if refunds.elapsed() < duration {
            refunds.run(&shop, Call::Refund, start + half..end, duration).await?;
        }
    }
    shop.close().await?;
    Ok([confirms, fulfilments, refunds])
}
