//! Opens connections a few at a time. A new session compiles each function that it runs, often under an item's lock, so
//! a whole pool of them after an outage would keep each other waiting for seconds.

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::Connect;
use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::{Client, Config};
use tokio_util::task::AbortOnDropHandle;

use super::turns::Turns;
use crate::db::target::Target;

const MOST_COLD: usize = 3;
const COLD_FOR: Duration = Duration::from_secs(3);
/// Then a caller opens another after all, since slow statements may be keeping those that there are.
const PATIENCE: Duration = Duration::from_secs(1);
const URGENT_PATIENCE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct SlowStart {
    /// Each cold connection has a clone, from its dialling on.
    cold: Arc<()>,
    pub turns: Turns,
}

pub struct Dialler {
    target: Target,
    slow_start: Arc<SlowStart>,
}

impl SlowStart {
    pub fn dialler(self: &Arc<Self>, target: &Target) -> Dialler {
        Dialler { target: target.clone(), slow_start: self.clone() }
    }

    /// Ends when a connection is free, or another may be opened.
    pub async fn wait(&self, is_urgent: bool, is_one_free: impl Fn() -> bool) {
        let has_enough_cold = || Arc::strong_count(&self.cold) > MOST_COLD;
        let wait = async {
            let turn = self.turns.take(is_urgent).await;
            while has_enough_cold() && !is_one_free() {
                turn.pause().await;
            }
        };
        if has_enough_cold() {
            let _ = timeout(if is_urgent { URGENT_PATIENCE } else { PATIENCE }, wait).await;
        }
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
    use tokio::time::{Instant, sleep};

    use super::*;

    /// The clock is tokio's paused one.
    #[tokio::test(start_paused = true)]
    async fn beside_enough_cold_connections_the_urgent_go_first_and_nobody_waits_long() {
        let (slow_start, is_one_free) = (SlowStart::default(), Cell::new(false));
        let waited = async |is_urgent| {
            let started = Instant::now();
            slow_start.wait(is_urgent, || is_one_free.take()).await;
            started.elapsed()
        };
        let mut cold = vec![slow_start.cold.clone(); MOST_COLD - 1];
        assert_eq!(waited(false).await, Duration::ZERO);
        cold.push(slow_start.cold.clone());
        assert_eq!(join_all([false, true].map(waited)).await, [PATIENCE, URGENT_PATIENCE]);

        let step = Duration::from_millis(90);
        let (waits, ()) = tokio::join!(join_all([false, false, true].map(waited)), async {
            for _ in 0..3 {
                sleep(step).await;
                is_one_free.set(true);
                slow_start.turns.note_returned();
            }
        });
        assert_eq!(waits, [step, 3 * step, 2 * step]);
    }
}
