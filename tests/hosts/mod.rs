//! Postgres as people really run it. `EARMARK_TEST_HOST` puts every other test under the same conditions.

mod pooler;
mod sale;
pub mod tls;

use crate::support::internals::stubs;
use crate::support::internals::stubs::demand_read_committed;
use crate::support::{Api, Session, eventually};

/// A cancel request takes a connection of its own, through any pooler and with the same TLS.
async fn assert_an_abandoned_statement_is_cancelled(api: &Api, sql: &Session) {
    stubs::slow_down(sql, stubs::ACCESS_CHECK, 600.0).await;
    tokio::select! {
        reply = api.get("/v1/audit") => panic!("{reply:?}"),
        () = eventually("the audit runs", async || (sql.sleepers().await == 1).then_some(())) => {}
    }
    eventually("the audit is cancelled", async || (sql.sleepers().await == 0).then_some(())).await;
    api.get("/readyz").await.expect(200);
}
