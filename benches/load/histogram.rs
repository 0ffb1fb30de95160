//! Latencies in microseconds, in buckets less than 1% wide.

use std::time::Duration;

const PRECISION_BITS: u32 = 7;

pub struct Histogram {
    counts: Vec<u64>,
}

impl Histogram {
    pub fn new() -> Self {
        let counts = vec![0; bucket(u32::MAX) + 1];
        Self { counts }
    }

    pub fn record(&mut self, latency: Duration) {
        let micros = u32::try_from(latency.as_micros()).unwrap_or(u32::MAX);
        self.counts[bucket(micros)] += 1;
    }

    /// The latency within which this share of the calls was answered.
    pub fn quantile_ms(&self, share: f64) -> f64 {
        let rank = (self.counts.iter().sum::<u64>() as f64 * share).ceil() as u64;
        let mut seen = 0;
        let reached = self.counts.iter().take_while(|&count| {
            seen += count;
            seen < rank
        });
        highest_micros(reached.count()) as f64 / 1000.0
    }
}

fn bucket(micros: u32) -> usize {
    let shift = micros.max(1).ilog2().saturating_sub(PRECISION_BITS);
    ((shift << PRECISION_BITS) + (micros >> shift)) as usize
}

fn highest_micros(bucket: usize) -> usize {
    let shift = (bucket >> PRECISION_BITS).saturating_sub(1);
    ((bucket - (shift << PRECISION_BITS) + 1) << shift) - 1
}
