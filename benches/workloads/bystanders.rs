//! What `metadata`, `bulky` and `repeats` share: a crowd with costly requests, and a few ordinary
//! callers whose latency shows what that does to others.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::load::traffic::{HOT, Traffic};
use crate::load::{Crowd, Tally};
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::{Sample, Spread};
use crate::stage::{Shop, Stage};

const BYSTANDERS: usize = 4;
const PAUSE: Duration = Duration::from_millis(10);
/// As Earmark's `busy` asks.
const RETRY_AFTER: Duration = Duration::from_secs(1);
const MEMORY_EVERY: Duration = Duration::from_millis(25);

pub struct Scene {
    pub crowd: Tally,
    pub bystanders: Tally,
    /// The peaks of Postgres's largest process, and of all together.
    megabytes: Option<(f64, f64)>,
}

/// The most calls that the bystanders can make in a turn, even if it overruns.
pub fn most_calls(stage: &Stage) -> u64 {
    (stage.options.duration(5) * 2).div_duration_f64(PAUSE) as u64 * BYSTANDERS as u64
}

pub async fn watch(
    stage: &Stage,
    shop: &Shop<'_>,
    clients: usize,
    costly: Traffic,
    ordinary: Traffic,
) -> Result<Scene> {
    let crowd = Crowd { back_off: RETRY_AFTER, ..shop.crowd(clients) }.start(costly).await?;
    let bystanders = Crowd { pause: PAUSE, ..shop.crowd(BYSTANDERS) }.start(ordinary).await?;
    let (started, mut largest, mut in_all) = (Instant::now(), 0.0, 0.0);
    while started.elapsed() < stage.options.duration(5) {
        tokio::time::sleep(MEMORY_EVERY).await;
        let processes = stage.postgres_memory();
        in_all = f64::max(in_all, processes.iter().sum());
        largest = processes.into_iter().fold(largest, f64::max);
    }
    let (crowd, bystanders) = tokio::try_join!(crowd.stop(), bystanders.stop())?;
    let (crowd, bystanders) = (crowd.granted_or_busy()?, bystanders.granted_or_busy()?);
    shop.check_stored(HOT, &[crowd.winners(), bystanders.winners()].concat()).await?;
    Ok(Scene { crowd, bystanders, megabytes: (largest > 0.0).then_some((largest, in_all)) })
}

/// Plays with no crowd, with so many clients, and with ten times as many. `calls` are the bystanders'.
pub async fn compare(
    stage: &Stage,
    clients: usize,
    calls: &str,
    method: &str,
    play: impl AsyncFn(usize) -> Result<Scene>,
) -> Result<Section> {
    let p50 = format!("{calls}, p50");
    let columns =
        ["clients", "granted a second", "`busy`", &p50, "p99", "their `busy`", "largest backend", "all backends"];
    let (mut table, mut figures) = (Table::new(&columns), Vec::new());
    for clients in [0, clients, clients * 10] {
        let mut scenes = Vec::new();
        for _ in 0..stage.options.rounds(1) {
            let scene = play(clients).await?;
            table.push(row(clients, &scene));
            scenes.push(scene);
        }
        let beside = format!("beside {} clients", grouped(clients as f64));
        let p99 = Spread::of_all(scenes.iter().map(|scene| scene.latency_ms(0.99)));
        let largest = Spread::of_all(scenes.iter().map(|scene| Some(scene.megabytes?.0)));
        figures.push(Figure::new(&format!("p99 of {calls}, {beside}"), "ms", p99));
        figures.push(Figure::new(&format!("the largest backend, {beside}"), "MB", largest.filter(|_| clients > 0)));
    }
    let method = format!(
        "{method} A client that is told `busy` waits {RETRY_AFTER:?}. The {calls} come from {BYSTANDERS} connections, \
         each resting {PAUSE:?} between calls. Memory is the peak, without shared buffers."
    );
    Ok(Section { method, table, figures, ..Section::default() })
}

impl Scene {
    /// `None` where the bystanders heard nothing but `busy`.
    fn latency_ms(&self, share: f64) -> Option<f64> {
        (self.bystanders.decided() > 0).then(|| self.bystanders.latency.quantile_ms(share))
    }
}

fn row(clients: usize, scene: &Scene) -> [String; 8] {
    let latency = |share| scene.latency_ms(share).map_or("never served".to_owned(), millis);
    let memory = |megabytes: Option<f64>| megabytes.map_or(String::new(), |mb| format!("{} MB", grouped(mb)));
    let (largest, in_all) = scene.megabytes.unzip();
    [
        grouped(clients as f64),
        if clients == 0 { String::new() } else { grouped(Sample::of(&scene.crowd).per_second) },
        grouped(scene.crowd.busy as f64),
        latency(0.5),
        latency(0.99),
        grouped(scene.bystanders.busy as f64),
        memory(largest),
        memory(in_all),
    ]
}
