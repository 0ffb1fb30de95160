//! Upgrades under load, with old and new processes side by side.

use serde_json::json;
use tokio::process::Command;

use super::crowd::Crowd;
use super::site::{fails, succeeds};
use crate::support::{ADMIN_KEY, Api, Database, Process, Session, World, eventually};

const INSTALLERS_LOCK: i64 = i64::from_be_bytes(*b"earmark\0");

/// Makes the database that of a release without heartbeats.
const DROP_HEARTBEATS: &str = r"
    do $$
    declare
        v_text text;
    begin
        for v_text in select pg_get_functiondef(oid) from pg_proc
                      where pronamespace = 'earmark_core'::regnamespace and prosrc ~ 'setval\(''\w+_heartbeat' loop
            execute regexp_replace(v_text, 'perform setval\(''\w+_heartbeat[^;]*', 'null');
        end loop;
    end $$;
    drop sequence earmark_core.job_heartbeat, earmark_core.delivery_heartbeat";
const LOWER_REVISION: &str = "update earmark_core.installation set sql_revision = 0";
const REVISION: &str = "select sql_revision from earmark_core.installation";

fn earmark(database: &Database, line: &str) -> Command {
    let mut command = Process::command(database);
    command.args(line.split(' ')).env("EARMARK_LOG", "info");
    command
}

async fn until_logged(process: &Process, words: &str) {
    eventually(words, async || process.printed().contains(words).then_some(())).await;
}

async fn reader_of_stock(database: &Database) -> Session {
    let reader = database.session().await;
    reader.run("begin isolation level read committed; select from earmark.stock").await;
    reader
}

#[tokio::test]
async fn an_upgrade_under_load_fails_no_request() {
    let database = Database::new().await;
    let sql = database.session().await;
    sql.run(DROP_HEARTBEATS).await;
    let (process, api) = Process::serve(&database, &[]).await;
    let world = World { api, sql, process, database };
    let (database, sql) = (&world.database, &world.sql);
    world.sale("drop", "A", 1_000_000).await;
    let crowd = Crowd::start(database, &world.api).await;
    crowd.gets_through().await;

    // A migration waits for a long reader, and nothing queues behind it.
    sql.run(&format!("delete from earmark_core.migrations where name = 'heartbeats'; {LOWER_REVISION}")).await;
    let reader = reader_of_stock(database).await;
    let mut new = Process::spawn(&mut earmark(database, "serve"));
    until_logged(&new, "waiting for open transactions").await;
    crowd.gets_through().await;
    assert_eq!(sql.value(REVISION).await, 0);
    reader.run("commit").await;
    crowd.also_use(Api::new(&new.url().await, ADMIN_KEY));
    crowd.gets_through().await;
    let has_beaten = "select last_value > 0 from earmark_core.job_heartbeat";
    eventually("the new functions run", async || (sql.value(has_beaten).await == true).then_some(())).await;

    // A reader slips in before the locks are taken, and then wants what the upgrade holds. The upgrade gives way.
    sql.run(LOWER_REVISION).await;
    let gate = database.session().await;
    gate.run(&format!("begin; select pg_advisory_xact_lock({INSTALLERS_LOCK})")).await;
    let mut migrate = Process::spawn(&mut earmark(database, "migrate"));
    let waiting = |kind: &str| {
        format!(
            "select exists (select from pg_locks l join pg_database d on d.oid = l.database
                            where d.datname = current_database() and not l.granted and l.locktype = '{kind}')"
        )
    };
    eventually("the upgrade is at the gate", async || (sql.value(&waiting("advisory")).await == true).then_some(()))
        .await;
    let reader = reader_of_stock(database).await;
    gate.run("commit").await;
    eventually("the upgrade meets the reader", async || {
        (sql.value(&waiting("relation")).await == true || migrate.printed().contains("try again")).then_some(())
    })
    .await;
    reader.run("select from earmark.unmatched_payments; select from earmark.api_keys").await;
    until_logged(&migrate, "try again").await;
    crowd.gets_through().await;
    reader.run("commit").await;
    assert!(migrate.wait().await.success(), "{}", migrate.printed());
    until_logged(&migrate, "migrated the database").await;
    crowd.gets_through().await;

    // The reverse: a later release has been here, and a process of this one starts.
    sql.run(
        "update earmark_core.installation set sql_revision = sql_revision + 1, sql_checksum = 'later';
         insert into earmark_core.migrations values (999, 'later', '2999-01-01T00:00:00Z', '1')",
    )
    .await;
    let (old, api) = Process::serve(database, &[]).await;
    crowd.also_use(api);
    crowd.gets_through().await;
    assert_eq!(sql.value("select sql_checksum from earmark_core.installation").await, "later");

    let (sold, busy) = crowd.finish().await;
    let logs = [&world.process, &new, &migrate, &old].map(Process::printed).concat();
    assert!(!logs.contains(" ERROR "), "{logs}");
    // A request waits three seconds for a lock. Only a starved machine makes a pause come near that.
    let pauses = logs.split("paused_ms=").skip(1).map(|rest| rest.lines().next().unwrap().parse::<u64>().unwrap());
    let pauses: Vec<u64> = pauses.collect();
    println!("{sold} units sold, {busy} answers of busy, pauses of {pauses:?} ms");
    assert!(pauses.len() == 2 && (busy == 0 || pauses.iter().any(|&pause| pause > 2000)));
    assert_eq!(world.figures("A").await[3..5], [0, sold as i64]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_request_that_waits_while_its_result_gains_a_column_is_answered() {
    let world = World::without_workers().await;
    let upgrade = "begin isolation level read committed; set local statement_timeout = '60s';
                   lock table earmark_core.shops; alter type earmark.sale_result add attribute later text";
    let commit_once_awaited = "
        do $$ begin
            while not exists (select from pg_stat_activity where datname = current_database()
                              and wait_event_type = 'Lock' and query ~ 'pause_sale') loop
                perform pg_sleep(0.002), pg_stat_clear_snapshot();
            end loop;
        end $$; commit";
    world.sql.run(upgrade).await;
    let request = world.api.post("/v1/sales/none/pause", json!({}));
    tokio::join!(request, world.sql.run(commit_once_awaited)).0.refused(404, "not_found");
}

#[tokio::test]
async fn another_build_of_this_version_is_replaced_only_on_request_and_a_failure_changes_nothing() {
    let database = Database::new().await;
    let sql = database.session().await;
    sql.run("update earmark_core.installation set sql_checksum = 'another'").await;
    for line in ["serve", "worker --no-migrate", "audit"] {
        fails(&mut earmark(&database, line), "another build").await;
    }
    succeeds(&mut earmark(&database, "migrate")).await;
    succeeds(&mut earmark(&database, "audit")).await;

    // The migration runs, and then a view cannot be replaced.
    sql.run(DROP_HEARTBEATS).await;
    sql.run(&format!("delete from earmark_core.migrations where name = 'heartbeats'; {LOWER_REVISION}")).await;
    sql.run("alter view earmark.stock rename column sku to item").await;
    fails(&mut earmark(&database, "migrate"), "cannot change name of view column").await;
    assert_eq!(sql.value("select to_regclass('earmark_core.job_heartbeat') is null").await, true);
    assert_eq!(sql.value(REVISION).await, 0);

    sql.run("update earmark_core.migrations set checksum = '1' where version = 1").await;
    fails(&mut earmark(&database, "migrate"), "V1 is not this build's").await;
}
