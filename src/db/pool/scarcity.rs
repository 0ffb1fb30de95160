//! Whether Postgres turns new connections away.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use deadpool_postgres::{Object, Pool, PoolError};
use tokio_postgres::error::SqlState;

/// How long after a refusal no new connection is tried.
pub const REDIAL_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Scarcity {
    refused_at: Mutex<Option<Instant>>,
}

impl Scarcity {
    pub fn refused_within(&self, span: Duration) -> bool {
        self.refused_at.lock().is_ok_and(|at| at.is_some_and(|at| at.elapsed() < span))
    }

    /// None where the server has no room.
    pub async fn try_get(&self, pool: &Pool) -> Option<Result<Object, PoolError>> {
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
