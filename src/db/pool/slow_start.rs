//! Opens connections a few at a time. A new session compiles each function that it runs, often under an item's lock, so
//! a whole pool of them after an outage would keep each other waiting for seconds.

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Connect, Status};
use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_postgres::{Client, Config};
use tokio_util::task::AbortOnDropHandle;

use super::turns::Turns;
use crate::db::target::Target;

/// So many may be cold while the pool has no more than that. Afterwards, one at a time.
const FIRST: usize = 3;
const COLD_FOR: Duration = Duration::from_secs(4);
/// Where none comes back for this long, slow statements are keeping them, and the next in line opens another.
const STALL: Duration = Duration::from_secs(1);
/// Then any caller does.
const PATIENCE: Duration = Duration::from_millis(2500);

#[derive(Default)]
pub struct SlowStart {
    /// Each cold connection has a clone, from its dialling on.
    cold: Arc<()>,
}

/// One caller, who opens no connection while enough are cold.
pub struct HeldBack<'a> {
    slow_start: &'a SlowStart,
    /// From then on it does, however many are cold.
    until: Instant,
}

pub struct Dialler {
    target: Target,
    slow_start: Arc<SlowStart>,
}

impl SlowStart {
    pub fn dialler(self: &Arc<Self>, target: &Target) -> Dialler {
        Dialler { target: target.clone(), slow_start: self.clone() }
    }

    pub fn hold_back(&self, is_urgent: bool) -> HeldBack<'_> {
        HeldBack { slow_start: self, until: Instant::now() + if is_urgent { STALL } else { PATIENCE } }
    }

    /// Ends when a connection is free, or another may be opened.
    pub async fn wait(&self, turns: &Turns, is_urgent: bool, status: impl Fn() -> Status) {
        let mut held_back = self.hold_back(is_urgent);
        if held_back.may_open(status()) {
            return;
        }
        let Ok(turn) = timeout_at(held_back.until, turns.take(is_urgent)).await else { return };
        held_back.note_turn();
        while status().available == 0 && !held_back.may_open(status()) {
            turn.pause().await;
        }
    }
}

impl HeldBack<'_> {
    pub fn note_turn(&mut self) {
        self.until = self.until.min(Instant::now() + STALL);
    }

    pub fn may_open(&self, status: Status) -> bool {
        let most_cold = if status.size <= FIRST { FIRST } else { 1 };
        Arc::strong_count(&self.slow_start.cold) <= most_cold || Instant::now() >= self.until
    }
}

impl Connect for Dialler {
    fn connect(&self, _: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        let cold = self.slow_start.cold.clone();
        Box::pin(async {
            let (client, driver) = self.target.dial().await?;
            let mut driver = AbortOnDropHandle::new(driver);
            let warming = async move {
                if timeout(COLD_FOR, &mut driver).await.is_err() {
                    drop(cold);
                    let _ = driver.await;
                }
            };
            Ok((client, tokio::spawn(warming)))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    /// The clock is tokio's paused one.
    #[tokio::test(start_paused = true)]
    async fn beside_enough_cold_connections_the_urgent_go_first_and_nobody_waits_long() {
        let (slow_start, size, available) = (SlowStart::default(), Cell::new(FIRST), Cell::new(0));
        let turns = Turns::default();
        let waited = async |is_urgent| {
            let started = Instant::now();
            let status = || Status { max_size: 16, size: size.get(), available: available.get(), waiting: 0 };
            slow_start.wait(&turns, is_urgent, status).await;
            available.set(0);
            started.elapsed()
        };
        let _cold = vec![slow_start.cold.clone(); FIRST - 1];
        assert_eq!(waited(false).await, Duration::ZERO);
        let third = slow_start.cold.clone();
        assert_eq!(waited(false).await, STALL);
        drop(third);
        size.set(FIRST + 1);
        assert_eq!(waited(true).await, STALL);
        assert_eq!(join_all([false; 4].map(waited)).await, [STALL, 2 * STALL, PATIENCE, PATIENCE]);

        let step = Duration::from_millis(90);
        let (waits, ()) = tokio::join!(join_all([false, false, true].map(waited)), async {
            for _ in 0..3 {
                sleep(step).await;
                available.set(1);
                turns.note_returned();
            }
        });
        assert_eq!(waits, [step, 3 * step, 2 * step]);
    }
}
