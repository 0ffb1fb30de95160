//! While Postgres turns new connections away, callers take turns at those that the pool has.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use deadpool_postgres::{Object, Pool, PoolError};
use tokio::time::timeout;
use tokio_postgres::error::SqlState;

use super::WAIT;
use super::turns::Turns;

/// How long after a refusal no new connection is tried.
const REDIAL_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Scarcity {
    refused_at: Mutex<Option<Instant>>,
    pub turns: Turns,
}

impl Scarcity {
    pub async fn get(&self, pool: &Pool, is_urgent: bool) -> Result<Object, PoolError> {
        if !self.is_on()
            && let Some(got) = self.try_get(pool).await
        {
            return got;
        }
        let wait = async {
            let turn = self.turns.take(is_urgent).await;
            loop {
                if (pool.status().available > 0 || !self.is_on())
                    && let Some(got) = self.try_get(pool).await
                {
                    return got;
                }
                turn.pause().await;
            }
        };
        timeout(WAIT, wait).await.unwrap_or(Err(PoolError::Timeout(deadpool_postgres::TimeoutType::Wait)))
    }

    fn is_on(&self) -> bool {
        self.refused_at.lock().is_ok_and(|at| at.is_some_and(|at| at.elapsed() < REDIAL_AFTER))
    }

    /// None where the server has no room.
    async fn try_get(&self, pool: &Pool) -> Option<Result<Object, PoolError>> {
        let got = pool.get().await;
        let refusal = match &got {
            Err(PoolError::Backend(error)) => error.as_db_error().filter(|error| is_no_room(error)),
            _ => None,
        };
        let Some(refusal) = refusal else { return Some(got) };
        let before = self.refused_at.lock().ok()?.replace(Instant::now());
        if before.is_none_or(|at| at.elapsed() > 60 * REDIAL_AFTER) {
            let (cause, connections) = (refusal.message(), pool.status().size);
            tracing::warn!(cause, connections, "the database has no room for another connection");
        }
        None
    }
}

/// PgBouncer has no code of its own for it.
fn is_no_room(error: &tokio_postgres::error::DbError) -> bool {
    *error.code() == SqlState::TOO_MANY_CONNECTIONS || error.message().starts_with("no more connections allowed")
}
