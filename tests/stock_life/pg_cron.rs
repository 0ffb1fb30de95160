//! Postgres alone does the background work.

use std::time::Duration;

use earmark::internals::{Embedded, migrate};

use super::{brief, prepare};
use crate::support::{Database, Session};

#[tokio::test]
#[ignore = "needs pg_cron"]
async fn pg_cron_expires_holds_ends_sales_and_numbers_events() {
    let folder = tempfile::tempdir().unwrap();
    let settings = [
        ("shared_preload_libraries", "pg_cron"),
        ("cron.database_name", "earmark"),
        // The embedded server has no TCP port for pg_cron to connect to.
        ("cron.use_background_workers", "on"),
    ];
    let server = Embedded::start_with(&folder.path().join("data"), &settings).await.unwrap();
    let home = Session::open(&server.target()).await;
    home.run("create extension pg_cron").await;
    home.run("create database elsewhere").await;

    let mut sessions = Vec::new();
    for target in [server.target(), server.target().with_database("elsewhere")] {
        migrate(&target).await.unwrap();
        let sql = Session::open(&target).await;
        let sale = r#"put_sale('drop', '[{"sku": "A", "quantity": 2}]')"#;
        prepare(&sql, &["put_item('A')", "adjust('k', 'A', 5)", sale]).await;
        let hold = "reserve('o', 'ann', 'A', sale => 'drop', hold_seconds => 1)";
        prepare(&sql, &[hold, "put_sale('drop', ends_at => clock_timestamp() + '1 second')"]).await;
        sessions.push(sql);
    }
    assert_eq!(home.call("schedule_maintenance('often')").await["outcome"], "invalid_request");
    tokio::time::sleep(Duration::from_secs(1)).await;
    prepare(&home, &["schedule_maintenance('0 0 1 1 *')", "schedule_maintenance()"]).await;
    assert_eq!(home.value("select count(*) from cron.job").await, 1);
    let runbook = include_str!("../../docs/runbook.md");
    let from_afar = runbook.lines().find(|line| line.contains("cron.schedule_in_database(")).unwrap();
    home.run(&from_afar.replace("'shop'", "'elsewhere'")).await;

    // pg_cron 1.4 runs once a minute.
    let runs = "select distinct on (jobid) status, return_message from cron.job_run_details where end_time is not null";
    for _ in 0..300 {
        if home.rows(runs).await.len() == 2 {
            break;
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    let runs = home.rows(runs).await;
    assert_eq!(brief(&runs, "status"), ["succeeded"; 2], "{runs:?}");
    for sql in sessions {
        assert_eq!(brief([&sql.call("get_item('A')").await], "available in_sales held"), ["5 0 0"]);
        let ends = "select type from earmark.events where type ~ 'expired|ended' order by type";
        assert_eq!(brief(&sql.rows(ends).await, "type"), ["earmark.reservation.expired", "earmark.sale.ended"]);
    }
    server.stop().await;
}

#[tokio::test]
async fn without_pg_cron_the_refusal_points_to_the_runbook() {
    let database = Database::new().await;
    let answer = database.session().await.call("schedule_maintenance()").await;
    assert_eq!(answer["outcome"], "not_found");
    let section = answer["detail"].as_str().unwrap().split('"').nth(1).unwrap();
    assert!(include_str!("../../docs/runbook.md").contains(&format!("\n## {section}\n")));
}
