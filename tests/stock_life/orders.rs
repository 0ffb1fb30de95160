//! What a support desk does with orders.

use futures_util::future::join_all;
use serde_json::json;

use super::{brief, paged, prepare, rows};
use crate::support::World;

/// Ann and Bo have orders in the sale `drop` and outside it, in every state.
async fn with_orders() -> World {
    let world = World::without_workers().await;
    world.stock("A", 20).await;
    prepare(&world.sql, &[r#"put_sale('drop', '[{"sku": "A", "quantity": 10}]', limit_per_buyer => 5)"#]).await;
    world.reserve("o-0", "bo", Some("drop"), "A", 1).await.expect(201);
    world.age_holds(1000).await;
    world.sql.run("call earmark.maintain()").await;
    for (id, buyer, sale) in [
        ("o-5", "ann", Some("drop")),
        ("o-1", "ann", None),
        ("o-2", "ann", Some("drop")),
        ("o-3", "bo", Some("drop")),
        ("o-4", "bo", None),
        ("o-6", "ann", Some("drop")),
        ("o-7", "bo", None),
    ] {
        world.reserve(id, buyer, sale, "A", 1).await.expect(201);
    }
    prepare(&world.sql, &["confirm('o-2', 'pay-2')", "release('o-4')", "extend('o-6', now() + '1 day')"]).await;
    world
}

async fn found(world: &World, query: &str) -> String {
    brief(&paged(&world.api, &format!("/v1/reservations?{query}")).await, "id").join(" ")
}

#[tokio::test]
async fn orders_are_found_by_buyer_sale_state_and_payment() {
    let world = with_orders().await;
    for (query, ids) in [
        ("buyer=ann", "o-1 o-2 o-5 o-6"),
        ("sale=drop", "o-0 o-5 o-2 o-3 o-6"),
        ("state=held", "o-5 o-1 o-3 o-6 o-7"),
        ("state=expired", "o-0"),
        ("buyer=bo&sale=drop", "o-0 o-3"),
        ("buyer=ann&sale=drop&state=held", "o-5 o-6"),
        ("payment=pay-2", "o-2"),
        ("payment=pay-2&buyer=bo", ""),
        ("sale=nothing", ""),
    ] {
        assert_eq!(found(&world, query).await, ids, "{query}");
    }
    for query in ["state=paid", "after=!", "limit=0", "limit=1001", "colour=red"] {
        world.api.get(&format!("/v1/reservations?{query}")).await.refused(400, "invalid_request");
    }
}

#[tokio::test]
async fn holds_are_released_in_bulk() {
    let world = with_orders().await;
    let release = |key, body| world.api.post_keyed("/v1/releases", key, body);
    release("k0", json!({})).await.refused(400, "invalid_request");
    release("k0", json!({"sale": "nothing"})).await.refused(422, "unknown_sale");
    let of_bo = json!({"buyer": "bo", "reason": "a bot"});
    assert_eq!(release("k1", of_bo.clone()).await.expect(200), json!({"released": 2, "more": false}));
    world.reserve("o-8", "bo", None, "A", 1).await.expect(201);
    assert_eq!(release("k1", of_bo).await.expect(200)["released"], 2);
    assert_eq!(release("k2", json!({"sale": "drop"})).await.expect(200)["released"], 2);
    assert_eq!(found(&world, "state=held").await, "o-1 o-8");
    assert_eq!(world.figures("A").await, [20, 8, 9, 2, 1, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn an_unmatched_payment_is_listed_until_settled_and_refused_for_ever() {
    let world = with_orders().await;
    world.confirm("o-2", Some("p-1")).await.refused(409, "duplicate_payment");
    world.confirm("o-4", Some("p-2")).await.refused(409, "wrong_state");
    let too_late = json!({"payment": "p-3", "allow_late": false});
    world.api.post("/v1/reservations/o-0/confirm", too_late).await.refused(409, "expired");
    let listed = async |query: &str| {
        brief(&paged(&world.api, &format!("/v1/unmatched-payments{query}")).await, "payment buyer code note")
    };
    assert_eq!(listed("").await, ["p-1 ann duplicate_payment null", "p-2 bo wrong_state null", "p-3 bo expired null"]);

    let settle = async |payment: &str, note: &str| {
        world.api.post(&format!("/v1/unmatched-payments/{payment}/settle"), json!({"note": note})).await
    };
    assert!(settle("p-3", "refunded").await.expect(200)["settled_by"].as_str().unwrap().starts_with("key:"));
    assert!(settle("p-3", "twice").await.replayed());
    settle("p-4", "").await.refused(404, "not_found");
    assert_eq!(listed("?settled=true").await, ["p-3 bo expired refunded"]);
    assert_eq!(listed("?settled=false").await.len(), 2);
    world.confirm("o-0", Some("p-3")).await.refused(409, "expired");
    assert_eq!(world.events("payment.unmatched").await.len(), 3);
}

#[tokio::test]
async fn refunds_never_add_up_past_the_order() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    prepare(&world.sql, &["reserve('o', 'ann', 'A', 2)", "confirm('o')"]).await;
    let refund = || world.api.post_once("/v1/reservations/o/refunds", json!({"lines": [{"sku": "A", "quantity": 2}]}));
    let replies = join_all((0..6).map(|_| refund())).await;
    let mut codes: Vec<_> = replies.iter().map(|reply| reply.code()).collect();
    codes.sort();
    assert_eq!(codes[..2], ["", "exceeds_purchase"]);
    refund().await.refused(409, "exceeds_purchase");
    world.api.post("/v1/reservations/o/refunds", json!({})).await.refused(400, "idempotency_key_required");
    assert_eq!(world.figures("A").await, [5, 5, 0, 0, 0, 0]);
}

#[tokio::test]
async fn a_sale_item_has_its_own_limit() {
    let world = World::without_workers().await;
    world.stock("A", 9).await;
    world.stock("B", 9).await;
    let items = json!([{"sku": "A", "quantity": 9, "limit_per_buyer": 1}, {"sku": "B", "quantity": 9}]);
    world.api.put("/v1/sales/drop", json!({"limit_per_buyer": 3, "items": items})).await.expect(201);
    world.reserve("o-1", "ann", Some("drop"), "A", 1).await.expect(201);
    world.reserve("o-2", "ann", Some("drop"), "B", 1).await.expect(201);
    let problem = world.reserve("o-3", "ann", Some("drop"), "A", 1).await.refused(409, "limit_reached");
    assert_eq!(rows(&problem["reservations"]), ["o-1"]);
    world.reserve("o-3", "ann", Some("drop"), "B", 2).await.refused(409, "limit_reached");

    let ids: Vec<_> = (0..8).map(|n| format!("race-{n}")).collect();
    let replies = join_all(ids.iter().map(|id| world.reserve(id, "bo", Some("drop"), "A", 1))).await;
    assert_eq!(replies.iter().filter(|reply| reply.code() == "limit_reached").count(), 7);
}

#[tokio::test]
async fn a_hold_is_extended_up_to_thirty_days() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    prepare(&world.sql, &["reserve('o', 'ann', 'A')", "extend('o', now() + '29 days')"]).await;
    assert_eq!(world.sql.call("extend('o', now() + '31 days')").await["outcome"], "invalid_request");
    for (days, state) in [(28, "held"), (2, "expired")] {
        world.age_holds(days * 86400).await;
        world.sql.run("call earmark.maintain()").await;
        assert_eq!(world.state("o").await, state);
    }
}

#[tokio::test]
async fn the_location_of_a_shipment_or_return_picks_the_line_of_a_split_order() {
    let world = World::without_workers().await;
    world.stock("A", 2).await;
    prepare(&world.sql, &["put_location('east', 1)", "adjust('k', 'A', 2, location => 'east')"]).await;
    prepare(&world.sql, &["reserve('o', 'ann', 'A', 4)", "confirm('o')"]).await;
    for (function, location, lines) in [
        ("fulfill", "main", ["east 0 0", "main 2 0"]),
        ("fulfill", "east", ["east 2 0", "main 2 0"]),
        ("take_return", "main", ["east 2 0", "main 2 2"]),
    ] {
        let call =
            format!(r#"{function}('{function} {location}', 'o', '[{{"sku": "A", "quantity": 2}}]', '{location}')"#);
        let answer = world.sql.call(&call).await;
        assert_eq!(answer["outcome"], "ok", "{call}: {answer}");
        assert_eq!(brief(rows(&answer["lines"]), "location fulfilled returned"), lines, "{call}");
    }
    world.assert_audit_clean().await;
}
