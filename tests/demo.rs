//! `earmark demo`.

mod queues;
mod watch;

use nix::sys::signal::Signal;
use serde_json::Value;
use tokio::process::Command;

use crate::support::internals::{damage, locks, stored};
use crate::support::{Database, Process, Session, World, eventually};

const SMALL: [&str; 6] = ["--units", "40", "--buyers", "400", "--connections", "16"];
/// Too large to finish before a test interrupts it.
const ENDLESS: [&str; 6] = ["--units", "100000", "--buyers", "1000000", "--connections", "8"];

struct Run {
    code: Option<i32>,
    printed: String,
}

impl Run {
    async fn of(command: &mut Command) -> Self {
        let output = command.output().await.unwrap();
        Self {
            code: output.status.code(),
            printed: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        }
    }

    #[track_caller]
    fn expect(self, code: i32, text: &str) -> Self {
        assert!(self.code == Some(code) && self.printed.contains(text), "exit {:?}\n{}", self.code, self.printed);
        self
    }

    /// What follows the label in each section that has it.
    fn lines(&self, label: &str) -> Vec<&str> {
        self.printed.lines().filter_map(|line| Some(line.strip_prefix("  ")?.strip_prefix(label)?.trim())).collect()
    }

    fn counts(&self, label: &str) -> Vec<u64> {
        let first_number = |line: &str| line.split(' ').next().unwrap().replace(',', "").parse().unwrap();
        self.lines(label).into_iter().map(first_number).collect()
    }
}

fn demo(database: &Database, args: &[&str]) -> Command {
    let mut command = Process::bare_command();
    command.env("DATABASE_URL", database.target.url()).arg("demo").args(args);
    command
}

async fn assert_nothing_left(sql: &Session) {
    let tables = stored::rows_of_other_shops(sql).await;
    assert!(tables.len() > 10);
    for (table, left) in tables {
        assert_eq!(left, 0, "rows are left in {table}");
    }
    assert_eq!(sql.value("select count(*) from pg_namespace where nspname ~ '^earmark_demo'").await, 0);
}

async fn wait_for(sql: &Session, condition: &str) {
    eventually(condition, async || (sql.value(&format!("select {condition}")).await == true).then_some(())).await;
}

#[tokio::test]
async fn sells_every_unit_once_and_leaves_a_new_database_its_first_key() {
    let database = Database::empty().await;
    let run = Run::of(&mut demo(&database, &SMALL)).await.expect(0, "Every check passed");
    assert_eq!(run.lines("paid for"), ["40 of 40"]);
    assert_eq!(["winners", "oversold", "undersold", "over the limit"].map(|label| run.counts(label)[0]), [40, 0, 0, 0]);
    let unpaid = run.counts("unpaid holds")[0];
    assert!(unpaid > 0 && run.counts("reserve") == [40 + unpaid], "{}", run.printed);
    for outcome in ["replayed", "limit_reached", "sold_out"] {
        assert!(run.lines("reserve")[0].contains(outcome), "{}", run.printed);
    }
    assert!(!run.printed.contains("em_"), "a key was printed");
    assert_nothing_left(&database.session().await).await;

    let server = Process::spawn(Process::command(&database).env_remove("EARMARK_ADMIN_KEY"));
    assert!(server.first_key_file().await.is_some());
}

#[tokio::test]
async fn a_kept_shop_holds_what_was_reported_even_with_few_buyers() {
    let database = Database::new().await;
    let settings = [("EARMARK_DEMO_UNITS", "100"), ("EARMARK_DEMO_BUYERS", "30"), ("EARMARK_DEMO_KEEP", "true")];
    let run = Run::of(demo(&database, &[]).envs(settings)).await.expect(0, "nobody else was willing to pay");
    let sql = database.session().await;
    let winners = sql.rows("select buyer from earmark.reservations where state = 'confirmed'").await;
    assert_eq!(run.counts("winners"), [winners.len() as u64]);
    assert!((1..30).contains(&winners.len()));
    for named in run.lines("winners")[0].split_once("first: ").unwrap().1.trim_end_matches(')').split(", ") {
        assert!(winners.iter().any(|winner| winner["buyer"] == named), "{named} did not win");
    }

    sql.run(run.lines("to remove it:")[0].split('"').nth(1).unwrap()).await;
    assert_nothing_left(&sql).await;
}

#[tokio::test]
async fn read_then_write_oversells_to_a_crowd_and_not_to_a_single_buyer() {
    let database = Database::new().await;
    let run = Run::of(demo(&database, &SMALL).arg("--compare")).await.expect(0, "Read-then-write");
    let (paid, oversold) = (run.counts("paid for"), run.counts("oversold"));
    assert!(paid[0] > 40 && paid[1] == 40 && oversold == [paid[0] - 40, 0], "{}", run.printed);

    let output = demo(&database, &["--compare", "--buyers", "1", "--json"]).output().await.unwrap();
    assert!(output.status.success() && String::from_utf8(output.stderr).unwrap().contains("did not oversell"));
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(summary["ok"] == true && summary["earmark"]["units"] == 1000, "{summary}");
    assert_eq!(summary["read_then_write"]["oversold"], 0);
    assert_nothing_left(&database.session().await).await;
}

#[tokio::test]
async fn rehearses_against_a_running_server_and_leaves_its_shop_alone() {
    let world = World::new().await;
    world.sale("drop", "SHOE-42", 5).await;
    let url = format!("{}/", world.api.url);
    let run = Run::of(demo(&world.database, &SMALL).args(["--url", &url])).await.expect(0, &world.api.url);
    assert_eq!(run.lines("paid for"), ["40 of 40"]);
    assert!(world.process.printed().contains("/v1/reservations"));
    assert_eq!(world.figures("SHOE-42").await, [5, 0, 5, 0, 0, 0]);
    assert_nothing_left(&world.sql).await;

    let other = Database::new().await;
    Run::of(demo(&other, &SMALL).args(["--url", &url])).await.expect(1, "the same DATABASE_URL");
    assert_nothing_left(&other.session().await).await;
}

#[tokio::test]
async fn buyers_retry_busy_and_a_damaged_shop_fails() {
    let database = Database::new().await;
    let sql = database.session().await;
    let locker = database.session().await;
    locker.run(&format!("begin; {}", locks::ARRIVALS)).await;
    let mut process = Process::spawn(demo(&database, &SMALL).args(["--log", "info"]));
    eventually("a buyer is told busy", async || process.printed().contains("status=503").then_some(())).await;
    locker.run(&format!("{}; commit", damage::stray_quota("%", "%", "nobody"))).await;

    let code = process.wait().await.code();
    let printed =
        eventually("it reports", async || Some(process.printed()).filter(|text| text.contains("check"))).await;
    let run = Run { code, printed }.expect(1, "A check FAILED");
    assert!(run.lines("reserve")[0].contains("busy") && run.lines("audit")[0].contains("FAILED"), "{}", run.printed);
    assert_eq!(run.lines("paid for"), ["40 of 40"]);
    assert_nothing_left(&sql).await;
}

#[tokio::test]
async fn an_interrupted_demo_cleans_up() {
    let world = World::new().await;
    let selling = "exists (select 1 from earmark.reservations where state = 'confirmed')";
    let comparing = "exists (select from pg_tables where schemaname ~ '^earmark_demo' and tablename = 'orders')";
    let entering = "exists (select 1 from earmark.reservations where state = 'queued')";
    for (args, under_way) in [
        (&[][..], selling),
        (&["--url", &world.api.url], selling),
        (&["--compare"], comparing),
        (&["--mode", "draw"], entering),
    ] {
        let mut process = Process::spawn(demo(&world.database, &ENDLESS).args(args));
        wait_for(&world.sql, under_way).await;
        process.signal(Signal::SIGINT);
        assert_eq!(process.wait().await.code(), Some(1));
        eventually("it says why", async || process.printed().contains("interrupted").then_some(())).await;
        assert_nothing_left(&world.sql).await;
    }
}

#[tokio::test]
async fn bad_settings_are_refused_and_change_nothing() {
    let database = Database::empty().await;
    for (flag, value) in [
        ("--units", "0"),
        ("--units", "1000001"),
        ("--buyers", "0"),
        ("--buyers", "10000001"),
        ("--connections", "1"),
        ("--connections", "10001"),
        ("--seed", "x"),
        ("--mode", "lottery"),
        ("--seconds", "3"),
        ("--seconds", "60"),
        ("--url", "127.0.0.1:0"),
        ("--url", "ftp://127.0.0.1:0"),
        ("--url", "http://me:secret@127.0.0.1:0"),
    ] {
        let run = Run::of(&mut demo(&database, &[flag, value])).await.expect(2, flag);
        assert!(!run.printed.contains("secret"));
    }
    for (args, cause) in [
        (&["--watch", "--compare"][..], "--compare cannot go with --watch"),
        (&["--watch", "--json"], "--json cannot go with --watch"),
        (&["--watch", "--url", "http://127.0.0.1:0"], "--url cannot go with --watch"),
        (&["--watch", "--buyers", "1001"], "1,000 at most with --watch"),
        (&["--mode", "queue", "--admit-per-second", "1"], "--admit-per-second needs --watch"),
        (&["--watch", "--admit-per-second", "1"], "--admit-per-second needs --mode queue or --mode draw"),
        (&["--watch", "--mode", "queue", "--admit-per-second", "0"], "--admit-per-second"),
        (&["--mode", "queue", "--buyers", "1000001"], "1,000,000 at most with a queue"),
        (&["--listen", "127.0.0.1:0", "--url", "http://127.0.0.1:0"], "--listen"),
    ] {
        Run::of(&mut demo(&database, args)).await.expect(2, cause);
    }
    assert!(!stored::is_installed(&database.session().await).await);
}
