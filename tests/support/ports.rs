//! Ports for the servers that tests and the benchmark start.

use std::net::TcpListener;
use std::sync::atomic::{AtomicU16, Ordering};

/// It is below those that the system hands out, so that it stays free until its server listens, and while that is down.
pub fn free_port() -> u16 {
    static COUNT: AtomicU16 = AtomicU16::new(0);
    let first = 10_000 + (std::process::id() % 200) as u16 * 100;
    std::iter::repeat_with(|| first + COUNT.fetch_add(1, Ordering::Relaxed))
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}
