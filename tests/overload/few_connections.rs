//! More callers than connections.

use std::cell::RefCell;

use earmark::internals::{Pool, Share};
use futures_util::future::join_all;

use crate::support::{Database, Host, Process, Session, World, eventually};

/// A superuser is exempt from the limit.
const NO_SUPERUSER: Host = Host { owner: true, serializable: false, pgbouncer: None };
const NONE_FREE: &str = "no database connection is free";

/// The administrator's own connection counts.
async fn limit_connections(admin: &Session, database: &Database, most: i32) {
    admin.run(&format!("alter database {} connection limit {most}", database.name)).await;
}

async fn with_one_connection() -> World {
    let database = Database::empty_on(NO_SUPERUSER).await;
    let (process, api) = Process::serve(&database, &[]).await;
    let world = World { api, sql: database.admin().await, process, database };
    world.stock("A", 1000).await;
    let others = "from pg_stat_activity
                  where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()";
    limit_connections(&world.sql, &world.database, 2).await;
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
async fn an_urgent_call_waits_for_one_other_at_most() {
    let database = Database::empty_on(NO_SUPERUSER).await;
    let admin = database.admin().await;
    limit_connections(&admin, &database, 2).await;
    let pool = Pool::new(&database.target, 16).unwrap();
    let only = pool.get(Share::Any).await.unwrap();
    assert_eq!(pool.get(Share::Any).await.err().unwrap().to_string(), NONE_FREE);

    let served = RefCell::new(Vec::new());
    let take = async |share| {
        let _connection = pool.get(share).await.unwrap();
        served.borrow_mut().push(share);
    };
    let calls = [Share::Writes, Share::Any, Share::Reads, Share::Urgent].map(take);
    tokio::join!(biased; join_all(calls), async { drop(only) });
    assert_eq!(served.take(), [Share::Writes, Share::Urgent, Share::Any, Share::Reads]);
}

#[tokio::test]
async fn once_there_is_room_again_a_cold_connection_keeps_no_urgent_call_out() {
    let database = Database::empty_on(NO_SUPERUSER).await;
    let admin = database.admin().await;
    limit_connections(&admin, &database, 4).await;
    let pool = Pool::new(&database.target, 16).unwrap();
    let mut kept = Vec::new();
    for _ in 0..5 {
        kept.extend(pool.get(Share::Any).await);
    }
    assert_eq!(kept.len(), 3);

    limit_connections(&admin, &database, -1).await;
    let _cold = pool.get(Share::Any).await.unwrap();
    assert!(pool.get(Share::Urgent).await.is_ok());
}

#[tokio::test]
async fn a_share_that_is_used_up_leaves_the_others_their_connections() {
    let database = Database::empty().await;
    let pool = Pool::new(&database.target, 8).unwrap();
    let _report = pool.get(Share::Reports).await.unwrap();
    assert_eq!(pool.get(Share::Reports).await.err().unwrap().to_string(), NONE_FREE);
    assert!(pool.get(Share::Reads).await.is_ok());
}

#[tokio::test]
async fn a_first_start_needs_only_one_connection() {
    let database = Database::empty_on(NO_SUPERUSER).await;
    let admin = database.admin().await;
    limit_connections(&admin, &database, 2).await;
    let mut process = Process::spawn(Process::command(&database).env_remove("EARMARK_ADMIN_KEY"));
    process.url().await;
    assert!(process.first_key_file().await.is_some());
}
