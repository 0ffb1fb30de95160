//! Runs one workload against several contenders, in interleaved rounds, and compares their rates.

use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::contender::Contender;
use crate::load::Tally;
use crate::stage::Stage;

/// One contender's turn.
#[derive(Clone, Copy)]
pub struct Turn {
    pub contender: Contender,
    pub pool: usize,
    pub warm_up: Duration,
    pub duration: Duration,
    /// A short turn that only serves to choose the pool.
    pub is_sweep: bool,
}

impl Turn {
    pub fn untuned(stage: &Stage, contender: Contender) -> Self {
        let options = &stage.options;
        Self {
            contender,
            pool: options.pool.map_or(contender.untuned_pool(), usize::from),
            warm_up: Duration::from_millis(options.size(500, 100)),
            duration: options.duration(2),
            is_sweep: false,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    pub per_second: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub busy: u64,
}

impl Sample {
    pub fn of(tally: &Tally) -> Self {
        Self {
            per_second: tally.decided() as f64 / tally.elapsed.as_secs_f64(),
            p50_ms: tally.latency.quantile_ms(0.50),
            p99_ms: tally.latency.quantile_ms(0.99),
            busy: tally.busy,
        }
    }
}

/// One contender's rounds.
#[derive(Serialize, Deserialize)]
pub struct Series {
    pub label: String,
    pub pool: Option<usize>,
    /// The rate with each pool size that was tried.
    pub sweep: Vec<(usize, f64)>,
    pub rounds: Vec<Sample>,
}

impl Series {
    pub fn new(label: &str) -> Self {
        Self { label: label.to_owned(), pool: None, sweep: Vec::new(), rounds: Vec::new() }
    }

    pub fn push(&mut self, sample: Sample) {
        eprintln!("  {}: {:.0} a second", self.label, sample.per_second);
        self.rounds.push(sample);
    }

    pub fn spread(&self, figure: fn(&Sample) -> f64) -> Spread {
        Spread::of(self.rounds.iter().map(figure))
    }

    /// Divides round by round, so that a slow spell of the machine falls on both sides.
    pub fn over(&self, other: &Self) -> Spread {
        let pairs = self.rounds.iter().zip(&other.rounds);
        Spread::of(pairs.map(|(ours, theirs)| ours.per_second / theirs.per_second))
    }
}

/// `None` where either of them was left out.
pub fn ratio(all: &[Series], ours: Contender, theirs: Contender) -> Option<Spread> {
    let find = |contender: Contender| all.iter().find(|series| series.label == contender.label());
    Some(find(ours)?.over(find(theirs)?))
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

impl Spread {
    /// Of one value or more.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let count = values.len();
        Self { median: values[(count - 1) / 2].midpoint(values[count / 2]), low: values[0], high: values[count - 1] }
    }
}

/// Finds each rival's best pool for this workload, then runs the rounds.
pub async fn tuned(
    stage: &Stage,
    contenders: &[Contender],
    play: impl AsyncFn(Turn) -> Result<Sample>,
) -> Result<Vec<Series>> {
    let mut entrants = Vec::new();
    for &contender in contenders {
        let (mut turn, mut series) = entrant(stage, contender);
        if stage.options.pool.is_none() {
            series.sweep = sweep(stage, turn, &play).await?;
        }
        if let Some(&(best, _)) = series.sweep.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
            turn.pool = best;
        }
        series.pool = (!contender.pool_sizes().is_empty()).then_some(turn.pool);
        entrants.push((turn, series));
    }
    rounds(stage, entrants, play).await
}

/// For a workload in which the pool makes no difference.
pub async fn untuned(
    stage: &Stage,
    contenders: &[Contender],
    play: impl AsyncFn(Turn) -> Result<Sample>,
) -> Result<Vec<Series>> {
    let entrants = contenders.iter().map(|&one| entrant(stage, one));
    rounds(stage, entrants.collect(), play).await
}

fn entrant(stage: &Stage, contender: Contender) -> (Turn, Series) {
    let series = Series::new(contender.label());
    (Turn::untuned(stage, contender), series)
}

async fn sweep(stage: &Stage, turn: Turn, play: &impl AsyncFn(Turn) -> Result<Sample>) -> Result<Vec<(usize, f64)>> {
    let label = turn.contender.label();
    let sizes = turn.contender.pool_sizes().iter();
    let mut rates = Vec::new();
    for &pool in sizes.take(stage.options.size(usize::MAX, 2)) {
        let short = Turn { pool, warm_up: turn.warm_up / 3, duration: turn.duration / 4, is_sweep: true, ..turn };
        let rate = play(short).await.context(label)?.per_second;
        eprintln!("  {label}, trying a pool of {pool}: {rate:.0} a second");
        rates.push((pool, rate));
    }
    Ok(rates)
}

async fn rounds(
    stage: &Stage,
    mut entrants: Vec<(Turn, Series)>,
    play: impl AsyncFn(Turn) -> Result<Sample>,
) -> Result<Vec<Series>> {
    let count = entrants.len();
    for round in 0..stage.options.rounds(3) {
        // Each round starts one contender later, so that none is always first.
        for place in 0..count {
            let (turn, series) = &mut entrants[(round + place) % count];
            series.push(play(*turn).await.context(turn.contender.label())?);
        }
    }
    Ok(entrants.into_iter().map(|(_, series)| series).collect())
}
