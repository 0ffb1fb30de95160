//! Runs statements at READ COMMITTED, so that each sees what committed before it took its locks.
//!
//! A session setting would not do: behind a transaction pooler it misses most of the server's
//! connections, and reaches other clients.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error, Row};

use super::Param;
use crate::db::server::Server;

#[derive(Default)]
pub struct Isolation {
    /// Once any session has shown another default, every statement names its level.
    must_be_named: AtomicBool,
}

impl Isolation {
    pub fn note_default(&self, server: &Server) {
        self.must_be_named.fetch_or(!server.defaults_to_read_committed, Ordering::Relaxed);
    }

    /// Runs one statement as its own transaction. It is unnamed, which every pooler accepts.
    pub async fn query(&self, client: &Client, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, Error> {
        // The rare ways are boxed, since every waiting request would have room for them.
        if self.must_be_named.load(Ordering::Relaxed) {
            return Box::pin(query_in_transaction(client, sql, params)).await;
        }
        let result = client.query_typed(sql, params).await;
        // The default can change while a connection is open.
        if result.as_ref().is_err_and(|error| error.code() == Some(&SqlState::T_R_SERIALIZATION_FAILURE)) {
            self.note_default(&Box::pin(Server::behind(client)).await?);
        }
        result
    }
}

/// All three are sent before any answer is read, so no lock is held over a round trip. After an error
/// the commit rolls back.
async fn query_in_transaction(client: &Client, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, Error> {
    // pg_stat_activity shows a session's last statement, which would otherwise say nothing.
    let commit = format!("commit -- {}", sql.lines().next().unwrap_or_default());
    let (began, rows, committed) = tokio::join!(
        biased;
        client.batch_execute("begin isolation level read committed"),
        client.query_typed(sql, params),
        client.batch_execute(&commit),
    );
    let rows = began.and(rows)?;
    committed.map(|()| rows)
}
