//! Postgres as people really run it. `EARMARK_TEST_HOST` puts every other test under the same conditions.

mod pooler;
mod sale;
pub mod tls;

use crate::support::{Api, Session, eventually};

/// From here on, whatever stores an event at another level fails.
async fn demand_read_committed(sql: &Session) {
    let check = "check (current_setting('transaction_isolation') = 'read committed') not valid";
    for table in ["outbox", "events"] {
        sql.run(&format!("alter table earmark_core.{table} add constraint read_committed {check}")).await;
    }
}

/// A cancel request takes a connection of its own, through any pooler and with the same TLS.
async fn assert_an_abandoned_statement_is_cancelled(api: &Api, sql: &Session) {
    sql.run(
        "create or replace function earmark_core.check_access(p_shop text, p_needed text) returns void language plpgsql
         as 'begin perform pg_sleep(600); end'",
    )
    .await;
    let sleepers =
        "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
    tokio::select! {
        reply = api.get("/v1/audit") => panic!("{reply:?}"),
        () = eventually("the audit runs", async || (sql.value(sleepers).await == 1).then_some(())) => {}
    }
    eventually("the audit is cancelled", async || (sql.value(sleepers).await == 0).then_some(())).await;
    api.get("/readyz").await.expect(200);
}
