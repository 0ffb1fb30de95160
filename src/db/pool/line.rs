//! The one line in which callers share the pool's connections, while no more should be opened.

use std::sync::Arc;

use deadpool_postgres::{Object, Pool, PoolError, TimeoutType};
use tokio::time::{Instant, timeout};

use super::scarcity::{REDIAL_AFTER, Scarcity};
use super::slow_start::{STALL, SlowStart, patience};
use super::turns::Turns;
use super::{Share, WAIT};

#[derive(Default)]
pub struct Line {
    pub slow_start: Arc<SlowStart>,
    scarcity: Scarcity,
    turns: Turns,
}

impl Line {
    pub async fn get(&self, pool: &Pool, share: Share) -> Result<Object, PoolError> {
        let is_urgent = share == Share::Urgent;
        // So long after a refusal some may still be waiting, and a newcomer who dialled would lose its place.
        if !self.scarcity.refused_within(WAIT) {
            if share != Share::Warming {
                self.slow_start.wait(&self.turns, is_urgent, || pool.status()).await;
            }
            if let Some(got) = self.scarcity.try_get(pool).await {
                return got;
            }
        }
        let gives_up_at = Instant::now() + patience(is_urgent);
        let wait = async {
            let turn = self.turns.take(is_urgent).await;
            let stalled_at = gives_up_at.min(Instant::now() + STALL);
            loop {
                if self.is_worth_asking(pool, stalled_at)
                    && let Some(got) = self.scarcity.try_get(pool).await
                {
                    return got;
                }
                turn.pause().await;
            }
        };
        timeout(WAIT, wait).await.unwrap_or(Err(PoolError::Timeout(TimeoutType::Wait)))
    }

    pub fn note_returned(&self) {
        self.turns.note_returned();
    }

    fn is_worth_asking(&self, pool: &Pool, stalled_at: Instant) -> bool {
        let status = pool.status();
        let is_too_soon = self.slow_start.has_enough_cold(status) && Instant::now() < stalled_at;
        status.available > 0 || !(is_too_soon || self.scarcity.refused_within(REDIAL_AFTER))
    }
}
