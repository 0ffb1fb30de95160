//! What a turn measured, and the rounds of it.

use serde::{Deserialize, Serialize};

use crate::load::Tally;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    pub per_second: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub busy: u64,
    /// CPU for each request that was decided.
    pub server_micros: Option<f64>,
    pub store_micros: Option<f64>,
}

impl Sample {
    pub fn of(tally: &Tally) -> Self {
        let micros_each = |seconds: f64| seconds * 1e6 / tally.decided() as f64;
        Self {
            per_second: tally.decided() as f64 / tally.elapsed.as_secs_f64(),
            p50_ms: tally.latency.quantile_ms(0.50),
            p99_ms: tally.latency.quantile_ms(0.99),
            busy: tally.busy,
            server_micros: tally.cpu.map(|cpu| micros_each(cpu.server)),
            store_micros: tally.cpu.map(|cpu| micros_each(cpu.store)),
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

#[derive(Clone, Copy)]
pub struct Spread {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

impl Spread {
    /// `None` where there is no value, or one is missing.
    pub fn of_all(values: impl IntoIterator<Item = Option<f64>>) -> Option<Self> {
        let values: Vec<f64> = values.into_iter().collect::<Option<_>>()?;
        (!values.is_empty()).then(|| Self::of(values))
    }

    /// Of one value or more.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let count = values.len();
        Self { median: values[(count - 1) / 2].midpoint(values[count / 2]), low: values[0], high: values[count - 1] }
    }
}
