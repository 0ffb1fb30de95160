//! Fulfilments, refunds and returns that share a batch.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::stock_at;
use crate::flash_sale::steps::{Gate, outcome, tally};
use crate::support::{Reply, World};

async fn with_paid_orders(count: usize) -> World {
    let world = World::without_workers().await;
    world.sale("drop", "A", count as i64).await;
    let buy = "select earmark.reserve('o-' || n, 'u-' || n, 'A', sale => 'drop'), earmark.confirm('o-' || n)";
    world.sql.run(&format!("{buy} from generate_series(0, {count} - 1) n")).await;
    world
}

/// Sends them while the item is locked, so that they gather.
async fn together(world: &World, route: &str, calls: Vec<(usize, String, Value)>) -> Vec<Reply> {
    let send = async |(order, key, body): &(usize, String, Value)| loop {
        let request = world.api.request(Method::POST, &format!("/v1/reservations/o-{order}/{route}"));
        let reply = Reply::to(request.header("idempotency-key", key).json(body)).await;
        if reply.code() != "busy" {
            break reply;
        }
    };
    Gate::on_items(world).await.race(1, "commit", join_all(calls.iter().map(send))).await
}

#[tokio::test]
async fn each_refund_has_its_own_key_reason_and_outcome() {
    let world = with_paid_orders(30).await;
    let refund = |n: usize| {
        let body = json!({"reason": format!("why-{n}"), "restock": n.is_multiple_of(2), "restore_limit": n < 5});
        (n, format!("key-{n}"), body)
    };
    let mut calls: Vec<_> = (0..20).chain([3, 3]).map(refund).collect();
    calls.extend([
        (20, "key-20".into(), json!({"lines": [{"sku": "A", "quantity": 2}]})),
        (21, "key-21".into(), json!({"lines": [{"sku": "A", "colour": "red"}]})),
        (99, "key-99".into(), json!({})),
        (22, "shared".into(), json!({})),
        (23, "shared".into(), json!({})),
    ]);
    let replies = together(&world, "refunds", calls).await;
    assert_eq!(
        tally(replies.iter().map(outcome)),
        "1 exceeds_purchase, 1 idempotency_conflict, 1 invalid_request, 1 not_found, 21 ok, 2 replayed"
    );

    let booked =
        "select count(*) from earmark.ledger where kind = 'refund' and reference = replace(reservation, 'o-', 'key-')
                  and reason = replace(reservation, 'o-', 'why-')";
    assert_eq!(world.sql.value(booked).await, 20);
    let events = world.events("reservation.refunded").await;
    let own = |event: &&Value| event["data"]["reason"] == event["subject"].as_str().unwrap().replace("o-", "why-");
    assert_eq!((events.len(), events.iter().filter(own).count()), (21, 20));
    let batches = world.sql.value("select count(distinct at) from earmark.ledger where kind = 'refund'").await;
    assert!(batches.as_i64().unwrap() < 21);
    assert_eq!(world.figures("A").await, [20, 0, 11, 0, 9, 0]);
    world.reserve("again", "u-4", Some("drop"), "A", 1).await.expect(201);
    world.reserve("not-again", "u-5", Some("drop"), "A", 1).await.refused(409, "limit_reached");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn shipments_get_what_is_there_and_the_rest_are_refused() {
    let world = with_paid_orders(20).await;
    stock_at(&world, "A", "depot", 3).await;
    let ship = |n: usize| (n, format!("key-{n}"), json!({"location": if n < 10 { "depot" } else { "main" }}));
    let replies = together(&world, "fulfillments", (0..20).map(ship).collect()).await;
    assert_eq!(tally(replies[..10].iter().map(outcome)), "7 insufficient_stock, 3 ok");
    assert_eq!(tally(replies[10..].iter().map(outcome)), "10 ok");
    assert_eq!(world.figures("A").await, [10, 3, 0, 0, 7, 0]);

    // A refusal has not used up its key.
    let refused = replies.iter().position(|reply| reply.status == 409).unwrap();
    assert_eq!(world.sql.call(&format!("fulfill('key-{refused}', 'o-{refused}')")).await["outcome"], "ok");
    let back = (10..20).map(|n| (n, format!("back-{n}"), json!({"location": "depot", "restock": n > 11}))).collect();
    assert_eq!(tally(together(&world, "returns", back).await.iter().map(outcome)), "10 ok");
    assert_eq!(world.figures("A").await, [17, 11, 0, 0, 6, 0]);
    world.assert_audit_clean().await;
}
