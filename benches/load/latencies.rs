//! How long calls took, to three significant digits.

use std::time::Duration;

use hdrhistogram::Histogram;

pub struct Latencies {
    micros: Histogram<u64>,
}

impl Latencies {
    pub(super) fn new() -> Self {
        Self { micros: Histogram::new_with_max(u32::MAX.into(), 3).expect("the bounds are valid") }
    }

    pub(super) fn record(&mut self, latency: Duration) {
        self.micros.saturating_record(latency.as_micros() as u64);
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.micros.add(&other.micros).expect("both have the same bounds");
    }

    /// The latency within which this share of the calls was answered.
    pub fn quantile_ms(&self, share: f64) -> f64 {
        self.micros.value_at_quantile(share) as f64 / 1000.0
    }
}
