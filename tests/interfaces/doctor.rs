//! `earmark doctor` notices each fault of an installation, and changes nothing.

use earmark::internals::Target;
use serde_json::{Value, json};

use super::Run;
use crate::support::internals::{clock, damage, stored};
use crate::support::{Database, Process, World, eventually};

pub struct Diagnosis(Vec<Value>);

impl Diagnosis {
    pub async fn of(target: &Target, args: &[&str]) -> Self {
        let mut command = Process::bare_command();
        let run = Run::of(command.env("DATABASE_URL", target.url()).args(["doctor", "--json"]).args(args)).await;
        let checks = run.json()["checks"].as_array().unwrap_or_else(|| panic!("{}", run.errors)).clone();
        let ok = checks.iter().all(|check| check["status"] != "fail");
        assert_eq!((run.code, &run.json()["ok"]), (if ok { 0 } else { 1 }, &json!(ok)));
        Self(checks)
    }

    pub fn has(&self, check: &str, status: &str, words: &str) -> bool {
        let says = |found: &Value| found["detail"].as_str().unwrap().contains(words);
        self.0.iter().any(|found| found["check"] == check && found["status"] == status && says(found))
    }

    /// Each is a check, its status and words of its detail.
    #[track_caller]
    pub fn expect(&self, findings: &[(&str, &str, &str)]) {
        for (check, status, words) in findings {
            assert!(self.has(check, status, words), "no {status} of {check} with {words:?} in {:#}", json!(self.0));
        }
    }
}

async fn until(world: &World, args: &[&str], check: &str, status: &str) -> Diagnosis {
    eventually(&format!("{check} is {status}"), async || {
        Some(Diagnosis::of(&world.database.target, args).await).filter(|diagnosis| diagnosis.has(check, status, ""))
    })
    .await
}

#[tokio::test]
async fn a_sound_installation_is_ready() {
    let world = World::new().await;
    world.sale("drop", "A", 5).await;
    let sound = ["versions", "primary", "autovacuum", "locked_items", "lag", "deliveries", "audit", "orders"];
    let diagnosis = until(&world, &["--max-lag-seconds=600"], "workers", "ok").await;
    diagnosis.expect(&sound.map(|check| (check, "ok", "")));
    assert!(diagnosis.0.iter().all(|found| !found["detail"].as_str().unwrap().starts_with("not checked")));
}

#[tokio::test]
async fn it_neither_creates_nor_migrates_a_database() {
    let database = Database::empty().await;
    Diagnosis::of(&database.target, &[]).await.expect(&[("versions", "fail", "not migrated"), ("primary", "ok", "")]);
    assert!(!stored::is_installed(&database.session().await).await);

    let folder = tempfile::tempdir().unwrap();
    let run = Run::of(Process::bare_command().env("EARMARK_DATA_DIR", folder.path()).arg("doctor")).await;
    assert_eq!((run.code, folder.path().read_dir().unwrap().count()), (3, 0), "{}", run.errors);
}

#[tokio::test]
async fn it_notices_a_database_of_another_version() {
    let database = Database::new().await;
    let sql = database.session().await;
    sql.run(damage::OLDER_SQL).await;
    Diagnosis::of(&database.target, &[]).await.expect(&[("versions", "fail", "not migrated")]);
    assert_eq!(stored::sql_checksum(&sql).await, "older");

    sql.run(damage::SQL_OF_VERSION_999).await;
    Diagnosis::of(&database.target, &[]).await.expect(&[("versions", "fail", "Earmark 999.0.0, which is newer")]);
}

#[tokio::test]
async fn it_notices_that_nothing_works_in_the_background_even_when_idle() {
    let world = World::without_workers().await;
    let diagnose = async || Diagnosis::of(&world.database.target, &[]).await;
    diagnose().await.expect(&[("workers", "fail", "no sign"), ("lag", "ok", ""), ("deliveries", "ok", "")]);

    // Nothing is ever sent to it, since no worker runs.
    world.sql.call(&format!("create_webhook('{}/hook')", world.api.url)).await;
    let as_pg_cron_does = eventually("a round of maintain() is seen", async || {
        world.sql.run("call earmark.maintain()").await;
        Some(diagnose().await).filter(|diagnosis| diagnosis.has("workers", "ok", ""))
    });
    as_pg_cron_does.await.expect(&[("deliveries", "fail", "no worker delivers")]);

    for (silence, status) in [(10, "warn"), (600, "fail")] {
        clock::set_last_heartbeat(&world.sql, silence).await;
        diagnose().await.expect(&[("workers", status, "last ran")]);
    }

    let _worker = Process::spawn(Process::command(&world.database).arg("worker"));
    until(&world, &[], "workers", "ok").await;
    until(&world, &[], "deliveries", "ok").await;
}

#[tokio::test]
async fn it_notices_lag_and_leaves_the_work_undone() {
    let world = World::without_workers().await;
    world.sql.call(&format!("create_webhook('{}/hook')", world.api.url)).await;
    world.sale("drop", "A", 5).await;
    world.events("").await;
    world.reserve("o", "ann", Some("drop"), "A", 1).await.expect(201);
    world.age_holds(3600).await;

    Diagnosis::of(&world.database.target, &["--max-lag-seconds=0"]).await.expect(&[
        ("lag", "fail", "holds past their deadline: 1"),
        ("lag", "fail", "events without a position: 1"),
        ("deliveries", "warn", "behind"),
    ]);
    assert_eq!(world.sql.value("select overdue_holds + unsequenced_events from earmark.health").await, 2);
    Diagnosis::of(&world.database.target, &["--max-lag-seconds=9000"]).await.expect(&[("lag", "ok", "")]);
}

#[tokio::test]
async fn it_notices_a_queue_that_nobody_serves() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    let sale = json!({"mode": "queue", "items": [{"sku": "A", "quantity": 5}]});
    world.api.put("/v1/sales/drop", sale).await.expect(201);
    assert_eq!(world.sql.call("reserve('o', 'ann', 'A', sale => 'drop')").await["state"], "queued");
    Diagnosis::of(&world.database.target, &["--max-lag-seconds=0"]).await.expect(&[("lag", "fail", "a queue")]);
}

#[tokio::test]
async fn it_notices_an_open_transaction_and_the_item_that_it_locks() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    let holder = world.database.session().await;
    let pid = format!("pid {}", holder.value("select pg_backend_pid()").await);
    holder.run("begin; select earmark.reserve('o', 'ann', 'A')").await;
    let strict = ["--max-transaction-seconds=1"];
    let diagnosis = until(&world, &strict, "locked_items", "fail").await;
    diagnosis.expect(&[("locked_items", "fail", &format!("A is locked by {pid}")), ("transactions", "warn", &pid)]);

    holder.run("commit").await;
    Diagnosis::of(&world.database.target, &strict)
        .await
        .expect(&[("locked_items", "ok", ""), ("transactions", "ok", "")]);
}

#[tokio::test]
async fn it_notices_what_needs_a_person() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    for id in ["released", "short"] {
        world.reserve(id, "ann", None, "A", 1).await.expect(201);
    }
    world.release("released").await.expect(200);
    world.confirm("released", Some("pay-1")).await.refused(409, "wrong_state");
    world.api.post_once("/v1/items/A/counts", json!({"on_hand": 0})).await.expect(200);
    for name in ["failing", "gone"] {
        world.sql.call(&format!("create_webhook('{}/{name}')", world.api.url)).await;
    }
    let damage = [
        "select earmark.put_item('B' || n), earmark.adjust('k' || n, 'B' || n, 1) from generate_series(1, 25) n".into(),
        damage::phantom_units("B%", 1),
        damage::failing_webhooks("%failing", 100, "refused\x1b[2J"),
        damage::gone_webhooks("%gone"),
        damage::dead_delivery("%", "A", "{}"),
    ];
    world.sql.run(&damage.join("; ")).await;
    world.sql.run(damage::NO_AUTOVACUUM).await;

    Diagnosis::of(&world.database.target, &[]).await.expect(&[
        ("orders", "warn", "unmatched payments: 1"),
        ("orders", "warn", "items with a shortfall: 1"),
        ("audit", "fail", "B1"),
        ("audit", "fail", " more"),
        ("deliveries", "warn", "is failing: refused"),
        ("deliveries", "warn", "was disabled: gone"),
        ("deliveries", "warn", "dead deliveries: 1"),
        ("autovacuum", "warn", damage::UNVACUUMED_TABLE),
    ]);
    let run = Run::of(Process::command(&world.database).arg("doctor")).await;
    assert!(run.printed.contains("fail  audit") && !run.printed.contains('\x1b'), "{}", run.printed);
    assert_eq!((run.code, run.printed.matches("earmark.repair(").count()), (1, 1), "{}", run.printed);
}
