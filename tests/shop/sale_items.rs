//! Topping a live sale up, and pulling an item from it.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{buy, step};
use crate::access::snapshot::snapshot;
use crate::flash_sale::steps::{RESERVE, open_sale, put_sale, second_process, steer, unit};
use crate::support::{Reply, World};

async fn top_up(world: &World, items: Value) -> Reply {
    world.api.post_once("/v1/sales/drop/top-ups", json!({"items": items})).await
}

async fn withdraw(world: &World, sku: &str) -> Value {
    put_sale(world, "drop", json!({"items": [{"sku": sku, "withdrawn": true}]})).await.expect(200)
}

#[tokio::test]
async fn top_ups_at_once_all_count_and_each_only_once() {
    let world = World::without_workers().await;
    let (_process, other) = second_process(&world).await;
    world.sale("drop", "A", 10).await;
    world.stock("A", 100).await;
    join_all((0..16).map(async |n| {
        let (key, body) = (format!("k-{}", n / 2), json!({"items": [{"sku": "A", "delta": 5}]}));
        while [&world.api, &other][n % 2].post_keyed("/v1/sales/drop/top-ups", &key, body.clone()).await.code()
            == "busy"
        {}
    }))
    .await;
    assert_eq!(world.figures("A").await, [110, 60, 50, 0, 0, 0]);
    assert_eq!(world.events("sale.changed").await.len(), 8);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_top_up_hands_back_only_free_units_and_is_all_or_none() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A", "B"], 3, json!({})).await;
    world.stock("C", 1).await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    let before = snapshot(&world.sql, "default").await;
    for (sku, delta, code) in [
        ("A", -3, "insufficient_stock"),
        ("A", -4, "insufficient_stock"),
        ("A", 1, "insufficient_stock"),
        ("C", 1, "unknown_item"),
        ("A", 0, "invalid_request"),
    ] {
        let refusal = top_up(&world, json!([{"sku": "B", "delta": -1}, {"sku": sku, "delta": delta}])).await;
        assert_eq!(refusal.code(), code, "{sku} {delta}: {}", refusal.body);
    }
    assert_eq!(snapshot(&world.sql, "default").await, before);
    assert_eq!(top_up(&world, json!([{"sku": "A", "delta": -2}])).await.expect(200)["items"][0]["quantity"], 1);
    assert_eq!(world.figures("A").await, [3, 2, 0, 1, 0, 0]);
    steer(&world, "drop", "end").await.expect(200);
    top_up(&world, json!([{"sku": "A", "delta": 1}])).await.refused(409, "sale_ended");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_withdrawn_item_takes_no_holds_and_its_units_go_to_ordinary_stock() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A", "B"], 6, json!({"public": true})).await;
    for id in ["to-pay", "to-release", "to-lapse"] {
        world.api.post(RESERVE, unit(id, Some("drop"), "A")).await.expect(201);
    }
    buy(&world, "paid", "u", Some("drop"), &[("A", 1)]).await;
    let sale = withdraw(&world, "A").await;
    assert_eq!([&sale["items"][0]["withdrawn"], &sale["items"][1]["withdrawn"]], [true, false]);
    assert_eq!(world.figures("A").await, [6, 2, 0, 3, 1, 0]);
    world.reserve("new", "v", Some("drop"), "A", 1).await.refused(409, "sold_out");
    world.reserve("new", "v", Some("drop"), "B", 1).await.expect(201);
    let page = world.api.get("/v1/public/default/sales/drop").await.expect(200);
    assert!(page["items"].as_array().unwrap().iter().all(|item| item["sku"] == "B" || item["status"] == "sold_out"));

    world.confirm("to-pay", Some("p")).await.expect(200);
    world.release("to-release").await.expect(200);
    step(&world, "paid", "refunds", json!({})).await.expect(200);
    world.age_holds(3600).await;
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(world.figures("A").await, [6, 5, 0, 0, 1, 0]);
    world.confirm("to-lapse", Some("late")).await.refused(409, "expired");
    assert!(top_up(&world, json!([{"sku": "A", "delta": 1}])).await.status == 409);
    world.assert_audit_clean().await;

    let again = json!({"items": [{"sku": "A", "withdrawn": false, "quantity": 3}]});
    assert_eq!(put_sale(&world, "drop", again).await.expect(200)["items"][0]["available"], 2);
    world.reserve("again", "w", Some("drop"), "A", 1).await.expect(201);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn the_waiters_for_a_withdrawn_item_are_rejected() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A", "B"], 1, json!({"mode": "queue", "wait_for_refunds": true})).await;
    for (id, sku) in [("a-1", "A"), ("a-2", "A"), ("b-1", "B"), ("b-2", "B")] {
        world.api.post(RESERVE, unit(id, Some("drop"), sku)).await.expect(202);
    }
    world.sql.run("call earmark.maintain()").await;
    withdraw(&world, "A").await;
    world.api.post(RESERVE, unit("a-3", Some("drop"), "A")).await.refused(409, "sold_out");
    world.sql.run("call earmark.maintain()").await;
    let waiter = world.api.get("/v1/reservations/a-2").await.expect(200);
    assert_eq!([&waiter["state"], &waiter["reason"]], ["rejected", "sold_out"]);
    assert_eq!([world.state("a-1").await, world.state("b-2").await], ["held", "queued"]);

    let released = world.api.post("/v1/releases", json!({"sale": "drop", "sku": "A"})).await.expect(200);
    assert_eq!((&released["released"], world.state("b-1").await), (&json!(1), json!("held")));
    assert_eq!(world.figures("A").await, [1, 1, 0, 0, 0, 0]);
    world.assert_audit_clean().await;
}
