//! A borrowed connection, which goes back to the pool only when it is idle and sound.

use std::time::Duration;

use deadpool_postgres::Object;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Row};

use super::cancel::cancel;
use super::outages::SUSPICIOUS_SILENCE;
use super::{DbError, Param, Pool};
use crate::db::breaker::CONNECT_TIMEOUT;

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

enum Statement<'a> {
    Query(&'a str, &'a [Param<'a>]),
    CheckReceipts,
}

impl Statement<'_> {
    async fn send(self, client: &Client, pool: &Pool) -> Result<Vec<Row>, Error> {
        match self {
            Self::Query(sql, params) => pool.0.isolation.query(client, sql, params).await,
            Self::CheckReceipts => {
                Box::pin(pool.0.receipts.check(client, &pool.0.isolation)).await.map(|()| Vec::new())
            }
        }
    }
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

    /// Runs one SELECT, which has no OFFSET, as its own transaction.
    pub async fn query(&mut self, sql: &str, params: &[Param<'_>], limit: Duration) -> Result<Vec<Row>, DbError> {
        // Some proxies pass no cancel request on, so Postgres gets a limit too.
        let sql = format!("{sql} offset earmark_core.time_limit({})", (limit + GRACE).as_millis());
        self.execute(&sql, params, limit).await
    }

    /// Runs a statement of any kind. Past `limit`, only a cancel request stops it.
    pub async fn execute(&mut self, sql: &str, params: &[Param<'_>], limit: Duration) -> Result<Vec<Row>, DbError> {
        self.run(limit, Statement::Query(sql, params)).await
    }

    /// As `query`, for a statement that ends in `next_receipt()`, whose connection and last receipt follow `params`.
    /// `receipt` finds its answer in a row.
    pub async fn write(
        &mut self,
        shop: &str,
        sql: &str,
        params: &[Param<'_>],
        limit: Duration,
        receipt: fn(&Row) -> Option<i64>,
    ) -> Result<Vec<Row>, DbError> {
        let created = Object::metrics(self.client.as_ref().ok_or(DbError::Exhausted)?).created;
        let id = self.pool.0.receipts.connection_id(created);
        loop {
            let last = self.pool.0.receipts.last(shop, id);
            let params = [params, &[(&id, Type::INT8), (&last, Type::INT8)]].concat();
            match self.query(sql, &params, limit).await {
                // The check forgets the receipt that is missing.
                Err(error) if error.code().is_some_and(|code| code.code() == "EM003") => {
                    Box::pin(self.check_receipts()).await?;
                }
                rows => {
                    if let Some(number) = rows.as_ref().ok().and_then(|rows| receipt(rows.first()?)) {
                        self.pool.0.receipts.keep(shop, id, number);
                    }
                    return rows;
                }
            }
        }
    }

    pub async fn check_receipts(&mut self) -> Result<(), DbError> {
        self.run(CONNECT_TIMEOUT, Statement::CheckReceipts).await.map(drop)
    }

    async fn run(&mut self, limit: Duration, statement: Statement<'_>) -> Result<Vec<Row>, DbError> {
        let client = self.client.as_ref().ok_or(DbError::Exhausted)?;
        let pool = &self.pool;
        let statement = async {
            match timeout(limit, statement.send(client, pool)).await.map_err(|_| DbError::TimedOut)? {
                Err(error) if is_outage(&error) => Err(DbError::unreachable(error)),
                result => {
                    pool.breaker().note_answer();
                    result.map_err(|error| lack_of_room(&error).unwrap_or(DbError::Statement(error)))
                }
            }
        };
        self.state = State::Running;
        // A report is expected to take its time.
        let result = pool.guarded(SUSPICIOUS_SILENCE.max(limit / 60), Object::metrics(client).created, statement).await;
        self.state = if matches!(result, Ok(_) | Err(DbError::Statement(_) | DbError::OutOfRoom(_))) {
            State::Idle
        } else {
            State::Unsound
        };
        result
    }
}

pub fn is_outage(error: &Error) -> bool {
    error.code().is_none_or(|code| {
        *code == SqlState::READ_ONLY_SQL_TRANSACTION
            || ["08", "57P", "58"].iter().any(|class| code.code().starts_with(class))
    })
}

fn lack_of_room(error: &Error) -> Option<DbError> {
    let error = error.as_db_error().filter(|error| error.code().code().starts_with("53"))?;
    let lack = match *error.code() {
        SqlState::DISK_FULL => "the database's disk is full",
        _ => "the database has run out of a resource",
    };
    Some(DbError::OutOfRoom(format!("{lack}: {}", error.message()).into()))
}

impl Drop for Connection {
    /// Dropping a query does not stop it, and the next borrower would wait behind it.
    fn drop(&mut self) {
        let Some(client) = self.client.take() else { return };
        if self.state == State::Idle {
            return self.pool.take_back(client);
        }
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
                let _ = timeout(CONNECT_TIMEOUT, cancel(pool.target(), &client.cancel_token())).await;
            }
        });
    }
}
