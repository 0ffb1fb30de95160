//! A Postgres that has room for one more connection.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::internals::stubs;
use crate::support::{Database, Host, Process, World, eventually};

async fn with_one_connection() -> World {
    // A superuser is exempt from the limit.
    let database = Database::empty_on(Host { owner: true, serializable: false, pgbouncer: None }).await;
    let (process, api) = Process::serve(&database, &[]).await;
    let world = World { api, sql: database.admin().await, process, database };
    world.stock("A", 1000).await;
    let others = "from pg_stat_activity
                  where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()";
    world.sql.run(&format!("alter database {} connection limit 2", world.database.name)).await;
    world.sql.run(&format!("select pg_terminate_backend(pid, 10000) {others}")).await;
    eventually("it serves again", async || (world.api.get("/v1/items/A").await.status == 200).then_some(())).await;
    assert_eq!(world.sql.value(&format!("select count(*) {others}")).await, 1);
    world
}

#[tokio::test]
async fn every_request_waits_for_the_connection_that_there_is() {
    let world = with_one_connection().await;
    let buy = async |buyer: u32| {
        for order in 0..5 {
            let id = format!("o-{buyer}-{order}");
            world.reserve(&id, &id, None, "A", 1).await.expect(201);
            world.confirm(&id, Some(&id)).await.expect(200);
            world.api.get(&format!("/v1/reservations?buyer={id}")).await.expect(200);
        }
    };
    join_all((0..10).map(buy)).await;
}

#[tokio::test]
async fn a_payment_goes_before_the_calls_that_wait() {
    let world = with_one_connection().await;
    stubs::slow_down(&world.sql, stubs::ITEM_CHECK, 0.5).await;
    let adjust = async |_| {
        world.api.post_once("/v1/items/A/adjustments", json!({"delta": 1})).await;
    };
    let sleepers =
        "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
    let mut orders = (0..).map(|order| format!("o-{order}"));
    // A payment can miss them by a second: on a busy machine, or while the connection is cold.
    eventually("a payment passes an adjustment", async || {
        let id = orders.next()?;
        world.reserve(&id, &id, None, "A", 1).await.expect(201);
        let pay = async {
            eventually("one runs", async || (world.sql.value(sleepers).await == 1).then_some(())).await;
            world.confirm(&id, Some(&id)).await.expect(200);
        };
        tokio::join!(join_all((0..3).map(adjust)), pay);
        (world.sql.value("select kind from earmark.ledger order by at desc limit 1").await == "adjust").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_first_start_needs_only_one_connection() {
    let database = Database::empty_on(Host { owner: true, serializable: false, pgbouncer: None }).await;
    let admin = database.admin().await;
    admin.run(&format!("alter database {} connection limit 2", database.name)).await;
    let mut process = Process::spawn(Process::command(&database).env_remove("EARMARK_ADMIN_KEY"));
    process.url().await;
    assert!(process.first_key_file().await.is_some());
}
