//! The series of one scrape, and their OpenMetrics text.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

#[derive(Debug)]
pub enum Value {
    Counter(u64),
    Gauge(f64),
    /// Each bucket is an upper bound, and the count between it and the bound before.
    Histogram {
        sum: f64,
        buckets: Vec<(f64, u64)>,
    },
}

#[derive(Debug)]
struct Series {
    name: &'static str,
    help: &'static str,
    labels: Vec<(&'static str, String)>,
    value: Value,
}

#[derive(Debug, Default)]
pub struct Sheet(Vec<Series>);

impl Sheet {
    pub const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    /// The name gains `earmark_`, and a counter's `_total`.
    pub fn add(&mut self, name: &'static str, help: &'static str, labels: &[(&'static str, &str)], value: Value) {
        let labels = labels.iter().map(|&(label, text)| (label, text.to_owned())).collect();
        self.0.push(Series { name, help, labels, value });
    }

    pub fn render(mut self) -> Result<String, fmt::Error> {
        self.0.sort_by(|a, b| (a.name, &a.labels).cmp(&(b.name, &b.labels)));
        let mut registry = Registry::with_prefix("earmark");
        registry.register_collector(Box::new(self));
        let mut page = String::new();
        text::encode(&mut page, &registry)?;
        Ok(page)
    }
}

impl Collector for Sheet {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for family in self.0.chunk_by(|a, b| a.name == b.name) {
            let Series { name, help, value, .. } = &family[0];
            let mut encoder = encoder.encode_descriptor(name, help, None, value.kind())?;
            for Series { labels, value, .. } in family {
                match labels[..] {
                    [] => value.encode(&mut encoder)?,
                    _ => value.encode(&mut encoder.encode_family(labels)?)?,
                }
            }
        }
        Ok(())
    }
}

impl Value {
    fn kind(&self) -> MetricType {
        match self {
            Self::Counter(_) => MetricType::Counter,
            Self::Gauge(_) => MetricType::Gauge,
            Self::Histogram { .. } => MetricType::Histogram,
        }
    }

    fn encode(&self, encoder: &mut MetricEncoder) -> fmt::Result {
        match self {
            Self::Counter(count) => encoder.encode_counter::<NoLabelSet, _, f64>(count, None),
            Self::Gauge(level) => encoder.encode_gauge(level),
            Self::Histogram { sum, buckets } => {
                let count = buckets.iter().map(|(_, count)| count).sum();
                encoder.encode_histogram::<NoLabelSet>(*sum, count, buckets, None)
            }
        }
    }
}
