//! The one line in which callers share the pool's connections, while no more should be opened.

use std::sync::Arc;

use deadpool_postgres::{Object, Pool, PoolError, TimeoutType};
use tokio::time::timeout;

use super::scarcity::{REDIAL_AFTER, Scarcity};
use super::slow_start::{HeldBack, SlowStart};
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
        let mut held_back = self.slow_start.hold_back(is_urgent);
        let wait = async {
            let turn = self.turns.take(is_urgent).await;
            held_back.note_turn();
            loop {
                if self.is_worth_asking(pool, &held_back)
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

    fn is_worth_asking(&self, pool: &Pool, held_back: &HeldBack) -> bool {
        let status = pool.status();
        status.available > 0 || (held_back.may_open(status) && !self.scarcity.refused_within(REDIAL_AFTER))
    }
}
