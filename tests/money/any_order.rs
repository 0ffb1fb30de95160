//! In whatever order the calls arrive, no payment is both refunded and spent, and none is forgotten.

use serde_json::Value;

use crate::support::internals::clock;
use crate::support::{Database, Session};

/// Each `#` becomes the number of the order. The holds `a` and `b` exist from the start, and `new` does not.
const SETS: [[&str; 5]; 5] = [
    ["reserve('new#', 'u', 'A')", "confirm('new#')", "confirm('new#', 'p#')", SETTLE, "release('new#')"],
    ["confirm('a#')", STALE, "confirm('a#', 'q#')", DEADLINE, "confirm('a#', 'p#')"],
    ["confirm('a#')", STALE, "release('a#')", SETTLE, "confirm('b#', 'p#')"],
    ["confirm('a#', 'p#', allow_late => false)", "confirm('b#', 'p#')", DEADLINE, "confirm('a#')", "confirm('b#')"],
    ["confirm('new#', 'p#')", SETTLE, STALE, "confirm('a#', 'p#')", "confirm('a#')"],
];
const STALE: &str = "confirm('a#', 'p#', expected_version => 9)";
const SETTLE: &str = "settle_payment('p#')";
const DEADLINE: &str = "the deadline passes";

fn orders_of(calls: &[&'static str]) -> Vec<Vec<&'static str>> {
    if calls.is_empty() {
        return vec![Vec::new()];
    }
    let beginning_with = |n: usize| {
        let rest = orders_of(&[&calls[..n], &calls[n + 1..]].concat());
        rest.into_iter().map(move |rest| [&calls[n..=n], &rest[..]].concat())
    };
    (0..calls.len()).flat_map(beginning_with).collect()
}

/// Plays the calls, and then ends the holds that are left.
async fn play(sql: &Session, number: usize, calls: &[&str]) {
    let start = ["reserve('a#', 'u', 'A')", "reserve('b#', 'u', 'A')"];
    let end = ["release('a#')", "release('b#')", "release('new#')"];
    let statements = start.iter().chain(calls).chain(&end).map(|call| match *call {
        DEADLINE => clock::unnoticed_deadline("a#") + ";",
        call => format!("select earmark.{call};"),
    });
    sql.run(&statements.collect::<String>().replace('#', &number.to_string())).await;
}

#[tokio::test]
async fn no_payment_is_both_refunded_and_spent_and_none_is_forgotten() {
    let database = Database::new().await;
    let sql = database.session().await;
    sql.run("select earmark.put_item('A'), earmark.adjust('stock', 'A', 100000)").await;
    let games: Vec<_> = SETS.iter().flat_map(|set| orders_of(set)).collect();
    for (number, calls) in games.iter().enumerate() {
        play(&sql, number, calls).await;
    }
    sql.run("call earmark.maintain()").await;

    let orders = sql.rows("select id, payment from earmark.reservations where state = 'confirmed'").await;
    let owed = sql.rows("select * from earmark.unmatched_payments").await;
    let order = |id: &Value| orders.iter().find(|order| order["id"] == *id);
    let is_spent = |payment: &Value| orders.iter().any(|order| order["payment"] == *payment);
    let game = |row: &Value| &games[row["payment"].as_str().unwrap()[1..].parse::<usize>().unwrap()];
    let is_paid_otherwise = |row: &Value| {
        order(&row["reservation"])
            .is_none_or(|order| order["payment"].is_string() && order["payment"] != row["payment"])
    };
    for row in &owed {
        assert!(is_paid_otherwise(row), "goods and a refund: {row} after {:?}", game(row));
    }
    let stray = sql.rows("select * from earmark.find_unmatched_payments(code => 'not_found', max_rows => 10000)").await;
    for row in &stray {
        assert!(!is_spent(&row["payment"]), "listed and spent: {row} after {:?}", game(row));
    }

    for (number, calls) in games.iter().enumerate() {
        for call in calls.iter().filter(|call| call.starts_with("confirm")) {
            let names: Vec<Value> = call.replace('#', &number.to_string()).split('\'').map(Value::from).collect();
            let (id, Some(payment)) = (&names[1], names.get(3)) else { continue };
            let is_listed =
                owed.iter().chain(&stray).any(|row| row["payment"] == *payment && row["reservation"] == *id);
            let has_bought = match order(id) {
                Some(order) => order["payment"] == *payment || order["payment"].is_null(),
                None => call.contains("new") && is_spent(payment),
            };
            assert!(is_listed || has_bought, "{call} left no trace in {calls:?}");
        }
    }
    let events = "select count(*) from earmark.events where type = 'earmark.payment.unmatched'";
    let is_refunded_as_stray = |row: &&Value| {
        stray.iter().any(|s| {
            s["payment"] == row["payment"] && s["settled_at"] == row["settled_at"] && !s["settled_at"].is_null()
        })
    };
    assert_eq!(sql.value(events).await, owed.len() - owed.iter().filter(is_refunded_as_stray).count());
    assert!(stray.iter().chain(&owed).filter(|row| row["settled_at"].is_string()).count() > 50);
    assert_eq!(sql.value("select count(*) from earmark.audit()").await, 0);
}
