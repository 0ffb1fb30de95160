//! Keeps a crowd's reserves out of the scheduler's queue.
//!
//! The scheduler knows no priorities. With thousands of requests ready to run, every step of a confirm
//! or of a batch would wait for all of them, and the database would stand idle. So while the
//! scheduler is behind, reserves wait here, in order and unparsed, and go on a few at a time.

use axum::http::{Method, Request};
use tokio::runtime::{Handle, RuntimeMetrics};
use tokio::sync::Semaphore;

/// Tasks ready to run, beyond those that the threads keep for themselves.
const BEHIND: usize = 256;
const AT_A_TIME: usize = 16;

pub struct Throttle {
    scheduler: RuntimeMetrics,
    turns: Semaphore,
}

impl Throttle {
    pub fn new() -> Self {
        Self { scheduler: Handle::current().metrics(), turns: Semaphore::new(AT_A_TIME) }
    }

    pub fn stops<B>(&self, request: &Request<B>) -> bool {
        let is_crowded = self.turns.available_permits() == 0 || self.scheduler.global_queue_depth() >= BEHIND;
        is_crowded && request.method() == Method::POST && request.uri().path() == "/v1/reservations"
    }

    pub async fn pass(&self) {
        let _turn = self.turns.acquire().await;
        tokio::task::yield_now().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stops_reserves_alone_and_only_while_the_scheduler_is_behind() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let throttle = runtime.block_on(async { Throttle::new() });
        let stops = || {
            let calls =
                [("POST", "/v1/reservations"), ("GET", "/v1/reservations"), ("POST", "/v1/reservations/o/confirm")];
            calls.map(|(method, path)| throttle.stops(&Request::builder().method(method).uri(path).body(()).unwrap()))
        };
        assert_eq!(stops(), [false; 3]);
        let backlog: Vec<_> = (0..BEHIND).map(|_| runtime.spawn(async {})).collect();
        assert_eq!(stops(), [true, false, false]);
        runtime.block_on(futures_util::future::join_all(backlog));
        assert_eq!(stops(), [false; 3]);
    }
}
