//! Identities, the cap on holds, and blocked buyers.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::{enter, maintain, open};
use crate::flash_sale::steps::{RESERVE, insist, outcome, put_sale, second_process, tally, unit};
use crate::support::{Reply, World};

fn with(id: &str, sku: &str, identities: &[&str]) -> Value {
    let mut body = unit(id, Some("drop"), sku);
    body["identities"] = json!(identities);
    body
}

async fn reserve(world: &World, id: &str, identities: &[&str]) -> Reply {
    world.api.post(RESERVE, with(id, "A", identities)).await
}

#[tokio::test]
async fn an_identity_has_the_buyers_limit_and_gets_it_back_as_the_buyer_does() {
    let world = World::without_workers().await;
    open(&world, 10, json!({})).await;
    reserve(&world, "a", &["card-1", "ip-1", "ip-1"]).await.expect(201);
    let refusal = reserve(&world, "b", &["card-2", "ip-1"]).await.refused(409, "limit_reached");
    assert_eq!((&refusal["identity"], &refusal["reservations"]), (&json!("ip-1"), &json!(["a"])));
    let from_sql = world.sql.call("reserve('b', 'b', 'A', sale => 'drop', identities => '{card-1}')").await;
    assert_eq!(from_sql["outcome"], "limit_reached");
    // A buyer's name is no identity, and a retry may come from another address.
    reserve(&world, "c", &["a"]).await.expect(201);
    assert!(reserve(&world, "a", &["ip-9"]).await.replayed());

    world.release("a").await.expect(200);
    reserve(&world, "b", &["card-2", "ip-1"]).await.expect(201);
    world.age_holds(1000).await;
    reserve(&world, "d", &["ip-1"]).await.expect(201);
    world.confirm("b", Some("late")).await.refused(409, "expired");
    world.confirm("d", None).await.expect(200);
    reserve(&world, "e", &["ip-1"]).await.refused(409, "limit_reached");
    world.api.post_once("/v1/reservations/d/refunds", json!({"restore_limit": true})).await.expect(200);
    reserve(&world, "e", &["ip-1"]).await.expect(201);

    for bad in [json!(vec!["x"; 11]), json!([""]), json!("x"), json!([null])] {
        let mut body = with("f", "A", &[]);
        body["identities"] = bad.clone();
        world.api.post(RESERVE, body).await.refused(400, "invalid_request");
        let request = json!([{"id": "f", "buyer": "f", "lines": [{"sku": "A"}], "identities": bad}]);
        assert_eq!(world.sql.call(&format!("reserve_many('{request}', 'drop')")).await["outcome"], "invalid_request");
    }
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_change_of_lines_counts_the_identities_too() {
    let world = World::without_workers().await;
    open(&world, 10, json!({"limit_per_buyer": 3})).await;
    for id in ["a", "b"] {
        reserve(&world, id, &["card"]).await.expect(201);
    }
    let amend = async |quantity: i64| {
        world.api.put("/v1/reservations/a/lines", json!({"lines": [{"sku": "A", "quantity": quantity}]})).await
    };
    amend(3).await.refused(409, "limit_reached");
    amend(2).await.expect(200);
    reserve(&world, "c", &["card"]).await.refused(409, "limit_reached");
}

#[tokio::test]
async fn a_crowd_with_one_card_gets_its_limit_over_items_and_processes() {
    for (mode, won) in [("instant", 201), ("queue", 202)] {
        let world = World::without_workers().await;
        let (_second, other) = second_process(&world).await;
        world.stock("B", 50).await;
        open(&world, 50, json!({"mode": mode, "limit_per_buyer": 3})).await;
        put_sale(&world, "drop", json!({"items": [{"sku": "B", "quantity": 50}]})).await.expect(200);
        let rush = (0..60).map(async |n: usize| {
            let body = with(&format!("o{n}"), ["A", "B"][n % 2], &["card", &format!("ip-{n}")]);
            insist([&world.api, &other][n % 2], RESERVE, body).await
        });
        let replies = join_all(rush).await;
        assert_eq!(tally(replies.iter().map(outcome)), "57 limit_reached, 3 ok");
        assert!(replies.iter().all(|reply| [won, 409].contains(&reply.status)));
        world.assert_audit_clean().await;
    }
}

#[tokio::test]
async fn a_sale_can_cap_how_often_a_buyer_holds_and_lets_go() {
    let world = World::without_workers().await;
    open(&world, 5, json!({"holds_per_buyer": 2, "mode": "queue"})).await;
    let again = async |id: &str| {
        let body = json!({"id": id, "buyer": "u", "sale": "drop", "lines": [{"sku": "A"}], "identities": ["card"]});
        world.api.post(RESERVE, body).await
    };
    // Leaving the queue is no hold.
    again("left").await.expect(202);
    world.release("left").await.expect(200);
    again("released").await.expect(202);
    maintain(&world).await;
    world.release("released").await.expect(200);
    put_sale(&world, "drop", json!({"mode": "instant"})).await.expect(200);
    again("unpaid").await.expect(201);
    world.age_holds(1000).await;

    assert_eq!(again("third").await.refused(409, "limit_reached")["reservations"], json!(["released", "unpaid"]));
    assert_eq!(reserve(&world, "alias", &["card"]).await.refused(409, "limit_reached")["identity"], "card");
    world.confirm("unpaid", None).await.expect(200);

    put_sale(&world, "drop", json!({"limit_per_buyer": null})).await.expect(200);
    let rush = (0..20).map(async |n| world.reserve(&format!("r{n}"), "rusher", Some("drop"), "A", 1).await);
    assert_eq!(tally(join_all(rush).await.iter().map(outcome)), "18 limit_reached, 2 ok");
    put_sale(&world, "drop", json!({"holds_per_buyer": null})).await.expect(200);
    again("third").await.expect(201);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_blocked_buyer_gets_nothing_new_until_the_block_is_lifted() {
    let world = World::without_workers().await;
    open(&world, 5, json!({"limit_per_buyer": null})).await;
    world.stock("A", 1).await;
    enter(&world, "u").await.expect(201);
    let path = "/v1/blocked-buyers/u";
    assert_eq!(world.api.put(path, json!({"reason": "resells"})).await.expect(201)["buyer"], "u");
    assert_eq!(world.api.put(path, json!({})).await.expect(200)["reason"], "resells");
    assert_eq!(world.api.get("/v1/blocked-buyers").await.expect(200)["data"][0]["buyer"], "u");

    for sale in [Some("drop"), None] {
        let refusal = world.reserve("new", "u", sale, "A", 1).await.refused(403, "forbidden");
        assert!(refusal["buyer_blocked"] == true && !refusal.to_string().contains("resells"));
    }
    assert_eq!(world.sql.call("reserve('new', 'u', 'A')").await["outcome"], "forbidden");
    assert!(enter(&world, "u").await.replayed());
    enter(&world, "someone-else").await.expect(201);

    for replayed in [false, true] {
        let lifted = Reply::to(world.api.request(Method::DELETE, path)).await;
        assert_eq!((lifted.status, lifted.replayed()), (200, replayed));
    }
    world.reserve("new", "u", Some("drop"), "A", 1).await.expect(201);
}
