//! What this process counts.
//!
//! A series belongs to one shop or to the process, and no series of the process names a shop or counts its requests.

pub mod request;

use std::collections::HashMap;
use std::sync::{LazyLock, PoisonError, RwLock};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use self::request::{RequestLabels, RouteLabels};

static SHOPS: LazyLock<RwLock<HashMap<String, &'static Shop>>> = LazyLock::new(RwLock::default);
pub static PROCESS: LazyLock<Process> = LazyLock::new(Process::new);

/// One label's name and value.
pub type Label = [(&'static str, &'static str); 1];

fn durations<Labels: Clone + Eq + std::hash::Hash>() -> Family<Labels, Histogram> {
    const SECONDS: [f64; 13] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
    Family::new_with_constructor(|| Histogram::new(SECONDS))
}

/// Its names gain `earmark_`, and its series the shop's label.
pub fn registry(shop: Option<&str>) -> Registry {
    Registry::with_prefix_and_labels("earmark", shop.map(|shop| ("shop".into(), shop.to_owned().into())).into_iter())
}

/// The registry adds the help's full stop.
fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

pub struct Shop {
    requests: Family<RequestLabels, Counter>,
    durations: Family<RouteLabels, Histogram>,
    /// By kind, as are the next two.
    pub batch_sizes: Family<Label, Histogram>,
    pub batch_waits: Family<Label, Histogram>,
    pub shed: Family<Label, Counter>,
    pub registry: Registry,
}

/// For a shop that a key has vouched for: its series last as long as the process.
pub fn shop(name: &str) -> &'static Shop {
    let known = SHOPS.read().unwrap_or_else(PoisonError::into_inner).get(name).copied();
    known.unwrap_or_else(|| {
        let mut shops = SHOPS.write().unwrap_or_else(PoisonError::into_inner);
        shops.entry(name.to_owned()).or_insert_with(|| Box::leak(Box::new(Shop::new(name))))
    })
}

impl Shop {
    fn new(name: &str) -> Self {
        let mut registry = registry(Some(name));
        let (r, sizes) = (&mut registry, || Histogram::new(exponential_buckets(1.0, 2.0, 11)));
        Self {
            requests: add(r, "requests", "Requests answered", Family::default()),
            durations: add(r, "request_duration_seconds", "Time until the answer began", durations()),
            batch_sizes: add(r, "batch_size", "Requests in a batch", Family::new_with_constructor(sizes)),
            batch_waits: add(r, "batch_wait_seconds", "How long a batch's first request had waited", durations()),
            shed: add(r, "shed_requests", "Requests refused because too many were waiting", Family::default()),
            registry,
        }
    }
}

pub struct Process {
    keyless_requests: Family<[(&'static str, String); 1], Counter>,
    pub connections: Gauge,
    pub connection_limit: Gauge,
    /// By reason.
    pub connections_dropped: Family<Label, Counter>,
    /// By share of the pool, as are the timeouts.
    pub pool_waits: Family<Label, Histogram>,
    pub pool_timeouts: Family<Label, Counter>,
    pub breaker_openings: Counter,
    pub registry: Registry,
}

impl Process {
    fn new() -> Self {
        let mut registry = registry(None);
        let r = &mut registry;
        Self {
            keyless_requests: add(r, "keyless_requests", "Requests that no key tied to a shop", Family::default()),
            connections: add(r, "connections", "Clients' open connections", Gauge::default()),
            connection_limit: add(r, "connection_limit", "The most connections that are kept open", Gauge::default()),
            connections_dropped: add(r, "connections_dropped", "Connections that Earmark ended", Family::default()),
            pool_waits: add(r, "pool_wait_seconds", "Time to get a database connection", durations()),
            pool_timeouts: add(r, "pool_timeouts", "Waits for a database connection that ran out", Family::default()),
            breaker_openings: add(r, "breaker_openings", "Times that the database was found down", Counter::default()),
            registry,
        }
    }
}
