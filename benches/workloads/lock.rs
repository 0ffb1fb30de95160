//! The part of a hold that has to take turns, which bounds one item's rate on any number of cores.

use anyhow::{Result, ensure};

use super::{CONNECTIONS, hot};
use crate::contender::Contender::{Earmark, LuaFsync};
use crate::load::traffic::{HOT, holds};
use crate::report::{Figure, Section, Table, grouped};
use crate::sample::{Sample, Spread};
use crate::stage::{PLENTY, Shop, Stage, Turn};

struct Sampled {
    holds_per_second: f64,
    samples: i64,
    locked_share: f64,
}

impl Sampled {
    fn micros_each(&self) -> f64 {
        self.locked_share * 1e6 / self.holds_per_second
    }
}

pub async fn run(stage: &Stage) -> Result<Section> {
    let mut table =
        Table::new(&["holds a second", "samples", "found locked", "under the lock, a hold", "Redis's CPU, a hold"]);
    let mut rounds = Vec::new();
    for _ in 0..stage.options.rounds(3) {
        let ours = play(stage).await?;
        let mut redis = None;
        for rival in stage.contenders(&[LuaFsync], &[LuaFsync]) {
            redis = hot::play(stage, Turn::untuned(stage, rival), CONNECTIONS).await?.store_micros;
        }
        table.push([
            grouped(ours.holds_per_second),
            grouped(ours.samples as f64),
            format!("{:.0}%", ours.locked_share * 100.0),
            format!("{:.1} µs", ours.micros_each()),
            redis.map_or(String::new(), |micros| format!("{micros:.1} µs")),
        ]);
        rounds.push((ours.micros_each(), redis));
    }
    let spread = |figure: fn(&(f64, Option<f64>)) -> Option<f64>| Spread::of_all(rounds.iter().map(figure));
    Ok(Section {
        title: "Time under the item's lock".into(),
        method: "The load of `hot`, while one more backend looks about once a millisecond whether the item's row is \
                 locked. The share of samples that find it so, over the holds a second, is the time for a hold. It \
                 includes the commit, and any wait for a core. Redis runs the Lua script with `appendfsync always`."
            .into(),
        table,
        figures: vec![
            Figure::new("under the lock, a hold", "µs", spread(|&(ours, _)| Some(ours))),
            Figure::new("CPU of Redis with fsync, a hold", "µs", spread(|&(_, redis)| redis)),
            Figure::ratio("under the lock ÷ Redis's CPU", spread(|&(ours, redis)| Some(ours / redis?))),
        ],
        ..Section::default()
    })
}

async fn play(stage: &Stage) -> Result<Sampled> {
    let duration = Turn::untuned(stage, Earmark).duration;
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let sampler = shop.another_connection().await?;
    sampler.batch_execute(include_str!("lock.sql")).await?;
    shop.warm_up(CONNECTIONS, holds(&shop.orders, HOT)).await?;

    let crowd = shop.crowd(CONNECTIONS).start(holds(&shop.orders, HOT)).await?;
    let counts =
        sampler.query_one("call pg_temp.sample_lock($1, $2, 0, 0)", &[&HOT.sku, &duration.as_secs_f64()]).await?;
    let tally = crowd.stop().await?.all_granted()?;
    let (samples, locked): (i64, i64) = (counts.get(0), counts.get(1));
    ensure!(locked > 0, "none of {samples} samples found the item's row locked");
    shop.check_stored(HOT, &tally.held).await?;
    shop.close().await?;
    Ok(Sampled {
        holds_per_second: Sample::of(&tally).per_second,
        samples,
        locked_share: locked as f64 / samples as f64,
    })
}
