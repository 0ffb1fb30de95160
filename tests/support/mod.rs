//! Real servers for the tests: a database of its own for each, and the real binary in front of it.

mod api;
pub mod citus;
mod database;
mod host;
pub mod internals;
mod pooler;
mod process;
mod server;
mod session;
mod world;

use std::net::TcpListener;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

pub use api::{Api, Reply};
pub use database::Database;
pub use host::Host;
pub use process::{ADMIN_KEY, Process};
pub use session::Session;
pub use world::World;

/// It is below those that the system hands out, so that it stays free until its server listens, and while that is down.
pub fn free_port() -> u16 {
    static COUNT: AtomicU16 = AtomicU16::new(0);
    let first = 10_000 + (std::process::id() % 200) as u16 * 100;
    std::iter::repeat_with(|| first + COUNT.fetch_add(1, Ordering::Relaxed))
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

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
