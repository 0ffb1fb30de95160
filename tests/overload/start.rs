//! A database that goes silent while a process starts. The fault test does the same with a promotion.

use super::proxy::{Mode, Proxy};
use crate::support::internals::locks;
use crate::support::{Database, Process, eventually};

#[tokio::test]
async fn a_start_waits_out_a_lock_but_not_a_silent_database() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    let (locker, url) = (world.database.session().await, format!("{} connect_timeout=2", proxy.url()));
    drop(world.process);
    locker.run(&format!("begin; {}", locks::MIGRATIONS)).await;
    let commands: [&[&str]; 3] = [&["serve"], &["worker", "--no-migrate"], &["migrate"]];
    let mut processes =
        commands.map(|words| Process::spawn(Process::command(&world.database).args(words).env("DATABASE_URL", &url)));
    let waiting = "select count(*) from pg_stat_activity where datname = current_database()
                   and wait_event = 'relation' and query_start < clock_timestamp() - interval '3 seconds'";
    eventually("all have waited past their limit", async || (world.sql.value(waiting).await == 3).then_some(())).await;

    proxy.switch(Mode::Hang);
    for process in &mut processes {
        eventually("it gives up", async || process.printed().contains("has not answered for 2 s").then_some(())).await;
        assert_eq!(process.wait().await.code(), Some(3));
    }
}

#[tokio::test]
async fn a_long_start_outlasts_a_lost_connection_and_ends_with_3_where_none_is_to_be_had() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    let (locker, url) = (world.database.session().await, format!("{} connect_timeout=2", proxy.url()));
    drop(world.process);
    locker.run(&format!("begin; {}", locks::MIGRATIONS)).await;
    let mut process = Process::spawn(Process::command(&world.database).arg("serve").env("DATABASE_URL", &url));
    let waiting = "from pg_stat_activity where datname = current_database() and wait_event = 'relation'";
    let end_it = format!(
        "select count(pg_terminate_backend(pid, 30000)) {waiting} and query_start < clock_timestamp() - interval '3 s'"
    );
    eventually("it is cut off past its limit", async || (world.sql.value(&end_it).await != 0).then_some(())).await;
    let count = format!("select count(*) {waiting}");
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
        let end_it = format!(
            "select count(pg_terminate_backend(pid, 30000)) from pg_stat_activity
             where datname = current_database() and wait_event = 'relation' and query ~ '{step}'"
        );
        eventually("it is cut off", async || (admin.value(&end_it).await != 0).then_some(())).await;
        locker.run("commit").await;
        process.url().await;
    }
}
