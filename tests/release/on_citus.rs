//! A database of 0.1.0 reaches a Citus cluster by either road.

use serde_json::Value;

use super::old_database::{earmark, of_0_1_0};
use super::site::succeeds;
use crate::support::{Database, Process, Session, citus};

/// What `earmark distribute` of 0.1.0 did, in the order of tables that a database has unless it was restored.
async fn distribute_as_0_1_0(sql: &Session) {
    let tables = sql.value("select pg_get_functiondef('earmark_core.shop_tables'::regproc)").await;
    sql.run(&tables.as_str().unwrap().replace("order by ", "order by c.relname <> 'shops', ")).await;
    for step in [
        "begin; set local citus.multi_shard_modify_mode = 'sequential'; set local citus.propagate_set_commands = 'local'",
        "set local search_path = earmark_core, pg_temp",
        "select distribute(4)",
        "commit",
    ] {
        sql.run(step).await;
    }
}

async fn contents(database: &Database) -> Vec<Vec<Value>> {
    let (sql, mut contents) = (database.session().await, Vec::new());
    for view in ["stock", "sale_items", "reservations", "unmatched_payments", "ledger", "queues", "blocked_buyers"] {
        let mut rows = sql.rows(&format!("select * from earmark.{view}")).await;
        rows.sort_by_key(Value::to_string);
        assert!(!rows.is_empty(), "{view}");
        contents.push(rows);
    }
    contents.push(sql.rows("select * from earmark.read_events(max_rows => 20)").await);
    contents
}

#[tokio::test]
#[ignore = "needs a Citus cluster, named by EARMARK_TEST_CITUS_URL"]
async fn it_is_the_same_whether_it_is_upgraded_or_distributed_first() {
    let (early, late) = (of_0_1_0().await, of_0_1_0().await);
    citus::join(&citus::cluster().await, &early.name).await;
    distribute_as_0_1_0(&early.session().await).await;
    succeeds(&mut earmark(&early, "migrate")).await;

    succeeds(&mut earmark(&late, "migrate")).await;
    let undistributed = contents(&late).await;
    citus::join(&citus::cluster().await, &late.name).await;
    succeeds(&mut earmark(&late, "distribute --shards 4")).await;

    for database in [&early, &late] {
        assert_eq!(contents(database).await, undistributed);
        succeeds(&mut earmark(database, "resume")).await;
        let (_process, api) = Process::serve(database, &["--no-workers"]).await;
        let hold = serde_json::json!({"id": "after", "buyer": "new", "lines": [{"sku": "A"}]});
        api.post("/v1/reservations", hold).await.expect(201);
        api.post("/v1/reservations/after/confirm", serde_json::json!({"payment": "new"})).await.expect(200);
        succeeds(&mut earmark(database, "audit")).await;
    }
}
