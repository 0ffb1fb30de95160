//! `earmark demo --mode queue` and `--mode draw`, against what the database says happened.

use serde_json::Value;

use super::{Run, assert_nothing_left, demo};
use crate::support::internals::stored;
use crate::support::{Database, Session};

const CROWD: [&str; 6] = ["--units", "60", "--buyers", "300", "--connections", "16"];

/// Plays the sale in a shop that is kept, and compares the report with that shop.
async fn play(mode: &str) -> (Run, Session, Database) {
    let database = Database::new().await;
    let run = Run::of(demo(&database, &CROWD).args(["--mode", mode, "--keep"])).await.expect(0, "Every check passed");
    assert_eq!((run.lines("paid for"), run.counts("out of turn")), (vec!["60 of 60"], vec![0]));

    let sql = database.session().await;
    let mut counts = Vec::new();
    for state in ["confirmed", "released", "expired", "rejected"] {
        let count = sql.value(&format!("select count(*) from earmark.reservations where state = '{state}'")).await;
        counts.push(count.as_u64().unwrap());
    }
    let [paid, let_go, expired, rejected] = counts[..] else { unreachable!() };
    assert!(paid == 60 && rejected > 0, "{}", run.printed);
    assert_eq!(run.lines("unpaid holds"), [format!("{} ({let_go} let go, {expired} expired)", let_go + expired)]);
    assert_eq!(run.lines("rejected"), [format!("{rejected}, once all was sold")]);
    assert_eq!(
        (run.counts("served"), run.counts("reserve")),
        (vec![paid + let_go + expired], vec![paid + let_go + expired + rejected])
    );
    (run, sql, database)
}

fn assert_first_winners(run: &Run, names: Value) {
    assert_eq!(run.lines("winners"), [format!("60 (first: {})", names.as_str().unwrap())]);
}

#[tokio::test]
async fn a_queue_passes_unpaid_units_to_the_next_waiters() {
    let (run, sql, _database) = play("queue").await;
    assert!(
        !run.lines("unpaid holds")[0].contains("(0 ") && !run.lines("unpaid holds")[0].contains(" 0 "),
        "{}",
        run.printed
    );
    assert_first_winners(&run, stored::first_paying_waiters(&sql).await);

    sql.run(run.lines("to remove it:")[0].split('"').nth(1).unwrap()).await;
    assert_nothing_left(&sql).await;
}

#[tokio::test]
async fn a_draw_shows_its_hash_first_and_serves_in_the_order_of_its_seed() {
    let (run, sql, _database) = play("draw").await;
    let sale = &sql.rows("select seed_hash, seed from earmark.sales").await[0];
    let [hash, seed] = ["seed_hash", "seed"].map(|field| run.printed.find(sale[field].as_str().unwrap()).unwrap());
    assert!(hash < seed && run.counts("draw") == [300], "{}", run.printed);
    let first = "select string_agg(buyer, ', ' order by lot)
                 from (select r.buyer, sha256(convert_to(s.seed || ':' || r.id, 'UTF8')) as lot
                       from earmark.reservations r, earmark.sales s where r.state = 'confirmed' order by 2 limit 3) w";
    assert_first_winners(&run, sql.value(first).await);

    sql.run(run.lines("to remove it:")[0].split('"').nth(1).unwrap()).await;
    assert_nothing_left(&sql).await;
}
