//! Ten thousand open connections, all of them asking.

use anyhow::Result;

use crate::load::traffic::{HOT, holds};
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::{Sample, Spread};
use crate::stage::{PLENTY, Shop, Stage};

pub async fn run(stage: &Stage) -> Result<Section> {
    let connections = stage.options.size(10_000, 1000);
    let mut table = Table::new(&["holds a second", "p50", "p99", "`busy`"]);
    let mut peaks = Vec::new();
    for _ in 0..stage.options.rounds(1) {
        let shop = Shop::earmark(stage).await?;
        shop.open_sale(HOT, PLENTY).await?;
        let (crowd, traffic) = (shop.crowd(connections), holds(&shop.orders, HOT));
        let mut tally = crowd.run(traffic, stage.options.duration(5)).await?.all_granted()?;
        shop.finish_backlog().await?;
        tally.elapsed = tally.started.elapsed();
        peaks.extend(shop.servers[0].peak_resident_megabytes());
        shop.close().await?;

        let sample = Sample::of(&tally);
        table.push([
            grouped(sample.per_second),
            millis(sample.p50_ms),
            millis(sample.p99_ms),
            grouped(sample.busy as f64),
        ]);
    }
    let peak = (!peaks.is_empty()).then(|| Spread::of(peaks));
    let memory = Figure::new("peak resident memory", "MB", peak);
    Ok(Section {
        title: format!("{} open connections", grouped(connections as f64)),
        method: "Every connection sends holds of one hot item without a rest, and sends a request \
                 again at once when it is told `busy`. The memory is Earmark's, without Postgres."
            .into(),
        table,
        figures: vec![memory],
        ..Section::default()
    })
}
