//! Real servers for the tests: a database of its own for each, and the real binary in front of it.

mod api;
pub mod citus;
mod database;
mod host;
pub mod internals;
mod pooler;
mod ports;
mod process;
mod server;
mod session;
mod world;

use std::time::{Duration, Instant};

pub use api::{Api, Reply};
pub use database::Database;
pub use host::Host;
pub use ports::free_port;
pub use process::{ADMIN_KEY, Process};
pub use session::Session;
pub use world::World;

/// Polls until `probe` gives something. The limit only keeps a broken test from hanging.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
