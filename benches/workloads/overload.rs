//! More buyers than can be served, who keep coming whatever they are told.

use std::time::Duration;

use anyhow::Result;

use crate::load::open::{Arrivals, Offered};
use crate::load::traffic::{Call, HOT, Offer, Traffic, carts, each, holds};
use crate::load::{Crowd, Tally};
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::{Sample, Spread};
use crate::stage::{PLENTY, Shop, Stage};

/// Enough to fill every batch.
const PEAK_CONNECTIONS: usize = 2048;
/// The payers hold the very item that the crowd wants.
const PRESALE: Offer = Offer { sale: "presale", ..HOT };
const PAYERS: usize = 4;
const PAUSE: Duration = Duration::from_millis(10);

struct Surge {
    offered: Offered,
    confirms: Tally,
    /// Peak resident memory at its end, over that at its middle.
    memory_growth: Option<f64>,
    megabytes: Option<f64>,
}

pub async fn run(stage: &Stage) -> Result<Section> {
    // More than a lane holds, so that the server and not the generator has to refuse. Past half
    // of the usual range of ports, Linux takes milliseconds to find a free one.
    let max_connections = stage.options.size(13_000, 4000);
    let items = stage.options.size(50_000, 1000);
    let mut table = Table::new(&[
        "crowd",
        "peak",
        "sent a second",
        "holds a second",
        "their p99",
        "`busy` a second",
        "its p50",
        "its p99",
        "confirms' p50",
        "their p99",
        "their `busy`",
        "peak memory",
    ]);
    let mut figures = Vec::new();
    for name in ["carts", "one item"] {
        let shop = Shop::earmark(stage).await?;
        shop.open_sale(HOT, PLENTY).await?;
        shop.open_sale(PRESALE, PLENTY).await?;
        let traffic = || if name == "carts" { carts(&shop.orders, items) } else { holds(&shop.orders, HOT) };
        if name == "carts" {
            shop.stock_items(items).await?;
        }
        shop.run(PEAK_CONNECTIONS, traffic(), Duration::from_millis(stage.options.size(1000, 500))).await?;
        let peak = Sample::of(&shop.run(PEAK_CONNECTIONS, traffic(), stage.options.duration(5)).await?).per_second;

        // A quick run too has to last until shedding begins.
        let duration = stage.options.duration(14).max(Duration::from_secs(5));
        let (address, ids) = (shop.servers[0].address, stage.options.ids);
        let arrivals = Arrivals { address, ids, per_second: peak * 3.0, duration, max_connections };
        let Surge { offered, confirms, memory_growth, megabytes } = surge(&shop, arrivals, traffic()).await?;
        shop.close().await?;

        let (sent, tally, confirms) = (offered.sent, offered.tally.all_granted()?, confirms.all_granted()?);
        let (sent, served) = (sent as f64 / duration.as_secs_f64(), Sample::of(&tally).per_second);
        let busy_within =
            |share| if tally.busy > 0 { millis(tally.busy_latency.quantile_ms(share)) } else { "".into() };
        table.push([
            name.to_owned(),
            grouped(peak),
            grouped(sent),
            grouped(served),
            millis(tally.latency.quantile_ms(0.99)),
            grouped(tally.busy as f64 / duration.as_secs_f64()),
            busy_within(0.5),
            busy_within(0.99),
            millis(confirms.latency.quantile_ms(0.5)),
            millis(confirms.latency.quantile_ms(0.99)),
            grouped(confirms.busy as f64),
            megabytes.map_or(String::new(), |megabytes| format!("{megabytes:.0} MB")),
        ]);
        let one = |value: f64| Spread::of([value]);
        figures.extend([
            Figure::ratio(&format!("{name}: load sent ÷ the peak"), Some(one(sent / peak))),
            Figure::ratio(&format!("{name}: holds ÷ the peak"), Some(one(served / peak))),
            Figure::new(&format!("{name}: memory at the end ÷ halfway"), "×", memory_growth.map(one)),
        ]);
    }
    Ok(Section {
        title: "Past the capacity".into(),
        method: format!(
            "{} connections that wait for their answers find the peak rate: of carts from a large catalogue, and \
             of holds of one hot item. Then requests are due at three times that rate, whatever the answers, and \
             none is sent again. Those that the generator cannot send in time, on up to {} connections, are left \
             out. Latencies run from when a call was due. Beside them, {PAYERS} connections confirm holds of the hot item.",
            grouped(PEAK_CONNECTIONS as f64),
            grouped(max_connections as f64),
        ),
        table,
        figures,
        ..Section::default()
    })
}

async fn surge(shop: &Shop<'_>, arrivals: Arrivals, traffic: Traffic) -> Result<Surge> {
    let duration = arrivals.duration;
    let most_confirms = duration.div_duration_f64(PAUSE) as u64 * PAYERS as u64;
    let unpaid = shop.fill(PRESALE, most_confirms, || 900).await?;
    let payers = Crowd { pause: PAUSE, ..shop.crowd(PAYERS) };
    let payers = payers.start(each(unpaid, Call::Confirm)).await?;

    let server = &shop.servers[0];
    let halfway = async {
        tokio::time::sleep(duration / 2).await;
        server.peak_resident_megabytes()
    };
    let (offered, halfway) = tokio::join!(arrivals.run(traffic), halfway);
    let (mut offered, confirms) = (offered?, payers.stop().await?);
    shop.finish_backlog().await?;
    offered.tally.elapsed = offered.tally.started.elapsed();
    let megabytes = server.peak_resident_megabytes();
    let memory_growth = megabytes.zip(halfway).map(|(end, halfway)| end / halfway);
    Ok(Surge { offered, confirms, memory_growth, megabytes })
}
