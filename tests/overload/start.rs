//! A database that goes silent while a process starts. The fault test does the same with a promotion.

use super::proxy::{Mode, Proxy};
use crate::support::internals::locks;
use crate::support::{Database, Process, Session, eventually};

const WAITING: &str = "from pg_stat_activity where datname = current_database() and wait_event = 'relation'";
const PAST_THE_LIMIT: &str = "query_start < clock_timestamp() - interval '3 seconds'";

async fn cut_off_a_waiter(sql: &Session, condition: &str) {
    let end_it = format!("select count(pg_terminate_backend(pid, 30000)) {WAITING} and {condition}");
    eventually("it is cut off", async || (sql.value(&end_it).await != 0).then_some(())).await;
}

#[tokio::test]
async fn a_start_waits_out_a_lock_but_not_a_silent_database() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    let (locker, url) = (world.database.session().await, format!("{} connect_timeout=2", proxy.url()));
    drop(world.process);
    locker.run(&format!("begin; {}", locks::MIGRATIONS)).await;
    let commands: [&[&str]; 3] = [&["serve"], &["worker", "--no-migrate"], &["migrate"]];
    let mut processes =
        commands.map(|words| Process::spawn(Process::command(&world.database).args(words).env("DATABASE_URL", &url)));
    let count = format!("select count(*) {WAITING} and {PAST_THE_LIMIT}");
    eventually("all have waited past their limit", async || (world.sql.value(&count).await == 3).then_some(())).await;

    proxy.switch(Mode::Hang);
    for process in &mut processes {
        eventually("it gives up", async || process.printed().contains("has not answered for 2 s").then_some(())).await;
        assert_eq!(process.wait().await.code(), Some(3));
    }
}

#[tokio::test]
async fn a_long_start_outlasts_lost_connections_and_ends_with_3_where_none_is_to_be_had() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    let (locker, url) = (world.database.session().await, format!("{} connect_timeout=2", proxy.url()));
    drop(world.process);
    locker.run(&format!("begin; {}", locks::MIGRATIONS)).await;
    let mut process = Process::spawn(Process::command(&world.database).arg("serve").env("DATABASE_URL", &url));
    cut_off_a_waiter(&world.sql, PAST_THE_LIMIT).await;
    cut_off_a_waiter(&world.sql, PAST_THE_LIMIT).await;
    let count = format!("select count(*) {WAITING}");
    eventually("it begins again", async || (world.sql.value(&count).await != 0).then_some(())).await;

    proxy.switch(Mode::Refuse);
    assert_eq!(process.wait().await.code(), Some(3), "{}", process.printed());
}

#[tokio::test]
async fn a_start_outlasts_a_connection_that_is_lost_before_or_once_the_pool_is_in_use() {
    let database = Database::new().await;
    let (locker, admin) = (database.session().await, database.admin().await);
    for (lock, step) in [(locks::MIGRATIONS, "migrations"), (locks::API_KEYS, "adopt_admin_key")] {
        locker.run(&format!("begin; {lock}")).await;
        let mut process = Process::spawn(Process::command(&database).args(["serve", "--no-migrate"]));
        cut_off_a_waiter(&admin, &format!("query ~ '{step}'")).await;
        locker.run("commit").await;
        process.url().await;
    }
}
