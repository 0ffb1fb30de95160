//! A connection, as someone at psql has.

use earmark::internals::Target;
use serde_json::Value;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error};

use super::Host;

const MOST_TRIES: u32 = 1000;
const SLEEPERS: &str = "from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";

pub struct Session(pub Client);

impl Session {
    pub async fn open(target: &Target) -> Self {
        Self(target.connect().await.unwrap())
    }

    pub async fn run(&self, sql: &str) {
        self.insist(sql, || self.0.batch_execute(sql)).await;
    }

    /// The SQLSTATE and message with which Postgres refuses the statements.
    pub async fn error(&self, sql: &str) -> (String, String) {
        let error = self.0.batch_execute(sql).await.expect_err(sql);
        let error = error.as_db_error().unwrap();
        (error.code().code().to_owned(), error.message().to_owned())
    }

    /// Each row of a query as a JSON object.
    pub async fn rows(&self, query: &str) -> Vec<Value> {
        let query = format!("select to_json(q) from ({query}) q");
        self.insist(&query, || self.0.query_typed(&query, &[])).await.iter().map(|row| row.get(0)).collect()
    }

    /// The one row of a public function, as in `call("confirm(id => 'o-1')")`.
    pub async fn call(&self, call: &str) -> Value {
        let [row] = self.rows(&format!("select * from earmark.{call}")).await.try_into().expect(call);
        row
    }

    /// The first column of the one row of a query.
    pub async fn value(&self, query: &str) -> Value {
        let [row] = self.rows(query).await.try_into().expect(query);
        row.as_object().unwrap().values().next().unwrap().clone()
    }

    /// Under SERIALIZABLE it retries as callers must, where `sql` is all that its transaction has done.
    async fn insist<T, F: Future<Output = Result<T, Error>>>(&self, sql: &str, send: impl Fn() -> F) -> T {
        let mut tries = 0;
        loop {
            let error = match send().await {
                Ok(answer) => return answer,
                Err(error) => error,
            };
            tries += 1;
            let may_retry = Host::of_the_suite().serializable
                && error.code() == Some(&SqlState::T_R_SERIALIZATION_FAILURE)
                && tries < MOST_TRIES
                && self.can_start_over(sql).await;
            assert!(may_retry, "{sql}: {error:?}");
        }
    }

    async fn can_start_over(&self, sql: &str) -> bool {
        if sql.starts_with("begin") {
            return self.0.batch_execute("rollback").await.is_ok();
        }
        // A transaction that an earlier statement began now refuses everything, or has ended with this one.
        !sql.contains("commit") && self.0.batch_execute("select").await.is_ok()
    }

    /// How many sessions of this database are in `pg_sleep`.
    pub async fn sleepers(&self) -> i64 {
        self.value(&format!("select count(*) {SLEEPERS}")).await.as_i64().unwrap()
    }

    pub async fn end_sleepers(&self) {
        self.run(&format!("select pg_terminate_backend(pid, 30000) {SLEEPERS}")).await;
    }

    /// Whether any session of this database waits for a lock, on any node.
    pub async fn sees_a_lock_wait(&self) -> bool {
        let on_citus = self.value("select current_setting('citus.version', true) is not null").await == true;
        let activity = if on_citus { "citus_stat_activity" } else { "pg_stat_activity" };
        let waiters = format!("select from {activity} where datname = current_database() and wait_event_type = 'Lock'");
        self.value(&format!("select exists ({waiters})")).await == true
    }
}
