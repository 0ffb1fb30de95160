//! No process works on the database of another version.

use futures_util::future::join_all;

use super::old_database::{earmark, fingerprint, of_0_1_0};
use super::site::{Site, fails, succeeds};
use crate::support::internals::stored;
use crate::support::{Database, Process, Session, eventually};

/// What an idle server of 0.1.0 sends every second.
const POLL: &str = "select * from earmark_core.sales_about_to_open()";

async fn named(database: &Database, name: &str) -> Session {
    let session = database.session().await;
    session.run(&format!("set application_name = '{name}'")).await;
    session
}

#[tokio::test]
async fn a_migration_refuses_to_start_under_an_older_process_and_names_it() {
    let database = of_0_1_0().await;
    let sql = database.session().await;
    let before = fingerprint(&sql).await;
    let (mut older, mut expected) = (Vec::new(), Vec::new());
    for (name, statement) in [("earmark", POLL), ("renamed", POLL), ("earmark/0.1.9 renamed", "select")] {
        let session = named(&database, name).await;
        expected.push(format!("pid {} ({name}, role", session.value("select pg_backend_pid()").await));
        // In a transaction it counts as busy, however slow the machine is.
        session.run(&format!("begin; {statement}")).await;
        older.push(session);
    }

    let output = earmark(&database, "serve").output().await.unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    let (_, refusal) = errors.split_once("an older Earmark is using it").expect(&errors);
    assert!(!output.status.success() && expected.iter().all(|name| refusal.contains(name)), "{errors}");
    assert_eq!(fingerprint(&sql).await, before);
}

#[tokio::test]
async fn a_worker_that_shows_nothing_else_is_known_by_its_heartbeat() {
    let database = of_0_1_0().await;
    let worker = named(&database, "renamed").await;
    let beat = "do $$ begin loop
                    perform setval('earmark_core.delivery_heartbeat', extract(epoch from clock_timestamp())::bigint),
                            pg_sleep(0.05);
                end loop; end $$";
    let pid = worker.value("select pg_backend_pid()").await;
    let mut migrate = earmark(&database, "migrate");
    tokio::select! {
        () = worker.run(beat) => unreachable!(),
        () = fails(&mut migrate, "an older Earmark is using it: a worker's heartbeat") => {}
    }
    database.session().await.run(&format!("select pg_terminate_backend({pid})")).await;
}

#[tokio::test]
async fn processes_that_start_together_upgrade_once_beside_psql_and_what_a_stopped_process_left() {
    let database = of_0_1_0().await;
    // `earmark psql` of 0.1.0 has this name too.
    let psql = named(&database, "earmark").await;
    psql.run("begin; select 1").await;
    // As a pooler keeps it.
    let left_over = named(&database, "earmark").await;
    left_over.run(POLL).await;

    let mut processes = [(); 3].map(|()| Process::spawn(&mut earmark(&database, "serve")));
    join_all(processes.iter_mut().map(Process::url)).await;
    let upgrades = || processes.iter().filter(|process| process.printed().contains("migrated the database")).count();
    eventually("the upgrade is logged", async || (upgrades() > 0).then_some(())).await;
    assert_eq!(upgrades(), 1);
}

#[tokio::test]
async fn what_0_1_0_reads_at_its_start_fails_and_says_why() {
    let database = Database::new().await;
    let query = "select array_agg(version) from earmark_core.migrations";
    let row = database.session().await.0.query_typed_one(query, &[]).await.unwrap();
    let error = anyhow::Error::from(row.try_get::<_, Vec<i32>>(0).unwrap_err());
    assert!(format!("{error:#}").contains("this database needs Earmark 0.2.0 or later"), "{error:#}");
}

#[tokio::test]
async fn a_newer_database_is_refused_and_so_is_its_backup() {
    let (database, site) = (Database::empty().await, Site::new());
    succeeds(&mut earmark(&database, "migrate")).await;
    let sql = database.session().await;
    sql.run("update earmark_core.installation set sql_revision = 12003004").await;
    let (before, cause) = (fingerprint(&sql).await, "Earmark 12.3.4, which is newer than this one");
    for line in ["serve", "serve --no-migrate", "worker", "migrate", "distribute", "audit", "keys create --role read"] {
        fails(&mut earmark(&database, line), cause).await;
    }
    assert_eq!(fingerprint(&sql).await, before);
    assert_eq!(sql.value("select count(*) from earmark.api_keys").await, 0);

    let (empty, file) = (Database::empty().await, site.path("backup"));
    succeeds(earmark(&database, "backup").env("DATABASE_URL", database.direct.url()).arg(&file)).await;
    fails(earmark(&empty, "restore").env("DATABASE_URL", empty.direct.url()).arg(&file), cause).await;
    assert!(!stored::is_installed(&empty.session().await).await);
}
