//! One reading of `/metrics`.

use crate::support::{Api, eventually};

pub struct Scrape {
    pub text: String,
}

impl Scrape {
    pub async fn of(api: &Api) -> Self {
        let reply = api.get("/metrics").await;
        assert_eq!(reply.status, 200, "{}", reply.body);
        assert!(reply.headers["content-type"].to_str().unwrap().starts_with("application/openmetrics-text"));
        Self { text: String::from_utf8(reply.bytes.into()).unwrap() }
    }

    pub async fn until(api: &Api, series: &str, value: f64) -> Self {
        let probe = async || Some(Self::of(api).await).filter(|scrape| scrape.value(series) == Some(value));
        eventually(&format!("{series} is {value}"), probe).await
    }

    /// Each series, with its labels, and its value.
    pub fn series(&self) -> impl Iterator<Item = (&str, f64)> {
        let samples = self.text.lines().filter(|line| !line.starts_with('#'));
        samples.map(|line| line.rsplit_once(' ').unwrap()).map(|(series, value)| (series, value.parse().unwrap()))
    }

    pub fn value(&self, series: &str) -> Option<f64> {
        self.series().find(|(name, _)| *name == series).map(|(_, value)| value)
    }
}
