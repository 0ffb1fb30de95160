//! Which order a payment belongs to, and what is owed for which.

use futures_util::future::join_all;
use serde_json::json;

use super::{confirm, listed, settle, unmatched, with_holds};
use crate::flash_sale::steps::{Gate, insist, story};

#[tokio::test]
async fn the_first_payment_named_attaches_to_an_order_that_has_none() {
    let world = with_holds(&["o"]).await;
    world.confirm("o", None).await.expect(200);
    let reply = world.confirm("o", Some("p")).await;
    assert!(!reply.replayed());
    let order = reply.expect(200);
    assert_eq!((&order["payment"], &order["version"]), (&json!("p"), &json!(3)));
    assert!(world.confirm("o", Some("p")).await.replayed());
    assert_eq!(world.sql.call("find_reservations(payment => 'p')").await["id"], "o");

    world.confirm("o", Some("q")).await.refused(409, "duplicate_payment");
    assert_eq!(unmatched(&world).await, ["q o duplicate_payment"]);
    assert_eq!(story(&world, "reservation.").await, ["held o", "confirmed o", "payment_attached o"]);
    assert_eq!(world.figures("A").await, [100, 99, 0, 0, 1, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn an_unmatched_payment_attaches_to_nothing_and_an_order_that_ships_is_not_refunded() {
    let world = with_holds(&["gone", "paid"]).await;
    world.release("gone").await.expect(200);
    world.confirm("paid", None).await.expect(200);
    world.confirm("gone", Some("p")).await.refused(409, "wrong_state");
    world.confirm("paid", Some("p")).await.refused(409, "wrong_state");
    assert_eq!(unmatched(&world).await, ["p gone wrong_state"]);
    assert_eq!(world.confirm("paid", Some("q")).await.expect(200)["payment"], "q");
}

#[tokio::test]
async fn a_confirm_that_names_no_payment_does_not_ship_what_is_being_refunded() {
    let world = with_holds(&["o"]).await;
    world.age_holds(1000).await;
    confirm(&world, "o", json!({"payment": "p", "allow_late": false})).await.refused(409, "expired");
    world.confirm("o", None).await.refused(409, "expired");
    assert_eq!(world.confirm("o", Some("q")).await.expect(200)["payment"], "q");
    assert!(world.confirm("o", None).await.replayed());
    assert_eq!(unmatched(&world).await, ["p o expired"]);
}

#[tokio::test]
async fn each_reservation_of_a_refused_payment_is_owed_and_settled_apart() {
    let world = with_holds(&["a", "b", "c"]).await;
    world.release("a").await.expect(200);
    for id in ["a", "b", "c", "b"] {
        world.confirm(id, Some("p")).await.refused(409, "wrong_state");
    }
    assert_eq!(unmatched(&world).await, ["p a wrong_state", "p b wrong_state", "p c wrong_state"]);
    assert_eq!(world.api.get("/v1/health").await.expect(200)["unmatched_payments"], 3);

    let problem = settle(&world, "p", None).await.refused(400, "invalid_request");
    assert!(problem["detail"].as_str().unwrap().contains("reservation"), "{problem}");
    settle(&world, "p", Some("d")).await.refused(404, "not_found");
    assert_eq!(settle(&world, "p", Some("b")).await.expect(200)["buyer"], "b");
    assert!(settle(&world, "p", Some("b")).await.replayed());
    assert_eq!(world.sql.call("settle_payment('p', reservation => 'a')").await["outcome"], "ok");
    assert_eq!(listed(&world, "&settled=false").await, ["p c wrong_state"]);
    for is_repeat in [false, true] {
        let reply = settle(&world, "p", None).await;
        assert_eq!((reply.replayed(), &reply.expect(200)["reservation"]), (is_repeat, &json!("c")));
    }
}

#[tokio::test]
async fn refusals_of_one_payment_at_once_are_all_recorded() {
    let ids = ["a", "b", "c", "d"];
    let world = with_holds(&ids).await;
    for id in ids {
        world.release(id).await.expect(200);
    }
    let gate = Gate::after(&world, "select earmark.confirm('a', 'p')").await;
    let paths = ids.map(|id| format!("/v1/reservations/{id}/confirm"));
    let all = join_all(paths.iter().map(|path| insist(&world.api, path, json!({"payment": "p"}))));
    assert!(gate.race(1, "commit", all).await.iter().all(|reply| reply.code() == "wrong_state"));
    assert_eq!(unmatched(&world).await, ids.map(|id| format!("p {id} wrong_state")));
}
