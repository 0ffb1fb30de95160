//! Orders that another system has taken.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::in_hours;
use crate::access::snapshot::snapshot;
use crate::flash_sale::steps::{Gate, RESERVE, cart, deadlocks, line, open_sale, put_sale, steer, story};
use crate::support::{Reply, World};

fn order(id: &str, buyer: &str, state: &str, quantity: i64) -> Value {
    let mut order = cart(id, buyer, Some("drop"), &[("A", quantity)]);
    (order["state"], order["created_at"]) = (state.into(), in_hours(-2).into());
    match state {
        "held" => order["expires_at"] = in_hours(1).into(),
        _ => order["payment"] = format!("pay-{id}").into(),
    }
    order
}

fn with(mut order: Value, field: &str, value: Value) -> Value {
    order[field] = value;
    order
}

async fn adopt(world: &World, orders: &[Value]) -> Reply {
    world.api.post("/v1/adoptions", json!({"reservations": orders})).await
}

#[tokio::test]
async fn they_take_units_and_count_against_limits_that_do_not_refuse_them() {
    let world = World::without_workers().await;
    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": 2})).await.expect(201);
    open_sale(&world, "drop", &["A"], 20, json!({"limits": ["daily"], "starts_at": in_hours(1), "mode": "queue"}))
        .await;
    open_sale(&world, "other", &["B"], 20, json!({"limits": ["daily"], "limit_per_buyer": 9})).await;
    world.stock("SOCKS", 5).await;
    world
        .sql
        .run("select earmark.pause_sale('drop'), earmark.block_buyer('w'), earmark.put_item('A', stopped => true)")
        .await;
    let orders = [
        order("paid", "u", "confirmed", 3),
        order("open", "u", "held", 1),
        with(order("first", "v", "held", 1), "identities", json!(["card"])),
        with(order("mixed", "w", "confirmed", 1), "lines", json!([{"sku": "A"}, line("SOCKS", None, 2)])),
        with(order("lapsed", "x", "held", 1), "expires_at", in_hours(-1).into()),
    ];
    let before = snapshot(&world.sql, "default").await;
    let dry_run = world.api.post("/v1/adoptions", json!({"reservations": orders, "dry_run": true})).await.expect(200);
    assert_eq!((&dry_run["adopted"], snapshot(&world.sql, "default").await), (&json!(5), before));
    assert_eq!(
        adopt(&world, &orders).await.expect(200),
        json!({"dry_run": false, "adopted": 5, "unchanged": 0, "left_out": 0})
    );
    assert_eq!([world.figures("A").await, world.figures("SOCKS").await], [[20, 0, 13, 3, 4, 0], [5, 3, 0, 0, 2, 0]]);
    let mut events = story(&world, "reservation.").await;
    events.sort();
    assert_eq!(events, ["first", "lapsed", "mixed", "open", "paid"].map(|id| format!("adopted {id}")));
    let repeat = adopt(&world, &orders).await;
    assert!(repeat.replayed() && repeat.body["unchanged"] == 5, "{repeat:?}");

    let paid = world.api.get("/v1/reservations?payment=pay-paid").await.expect(200)["data"][0].take();
    assert_eq!([&paid["state"], &paid["created_at"]], [&orders[0]["state"], &orders[0]["created_at"]]);
    assert_eq!(world.api.get("/v1/reservations?sale=drop").await.expect(200)["data"].as_array().unwrap().len(), 5);
    assert_eq!(world.reserve("more", "u", Some("other"), "B", 1).await.refused(409, "limit_reached")["limit"], "daily");
    let same_card = with(cart("more", "y", Some("other"), &[("B", 2)]), "identities", json!(["card"]));
    world.api.post(RESERVE, same_card).await.refused(409, "limit_reached");

    // From here on they are orders like any others.
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(world.state("lapsed").await, "expired");
    world.confirm("open", Some("pay-open")).await.expect(200);
    world.release("first").await.expect(200);
    assert!(world.confirm("paid", Some("pay-paid")).await.replayed());
    world.api.post_once("/v1/reservations/mixed/fulfillments", json!({})).await.expect(200);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn one_bad_order_refuses_all_and_is_named() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A"], 5, json!({})).await;
    world.reserve("here", "h", Some("drop"), "A", 1).await.expect(201);
    world.sql.run("select earmark.release('gone', remember => true), earmark.confirm('gone', 'refunded')").await;
    let (held, paid) = (order("o", "v", "held", 1), order("o", "v", "confirmed", 1));
    let before = snapshot(&world.sql, "default").await;
    for (bad, code, cause) in [
        (order("o", "v", "held", 4), "sold_out", r#"reservations[1], "o": not enough"#),
        (order("here", "v", "held", 1), "idempotency_conflict", "differs in buyer"),
        (order("here", "h", "confirmed", 1), "idempotency_conflict", "confirm it instead"),
        (order("gone", "v", "held", 1), "wrong_state", "was released"),
        (order("good", "v", "held", 1), "invalid_request", "twice"),
        (with(paid.clone(), "payment", "refunded".into()), "wrong_state", "refused before"),
        (with(paid.clone(), "sale", "none".into()), "unknown_sale", "reservations[1]"),
        (with(paid.clone(), "state", "paid".into()), "invalid_request", r#"reservations[1], "o": state must be"#),
        (with(paid.clone(), "created_at", "2026-01-01 10:00:00".into()), "invalid_request", "with its offset"),
        (with(paid.clone(), "created_at", "2026-02-30T10:00:00Z".into()), "invalid_request", "must be a time"),
        (with(paid.clone(), "created_at", in_hours(1).into()), "invalid_request", "in the future"),
        (with(paid.clone(), "waitlist", true.into()), "invalid_request", "unknown field"),
        (with(paid, "buyer", Value::Null), "invalid_request", "buyer is required"),
        (with(held.clone(), "expires_at", Value::Null), "invalid_request", "needs expires_at"),
        (with(held, "expires_at", in_hours(-3).into()), "invalid_request", "after created_at"),
    ] {
        let refusal = adopt(&world, &[order("good", "u", "confirmed", 1), bad]).await;
        assert!(refusal.code() == code && refusal.body["detail"].as_str().unwrap().contains(cause), "{}", refusal.body);
    }
    assert_eq!(snapshot(&world.sql, "default").await, before);

    let paid = order("o", "v", "confirmed", 1);
    adopt(&world, &[with(paid.clone(), "payment", Value::Null)]).await.expect(200);
    adopt(&world, &[paid]).await.refused(422, "idempotency_conflict");
}

#[tokio::test]
async fn an_ended_sale_takes_back_no_more_than_it_handed_back() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A"], 3, json!({})).await;
    world.stock("A", 1).await;
    steer(&world, "drop", "end").await.expect(200);
    adopt(&world, &[order("a", "u", "confirmed", 2), order("b", "v", "held", 2)]).await.refused(409, "sold_out");
    let ordinary = |quantity| with(order("c", "w", "held", quantity), "sale", Value::Null);
    adopt(&world, &[order("a", "u", "confirmed", 3), ordinary(2)]).await.refused(409, "sold_out");
    adopt(&world, &[order("a", "u", "confirmed", 2), order("b", "v", "held", 1), ordinary(1)]).await.expect(200);
    let item = world.api.get("/v1/sales/drop").await.expect(200)["items"][0].take();
    assert_eq!(["sold", "held", "handed_back"].map(|figure| &item[figure]), [2, 1, 0]);
    world.release("b").await.expect(200);
    assert_eq!(world.figures("A").await, [4, 1, 0, 1, 2, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_lapsed_hold_takes_no_unit_from_an_order() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A"], 1, json!({})).await;
    let orders =
        [with(order("lapsed", "u", "held", 1), "expires_at", in_hours(-1).into()), order("paid", "v", "confirmed", 1)];
    let counts = adopt(&world, &orders).await.expect(200);
    assert_eq!([&counts["adopted"], &counts["left_out"], &counts["unchanged"]], [1, 1, 0]);
    assert_eq!(story(&world, "reservation.").await, ["adopted paid"]);
    assert!(adopt(&world, &orders).await.replayed());
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn it_is_refused_before_the_sale_has_its_units_and_over_a_waiter() {
    let world = World::without_workers().await;
    let terms = json!({"mode": "queue", "starts_at": in_hours(1), "allocate_at": in_hours(1)});
    open_sale(&world, "drop", &["A"], 1, terms).await;
    let orders = [order("o", "u", "held", 1)];
    assert!(adopt(&world, &orders).await.body["detail"].as_str().unwrap().contains("allocate_at"));
    put_sale(&world, "drop", json!({"starts_at": null, "allocate_at": null})).await.expect(200);
    for (id, buyer) in [("ahead", "v"), ("o", "u")] {
        world.reserve(id, buyer, Some("drop"), "A", 1).await.expect(202);
    }
    adopt(&world, &orders).await.refused(422, "idempotency_conflict");
}

#[tokio::test]
async fn two_at_once_that_share_a_named_limit_do_not_deadlock() {
    let world = World::without_workers().await;
    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": 9})).await.expect(201);
    let mut calls = Vec::new();
    for (side, sku) in ["A", "B"].into_iter().enumerate() {
        open_sale(&world, sku, &[sku], 500, json!({"limits": ["daily"]})).await;
        // Whoever comes twice is counted in the second pass.
        let buyers = (0..200).flat_map(|buyer| (0..=(buyer + side) % 2).map(move |nth| (buyer, nth)));
        let paid = |(buyer, nth)| cart(&format!("{sku}{buyer}-{nth}"), &format!("u{buyer}"), Some(sku), &[(sku, 1)]);
        let orders: Value = buyers.map(paid).map(|order| with(order, "state", "confirmed".into())).collect();
        calls.push((world.database.session().await, format!("adopt('{orders}')")));
    }
    let both = join_all(calls.iter().map(|(session, call)| session.call(call)));
    let answers = Gate::on_items(&world).await.race(2, "commit", both).await;
    assert!(answers.iter().all(|answer| answer["outcome"] == "ok"), "{answers:?}");
    assert_eq!(deadlocks(&world).await, 0);
    world.assert_audit_clean().await;
}
