//! What this process counts. Counting takes no lock and allocates only for a series' first value.
//!
//! A series belongs to one shop or to the process, and no series of the process names a shop or
//! counts its requests.

mod histogram;
pub mod request;
mod sheet;
mod table;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use self::histogram::{Durations, Sizes};
pub use self::sheet::{Sheet, Value};
use self::table::Table;

static SHOPS: LazyLock<Table<Shop, 256>> = LazyLock::new(Table::default);
pub static PROCESS: LazyLock<Process> = LazyLock::new(Process::default);

#[derive(Default)]
pub struct Number(AtomicU64);

impl Number {
    pub fn increment(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn set(&self, value: usize) {
        self.0.store(value as u64, Ordering::Relaxed);
    }

    fn counter(&self) -> Value {
        Value::Counter(self.0.load(Ordering::Relaxed))
    }

    fn gauge(&self) -> Value {
        Value::Gauge(self.0.load(Ordering::Relaxed) as f64)
    }
}

#[derive(Default)]
pub struct Shop {
    /// By the route's pattern, then by method.
    routes: Table<Table<Route, 1>, 16>,
    /// By kind.
    pub batches: Table<Batches, 1>,
}

#[derive(Default)]
struct Route {
    outcomes: Table<Number, 1>,
    durations: Durations,
}

#[derive(Default)]
pub struct Batches {
    pub sizes: Sizes,
    pub waits: Durations,
    pub shed: Number,
}

/// For a shop that a key has vouched for: its series last as long as the process.
pub fn shop(name: &str) -> &'static Shop {
    SHOPS.get(name)
}

impl Shop {
    pub fn report(&self, shop: &str, sheet: &mut Sheet) {
        for (route, methods) in self.routes.iter() {
            for (method, Route { outcomes, durations }) in methods.iter() {
                let labels = [("shop", shop), ("method", method), ("route", route)];
                for (outcome, count) in outcomes.iter() {
                    let labels = [&labels[..], &[("outcome", outcome)]].concat();
                    sheet.add("requests", "Requests answered.", &labels, count.counter());
                }
                sheet.add("request_duration_seconds", "Time until the answer began.", &labels, durations.value());
            }
        }
        for (kind, Batches { sizes, waits, shed }) in self.batches.iter() {
            let labels = [("shop", shop), ("kind", kind)];
            sheet.add("batch_size", "Requests in a batch.", &labels, sizes.value());
            sheet.add("batch_wait_seconds", "How long a batch's first request had waited.", &labels, waits.value());
            sheet.add("shed_requests", "Requests refused because too many were waiting.", &labels, shed.counter());
        }
    }
}

#[derive(Default)]
pub struct Process {
    /// By outcome: those that no key tied to a shop.
    keyless_requests: Table<Number, 1>,
    pub connections: Number,
    pub connection_limit: Number,
    /// By reason.
    pub connections_dropped: Table<Number, 1>,
    /// By share of the pool, as are the timeouts.
    pub pool_waits: Table<Durations, 1>,
    pub pool_timeouts: Table<Number, 1>,
    pub breaker_openings: Number,
}

impl Process {
    pub fn report(&self, sheet: &mut Sheet) {
        for (name, help, label, counts) in [
            ("keyless_requests", "Requests that no key tied to a shop.", "outcome", &self.keyless_requests),
            ("connections_dropped", "Clients' connections that Earmark ended.", "reason", &self.connections_dropped),
            ("pool_timeouts", "Waits for a database connection that ran out.", "share", &self.pool_timeouts),
        ] {
            counts.iter().for_each(|(value, count)| sheet.add(name, help, &[(label, value)], count.counter()));
        }
        for (share, waits) in self.pool_waits.iter() {
            sheet.add("pool_wait_seconds", "Time to get a database connection.", &[("share", share)], waits.value());
        }
        sheet.add("connections", "Clients' open connections.", &[], self.connections.gauge());
        sheet.add("connection_limit", "The most connections that are kept open.", &[], self.connection_limit.gauge());
        sheet.add("breaker_openings", "Times that the database was found down.", &[], self.breaker_openings.counter());
    }
}
