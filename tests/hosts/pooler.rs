//! What a transaction pooler does behind Earmark's back.

use super::{assert_an_abandoned_statement_is_cancelled, demand_read_committed};
use crate::support::{Database, Host, Process, Reply, World, eventually};

#[tokio::test]
#[ignore = "needs PgBouncer"]
async fn new_server_connections_may_bring_another_default_isolation_and_cancels_get_through() {
    let database = Database::empty_on(Host { pgbouncer: Some(2), ..Host::default() }).await;
    let (process, api) = Process::serve(&database, &["--no-workers", "--pool-size", "1"]).await;
    let world = World { api, sql: database.session().await, process, database };
    world.stock("A", 2).await;

    // Earmark's one connection to the pooler stays open meanwhile.
    let (sql, rival) = (&world.sql, world.database.session().await);
    sql.run(&format!("alter database {} set default_transaction_isolation = serializable", world.database.name)).await;
    let others = format!(
        "from pg_stat_activity where datname = current_database() and backend_type = 'client backend'
         and pid not in (pg_backend_pid(), {})",
        rival.value("select pg_backend_pid()").await
    );
    sql.run(&format!("select pg_terminate_backend(pid, 30000) {others}")).await;
    eventually("it is ready", async || (world.api.get("/readyz").await.status == 200).then_some(())).await;

    // An import waits for the lock with its first snapshot, and so meets a serialization failure.
    rival.run("begin; select earmark.adjust('rival', 'A', 1)").await;
    let import = world.api.request(reqwest::Method::POST, "/v1/imports").body("sku,quantity\nA,5\n");
    let (imported, ()) = tokio::join!(Reply::to(import), async {
        let waits = format!("select count(*) {others} and wait_event_type = 'Lock'");
        eventually("the import waits", async || (sql.value(&waits).await == 1).then_some(())).await;
        rival.run("commit").await;
    });
    imported.expect(200);
    demand_read_committed(sql).await;
    world.reserve("o", "u", None, "A", 1).await.expect(201);

    assert_an_abandoned_statement_is_cancelled(&world.api, sql).await;
}
