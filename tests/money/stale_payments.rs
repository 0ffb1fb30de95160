//! A payment that got `stale_version` waits for what becomes of its hold.

use serde_json::{Value, json};

use super::{confirm, unmatched, with_holds};
use crate::support::World;
use crate::support::internals::damage;

async fn pay_for_another_cart(world: &World, id: &str, payment: &str) {
    confirm(world, id, json!({"payment": payment, "expected_version": 9})).await.refused(409, "stale_version");
}

#[tokio::test]
async fn it_is_unmatched_however_the_hold_ends_without_it() {
    let ids = ["amended", "bulk", "late", "other", "plain", "released"];
    let world = with_holds(&ids).await;
    world.api.put("/v1/reservations/amended/lines", json!({"lines": [{"sku": "A", "quantity": 2}]})).await.expect(200);
    for id in ids.iter().chain(&ids) {
        pay_for_another_cart(&world, id, id).await;
    }
    assert_eq!(unmatched(&world).await, [""; 0]);

    world.release("released").await.expect(200);
    world.api.post("/v1/releases", json!({"buyer": "bulk"})).await.expect(200);
    world.confirm("other", Some("q")).await.expect(200);
    world.age_holds(1000).await;
    // The answer is the same as after a worker has expired the hold.
    world.confirm("late", Some("late")).await.refused(409, "expired");
    world.sql.run("call earmark.maintain()").await;
    let expected = [
        "amended amended expired",
        "bulk bulk wrong_state",
        "late late expired",
        "other other duplicate_payment",
        "plain plain expired",
        "released released wrong_state",
    ];
    assert_eq!(unmatched(&world).await, expected);
    world.confirm("plain", None).await.refused(409, "expired");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn it_is_unmatched_at_once_where_the_hold_is_overdue() {
    let world = with_holds(&["swept", "unswept"]).await;
    world.age_holds(1000).await;
    pay_for_another_cart(&world, "unswept", "p").await;
    assert_eq!(unmatched(&world).await, ["p unswept expired"]);
    world.sql.run("call earmark.maintain()").await;
    pay_for_another_cart(&world, "swept", "q").await;
    assert_eq!(unmatched(&world).await, ["p unswept expired", "q swept expired"]);
}

#[tokio::test]
async fn it_pays_for_the_hold_when_a_confirm_names_it_or_none() {
    let world = with_holds(&["named", "unnamed"]).await;
    for (id, payment) in [("named", "p"), ("unnamed", "q"), ("unnamed", "r")] {
        pay_for_another_cart(&world, id, payment).await;
    }
    assert_eq!(world.confirm("unnamed", None).await.expect(200)["payment"], "q");
    assert_eq!(world.confirm("named", Some("p")).await.expect(200)["payment"], "p");
    world.age_holds(1000).await;
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(unmatched(&world).await, ["r unnamed duplicate_payment"]);
}

#[tokio::test]
async fn a_snapshot_from_before_it_cannot_end_the_hold() {
    let world = with_holds(&["o"]).await;
    let caller = world.database.session().await;
    caller.run("begin isolation level repeatable read; select earmark.get_reservation('o')").await;
    pay_for_another_cart(&world, "o", "p").await;
    assert_eq!(caller.error("select earmark.release('o')").await.0, "40001");
}

#[tokio::test]
async fn the_audit_finds_one_whose_hold_was_ended_from_outside() {
    let world = with_holds(&["o"]).await;
    pay_for_another_cart(&world, "o", "p").await;
    world.assert_audit_clean().await;
    world.sql.run(&damage::wrong_state("o", "released")).await;
    let found = world.sql.value("select json_agg(subject) from earmark.audit() where kind = 'stranded_payment'").await;
    assert_eq!(found, Value::from(["o"]));
    world.sql.call("repair(false)").await;
    assert_eq!(unmatched(&world).await, ["p o wrong_state"]);
    world.assert_audit_clean().await;
}
