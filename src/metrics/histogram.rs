//! Histograms of atomic counters. Those of `prometheus_client` take a lock for each value.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::Value;

const MICROS: [u64; 13] =
    [1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000, 5_000_000, 10_000_000];
const SIZES: [u64; 11] = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024];

#[derive(Default)]
struct Histogram {
    sum: AtomicU64,
    /// One for each bound, and one for what is beyond them.
    counts: [AtomicU64; MICROS.len() + 1],
}

impl Histogram {
    fn record(&self, bounds: &[u64], value: u64) {
        self.counts[bounds.partition_point(|&bound| bound < value)].fetch_add(1, Ordering::Relaxed);
        self.sum.fetch_add(value, Ordering::Relaxed);
    }

    fn value(&self, bounds: &[u64], per_unit: f64) -> Value {
        let bounds = bounds.iter().map(|&bound| bound as f64 / per_unit).chain([f64::INFINITY]);
        Value::Histogram {
            sum: self.sum.load(Ordering::Relaxed) as f64 / per_unit,
            buckets: bounds.zip(self.counts.iter().map(|count| count.load(Ordering::Relaxed))).collect(),
        }
    }
}

#[derive(Default)]
pub struct Durations(Histogram);

impl Durations {
    pub fn record(&self, duration: Duration) {
        self.0.record(&MICROS, duration.as_micros() as u64);
    }

    pub(super) fn value(&self) -> Value {
        self.0.value(&MICROS, 1e6)
    }
}

#[derive(Default)]
pub struct Sizes(Histogram);

impl Sizes {
    pub fn record(&self, size: usize) {
        self.0.record(&SIZES, size as u64);
    }

    pub(super) fn value(&self) -> Value {
        self.0.value(&SIZES, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_on_a_bound_counts_within_it() {
        let sizes = Sizes::default();
        [1, 2, 3, 1024, 1025].into_iter().for_each(|size| sizes.record(size));
        let Value::Histogram { sum, mut buckets } = sizes.value() else { panic!("not a histogram") };
        buckets.retain(|(_, count)| *count > 0);
        assert_eq!((sum, buckets), (2055.0, [1.0, 2.0, 4.0, 1024.0, f64::INFINITY].map(|bound| (bound, 1)).into()));
    }
}
