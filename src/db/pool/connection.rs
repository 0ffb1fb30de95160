//! A borrowed connection, which goes back to the pool only when it is idle and sound.

use std::time::Duration;

use deadpool_postgres::Object;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::cancel::cancel;
use super::{CONNECT, DbError, Param, Pool};
use crate::db::breaker::SUSPICIOUS_SILENCE;

/// How long a statement may go on once its caller has left. A new connection starts cold, so replacing
/// one for each impatient client would add to the overload that made them leave.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    Running,
    /// Its statement is past its time, or its server is gone or no longer the primary.
    Unsound,
}

pub struct Connection {
    client: Option<Object>,
    pool: Pool,
    state: State,
    permit: Option<OwnedSemaphorePermit>,
}

impl Connection {
    pub(super) fn new(client: Object, pool: Pool, permit: Option<OwnedSemaphorePermit>) -> Self {
        Self { client: Some(client), pool, state: State::Idle, permit }
    }

    /// Runs one statement as its own transaction.
    pub async fn query(&mut self, sql: &str, params: &[Param<'_>], limit: Duration) -> Result<Vec<Row>, DbError> {
        let client = self.client.as_ref().ok_or(DbError::Exhausted)?;
        let pool = &self.pool;
        let statement = async {
            match timeout(limit, pool.0.isolation.query(client, sql, params)).await.map_err(|_| DbError::TimedOut)? {
                Err(error) if is_outage(&error) => Err(DbError::unreachable(error)),
                result => {
                    pool.breaker().note_answer();
                    result.map_err(DbError::Statement)
                }
            }
        };
        self.state = State::Running;
        // A report is expected to take its time.
        let result = pool.guarded(SUSPICIOUS_SILENCE.max(limit / 60), Object::metrics(client).created, statement).await;
        self.state = if matches!(result, Ok(_) | Err(DbError::Statement(_))) { State::Idle } else { State::Unsound };
        result
    }
}

fn is_outage(error: &tokio_postgres::Error) -> bool {
    error.code().is_none_or(|code| {
        *code == SqlState::READ_ONLY_SQL_TRANSACTION
            || ["08", "53", "57P", "58"].iter().any(|class| code.code().starts_with(class))
    })
}

impl Drop for Connection {
    /// Dropping a query does not stop it, and the next borrower would wait behind it.
    fn drop(&mut self) {
        let Some(client) = self.client.take().filter(|_| self.state != State::Idle) else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return drop(Object::take(client)) };
        let (pool, permit, state) = (self.pool.clone(), self.permit.take(), self.state);
        runtime.spawn(async move {
            // This is answered only after the statement.
            if state == State::Running && matches!(timeout(GRACE, client.batch_execute("")).await, Ok(Ok(()))) {
                return;
            }
            let client = Object::take(client);
            drop(permit);
            if !client.is_closed() {
                let _ = timeout(CONNECT, cancel(pool.target(), &client.cancel_token())).await;
            }
        });
    }
}
