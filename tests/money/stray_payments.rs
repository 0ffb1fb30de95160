//! Payments for a reservation that is not there.

use super::{listed, settle, unmatched, with_holds};
use crate::flash_sale::steps::Gate;

const STRAY: &str = "&code=not_found";

#[tokio::test]
async fn it_is_listed_apart_until_it_confirms_something() {
    let world = with_holds(&["o"]).await;
    for (id, payment) in [("typo", "p"), ("typo", "p"), ("early", "q"), ("unnamed", "r")] {
        world.confirm(id, Some(payment)).await.refused(404, "not_found");
    }
    assert_eq!(world.sql.call("confirm('gone', 's')").await["outcome"], "not_found");
    world.confirm("nothing", None).await.refused(404, "not_found");
    let all = ["p typo not_found", "q early not_found", "r unnamed not_found", "s gone not_found"];
    assert_eq!(listed(&world, STRAY).await, all);
    assert_eq!(unmatched(&world).await, [""; 0]);
    assert_eq!(world.api.get("/v1/health").await.expect(200)["unmatched_payments"], 0);

    for id in ["early", "unnamed", "gone"] {
        world.reserve(id, id, None, "A", 1).await.expect(201);
    }
    world.confirm("o", Some("p")).await.expect(200);
    world.confirm("typo", Some("p")).await.refused(404, "not_found");
    world.confirm("early", Some("q")).await.expect(200);
    assert_eq!(world.confirm("unnamed", None).await.expect(200)["payment"], "r");
    world.release("gone").await.expect(200);
    world.confirm("gone", Some("s")).await.refused(409, "wrong_state");
    assert_eq!(listed(&world, STRAY).await, [""; 0]);
    assert_eq!(unmatched(&world).await, ["s gone wrong_state"]);
    settle(&world, "p", None).await.refused(404, "not_found");
    world.api.get("/v1/unmatched-payments?code=lost").await.refused(400, "invalid_request");
}

#[tokio::test]
async fn once_settled_it_confirms_nothing() {
    let world = with_holds(&["other"]).await;
    world.confirm("o", Some("p")).await.refused(404, "not_found");
    assert_eq!(settle(&world, "p", None).await.expect(200)["code"], "not_found");
    world.reserve("o", "o", None, "A", 1).await.expect(201);
    for (id, payment) in [("o", Some("p")), ("o", None), ("other", Some("p"))] {
        world.confirm(id, payment).await.refused(409, "wrong_state");
    }
    assert_eq!(listed(&world, &format!("{STRAY}&settled=true")).await, ["p o not_found"]);
    // It has been refunded whole, so nothing more is owed.
    assert_eq!(listed(&world, "&settled=true").await, ["p other wrong_state"]);
    assert!(listed(&world, "&settled=false").await.is_empty());
    assert!(world.events("payment.unmatched").await.is_empty());
}

#[tokio::test]
async fn of_settling_and_spending_at_once_the_first_stands() {
    let world = with_holds(&["p", "q"]).await;
    for (payment, first, second, outcome) in [
        ("p", "settle_payment('p')", "confirm('p', 'p')", "wrong_state"),
        ("q", "confirm('q', 'q')", "settle_payment('q')", "not_found"),
    ] {
        world.confirm("typo", Some(payment)).await.refused(404, "not_found");
        let gate = Gate::after(&world, &format!("select earmark.{first}")).await;
        assert_eq!(gate.race(1, "commit", world.sql.call(second)).await["outcome"], outcome);
    }
}

#[tokio::test]
async fn one_that_is_spent_while_it_is_being_recorded_cannot_be_settled() {
    let world = with_holds(&["o"]).await;
    let gate = Gate::after(&world, "select earmark.confirm('typo', 'p')").await;
    world.confirm("o", Some("p")).await.expect(200);
    gate.0.run("commit").await;
    assert_eq!(listed(&world, STRAY).await, [""; 0]);
    settle(&world, "p", None).await.refused(404, "not_found");
}
