//! Ten thousand open connections, all of them asking.

use anyhow::Result;

use crate::load::traffic::{HOT, holds};
use crate::report::{Goal, Section, Table, grouped, millis};
use crate::sample::{Sample, Spread};
use crate::stage::{PLENTY, Shop, Stage};

pub async fn run(stage: &Stage) -> Result<Section> {
    let connections = stage.options.size(10_000, 1000);
    let mut table = Table::new(&["holds a second", "p50", "p99", "`busy`", "first error"]);
    let (mut errors, mut peaks) = (0, Vec::new());
    for _ in 0..stage.options.rounds(1) {
        let shop = Shop::earmark(stage).await?;
        shop.open_sale(HOT, PLENTY).await?;
        let (crowd, traffic) = (shop.crowd(connections), holds(&shop.orders, HOT));
        let mut tally = crowd.run(traffic, stage.options.duration(5)).await?;
        shop.finish_backlog().await?;
        tally.elapsed = tally.started.elapsed();
        peaks.extend(shop.servers[0].peak_resident_megabytes());
        shop.close().await?;

        errors += tally.errors + tally.sold_out;
        let sample = Sample::of(&tally);
        table.push([
            grouped(sample.per_second),
            millis(sample.p50_ms),
            millis(sample.p99_ms),
            grouped(sample.busy as f64),
            tally.first_error.unwrap_or_default(),
        ]);
    }
    let peak = (!peaks.is_empty()).then(|| Spread::of(peaks));
    let memory = Goal::at_most("peak resident memory", "MB", peak);
    Ok(Section {
        title: format!("{} open connections", grouped(connections as f64)),
        method: "Every connection sends holds of one hot item without a rest, and sends a request \
                 again at once when it is told `busy`. The memory is Earmark's, without Postgres."
            .into(),
        table,
        goals: vec![Goal::none_of("errors other than `busy`", Some(errors)), memory.floor(300.0).aim(150.0)],
        ..Section::default()
    })
}
