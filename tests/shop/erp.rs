//! Keeping another system's stock in step.

use std::collections::BTreeMap;

use reqwest::Method;
use serde_json::{Value, json};

use super::{buy, exchange, fields, listed, now, step};
use crate::flash_sale::steps::{earmark, open_sale};
use crate::support::{Reply, World};

async fn import(world: &World, query: &str, file: &'static str) -> Reply {
    Reply::to(world.api.request(Method::POST, &format!("/v1/imports?{query}")).body(file)).await
}

async fn change(world: &World, sku: &str, how: &str, body: Value) -> Value {
    world.api.post_once(&format!("/v1/items/{sku}/{how}"), body).await.expect(200)["on_hand"].take()
}

#[tokio::test]
async fn a_later_count_skips_its_row_and_not_the_file() {
    let world = World::without_workers().await;
    tokio::join!(world.stock("A", 1), world.stock("B", 1));
    let night = now(&world).await;
    change(&world, "B", "counts", json!({"on_hand": 7})).await;
    let file = "sku,quantity\nA,10\nB,20\nC,\nD,40\n";
    import(&world, &format!("as_of={night}"), file).await.refused(409, "stale_count");
    for dry_run in [true, false] {
        let report =
            import(&world, &format!("as_of={night}&skip_stale=true&dry_run={dry_run}"), file).await.expect(200);
        assert_eq!(["created", "updated", "unchanged", "skipped_count"].map(|figure| &report[figure]), [1, 1, 0, 2]);
        assert_eq!(fields(&report["skipped"], "line"), [3, 4]);
    }
    assert_eq!(listed(&world, "/v1/items", "on_hand").await, [10, 7, 40]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_delivery_counts_once_whichever_is_booked_first() {
    let world = World::without_workers().await;
    for sku in ["count-first", "delivery-first", "delivered-later"] {
        world.stock(sku, 10).await;
    }
    let (delivered, counted, later) = (now(&world).await, now(&world).await, now(&world).await);
    let (delivery, count) = (json!({"delta": 5, "as_of": delivered}), json!({"on_hand": 15, "as_of": counted}));
    change(&world, "count-first", "counts", count.clone()).await;
    assert_eq!(change(&world, "count-first", "adjustments", delivery.clone()).await, 15);
    assert_eq!(listed(&world, "/v1/items/count-first/ledger", "unmoved").await.pop().unwrap(), 5);
    change(&world, "delivery-first", "adjustments", delivery).await;
    assert_eq!(change(&world, "delivery-first", "counts", count.clone()).await, 15);
    change(&world, "delivered-later", "counts", count).await;
    assert_eq!(change(&world, "delivered-later", "adjustments", json!({"delta": 5, "as_of": later})).await, 20);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn last_nights_stock_takes_one_call() {
    let world = World::without_workers().await;
    tokio::join!(world.stock("A", 5), world.stock("B", 6));
    buy(&world, "o", "u", None, &[("A", 2)]).await;
    let night = now(&world).await;
    step(&world, "o", "fulfillments", json!({})).await.expect(200);
    world.stock("B", 100).await;
    assert_eq!(listed(&world, &format!("/v1/items?at={night}"), "on_hand").await, [5, 6]);
    let file = world.api.request(Method::GET, &format!("/v1/exports?at={night}")).send().await.unwrap();
    let file = file.text().await.unwrap();
    let rows: Vec<&str> = file.lines().skip(1).collect();
    assert_eq!(rows, [format!("A,,main,5,3,0,0,2,0,,{night}"), format!("B,,main,6,6,0,0,0,0,,{night}")]);
    let (_, printed, _) = earmark(&world.database, &["export", "--at", &night]).await;
    assert_eq!(printed.lines().skip(1).collect::<Vec<_>>(), rows);
}

#[tokio::test]
async fn the_feed_alone_rebuilds_on_hand() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A", "B"], 10, json!({"limit_per_buyer": null})).await;
    import(&world, "", "sku,location,quantity\nC,main,9\nC,east,4\nD,main,6\n").await.expect(200);
    world
        .api
        .put("/v1/items/KIT", json!({"components": [{"sku": "C", "quantity": 2}, {"sku": "D"}]}))
        .await
        .expect(201);
    buy(&world, "short", "u", Some("drop"), &[("A", 10)]).await;
    buy(&world, "kits", "u", None, &[("KIT", 3)]).await;
    change(&world, "A", "counts", json!({"on_hand": 7})).await;
    let some = |sku: &str, units: i64| json!([{"sku": sku, "quantity": units}]);
    for (id, kind, body) in [
        // Three of these cancel the shortfall, and one leaves the shelf.
        ("short", "refunds", json!({"lines": some("A", 4), "restock": false})),
        ("short", "refunds", json!({"lines": some("A", 1)})),
        ("short", "fulfillments", json!({"lines": some("A", 3)})),
        ("short", "returns", json!({"lines": some("A", 1), "location": "east"})),
        ("short", "returns", json!({"lines": some("A", 1), "restock": false})),
        ("kits", "fulfillments", json!({"lines": some("KIT", 2)})),
        ("kits", "returns", json!({"lines": some("KIT", 1)})),
        ("kits", "refunds", json!({"restock": false})),
    ] {
        step(&world, id, kind, body).await.expect(200);
    }
    exchange(&world, "short", "A", "B").await.expect(200);
    buy(&world, "moved", "v", None, &[("C", 1)]).await;
    step(&world, "moved", "fulfillments", json!({"location": "east"})).await.expect(200);
    change(&world, "C", "transfers", json!({"quantity": 1, "from": "east", "to": "main"})).await;
    change(&world, "B", "adjustments", json!({"delta": -10, "force": true})).await;

    let mut mirror = BTreeMap::<String, i64>::new();
    for event in world.events("").await {
        let adjusted = (event["type"] == "earmark.stock.adjusted").then_some(&event["data"]);
        for change in event["data"]["on_hand_changes"].as_array().into_iter().flatten().chain(adjusted) {
            let place = format!("{} {}", change["sku"].as_str().unwrap(), change["location"].as_str().unwrap());
            *mirror.entry(place).or_default() += change["delta"].as_i64().unwrap();
        }
    }
    let stock = world
        .sql
        .value("select json_object_agg(sku || ' ' || location, on_hand) from earmark.stock where sku <> 'KIT'")
        .await;
    assert_eq!(json!(mirror), stock);
    world.assert_audit_clean().await;
}
