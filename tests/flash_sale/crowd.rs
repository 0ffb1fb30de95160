//! Exactly the right people win.

use futures_util::future::join_all;
use serde_json::json;

use super::steps::*;
use crate::support::World;

#[tokio::test]
async fn exactly_the_stock_is_sold() {
    let world = World::without_workers().await;
    let (_process, other) = second_process(&world).await;
    world.sale("drop", "A", 4).await;
    world.stock("B", 4).await;

    for (sale, sku, at_rest) in [(Some("drop"), "A", [4, 0, 4, 0, 0, 0]), (None, "B", [4, 4, 0, 0, 0, 0])] {
        let crowd =
            (0..120).map(|n| insist([&world.api, &other][n % 2], RESERVE, unit(&format!("{sku}{n}"), sale, sku)));
        let replies = Gate::on_items(&world).await.race(2, "commit", join_all(crowd)).await;
        assert_eq!(tally(replies.iter().map(outcome)), "4 ok, 116 sold_out");
        assert_eq!(world.figures(sku).await, [4, 0, 0, 4, 0, 0]);

        for winner in replies.iter().filter(|reply| reply.status == 201) {
            assert_eq!(world.release(winner.body["id"].as_str().unwrap()).await.expect(200)["state"], "released");
        }
        assert_eq!(world.figures(sku).await, at_rest);
    }
    assert_eq!(world.events("reservation.").await.len(), 16);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn carts_in_opposite_orders_do_not_deadlock() {
    let world = World::without_workers().await;
    let (_process, other) = second_process(&world).await;
    world.stock("A", 102).await;
    world.stock("B", 102).await;
    let sessions = [world.database.session().await, world.database.session().await];

    let carts = (0..100).map(|n| match n % 2 {
        0 => insist(&world.api, RESERVE, cart(&format!("o-{n}"), "u", None, &[("A", 1), ("B", 1)])),
        _ => insist(&other, RESERVE, cart(&format!("o-{n}"), "u", None, &[("B", 1), ("A", 1)])),
    });
    // A deadlock would reach these two as an error.
    let calls = async {
        tokio::join!(
            sessions[0].call(r#"reserve(id => 'ab', buyer => 'u', lines => '[{"sku": "A"}, {"sku": "B"}]')"#),
            sessions[1].call(r#"reserve(id => 'ba', buyer => 'u', lines => '[{"sku": "B"}, {"sku": "A"}]')"#),
        )
    };
    let rivals = async { tokio::join!(join_all(carts), calls) };
    let (replies, (ab, ba)) = Gate::on_items(&world).await.race(4, "commit", rivals).await;

    assert_eq!(tally(replies.iter().map(outcome)), "100 ok");
    assert_eq!([&ab["outcome"], &ba["outcome"]], ["ok", "ok"]);
    assert_eq!([world.figures("A").await, world.figures("B").await], [[102, 0, 0, 102, 0, 0]; 2]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_buyer_wins_once_and_their_refusals_cost_no_stock() {
    let world = World::without_workers().await;
    let (_process, other) = second_process(&world).await;
    world.sale("drop", "A", 10).await;

    let greedy = |n: usize| cart(&format!("g-{n}"), "greedy", Some("drop"), &[("A", 1)]);
    let tries = join_all((0..64).map(|n| insist([&world.api, &other][n % 2], RESERVE, greedy(n))));
    let replies = Gate::on_items(&world).await.race(2, "commit", tries).await;
    assert_eq!(tally(replies.iter().map(outcome)), "63 limit_reached, 1 ok");
    let winner = json!([replies.iter().find(|reply| reply.status == 201).unwrap().body["id"]]);
    assert!(replies.iter().all(|reply| reply.status == 201 || reply.body["reservations"] == winner), "{replies:?}");

    for n in 64..84 {
        world.api.post(RESERVE, greedy(n)).await.refused(409, "limit_reached");
    }
    let others =
        join_all((0..10).map(|n| insist(&world.api, RESERVE, unit(&format!("o-{n}"), Some("drop"), "A")))).await;
    assert_eq!(tally(others.iter().map(outcome)), "9 ok, 1 sold_out");
    world.assert_audit_clean().await;
}

/// No item's lock orders these rivals: only the unique indexes do.
#[tokio::test]
async fn one_buyer_or_one_id_racing_on_different_items_wins_once() {
    let world = World::without_workers().await;
    let (_process, other) = second_process(&world).await;
    let skus = ["A", "B", "C", "D"];
    for sku in skus {
        world.stock(sku, 20).await;
    }
    let items = skus.map(|sku| json!({"sku": sku, "quantity": 20}));
    put_sale(&world, "drop", json!({"items": items, "limit_per_buyer": 2})).await.expect(201);
    for buyer in ["known-1", "known-2"] {
        world.reserve(buyer, buyer, Some("drop"), "A", 1).await.expect(201);
    }

    // A `*` stands for the item.
    for (id, buyer, quantity, ending, expected) in [
        ("a-*", "new-1", 2, "commit", "3 limit_reached"),
        ("b-*", "new-2", 2, "rollback", "2 limit_reached, 1 ok"),
        ("c-*", "known-1", 1, "commit", "3 limit_reached"),
        ("d-*", "known-2", 1, "rollback", "2 limit_reached, 1 ok"),
        ("e", "e-*", 1, "commit", "3 idempotency_conflict"),
        ("f", "f-*", 1, "rollback", "2 idempotency_conflict, 1 ok"),
    ] {
        let body = |sku| cart(&id.replace('*', sku), &buyer.replace('*', sku), Some("drop"), &[(sku, quantity)]);
        let call = |sku| format!("reserve('{id}', '{buyer}', '*', {quantity}, sale => 'drop')").replace('*', sku);
        let gate = Gate::after(&world, &format!("select earmark.{}", call("A"))).await;
        let from_sql = call("D");
        let rivals = async {
            tokio::join!(
                insist(&world.api, RESERVE, body("B")),
                insist(&other, RESERVE, body("C")),
                world.sql.call(&from_sql)
            )
        };
        let (b, c, d) = gate.race(3, ending, rivals).await;
        assert_eq!(tally([outcome(&b), outcome(&c), d["outcome"].as_str().unwrap()]), expected, "{id}");
    }
    assert_eq!(world.sql.value("select held from earmark.sales").await, 10);
    world.assert_audit_clean().await;
}
