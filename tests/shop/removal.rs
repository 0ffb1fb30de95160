//! Deleting items, locations, sales and shops.

use reqwest::Method;
use serde_json::json;

use super::{buy, listed, now, refused_for, step};
use crate::access::shop::Shop;
use crate::access::snapshot::snapshot;
use crate::day::delete;
use crate::flash_sale::steps::{RESERVE, earmark, open_sale, outcome, pass, put_sale, steer, story, unit};
use crate::support::{Reply, World};

async fn count(world: &World, sku: &str, location: &str, on_hand: i64) {
    let body = json!({"on_hand": on_hand, "location": location});
    world.api.post_once(&format!("/v1/items/{sku}/counts"), body).await.expect(200);
}

#[tokio::test]
async fn an_item_goes_once_nothing_needs_it_and_its_history_stays() {
    let world = World::without_workers().await;
    let refuses =
        async |sku: &str, cause| refused_for(delete(&world, &format!("/v1/items/{sku}")).await, "wrong_state", cause);
    world.sale("drop", "A", 2).await;
    world.api.put("/v1/items/KIT", json!({"components": [{"sku": "A"}]})).await.expect(201);
    refuses("A", "live sale").await;
    steer(&world, "drop", "end").await.expect(200);
    buy(&world, "o", "u", None, &[("KIT", 1)]).await;
    refuses("A", "open orders").await;
    refuses("KIT", "open orders").await;
    step(&world, "o", "fulfillments", json!({})).await.expect(200);
    refuses("A", "component of").await;
    delete(&world, "/v1/items/KIT").await.expect(200);
    refuses("A", "1 unit").await;
    count(&world, "A", "main", 0).await;
    delete(&world, "/v1/items/A").await.expect(200);

    delete(&world, "/v1/items/A").await.refused(404, "not_found");
    assert_eq!(world.api.get("/v1/items").await.expect(200)["data"], json!([]));
    assert_eq!(listed(&world, "/v1/items/A/ledger", "kind").await.pop().unwrap(), "count");
    world.api.post(RESERVE, unit("new", None, "A")).await.refused(422, "unknown_item");
    step(&world, "o", "returns", json!({})).await.refused(422, "unknown_item");
    for path in ["/v1/sales/drop", "/v1/sales/drop/report", "/v1/sales/drop/history", "/v1/reservations/o"] {
        world.api.get(path).await.expect(200);
    }
    world.assert_audit_clean().await;

    world.stock("A", 3).await;
    step(&world, "o", "returns", json!({})).await.expect(200);
    assert_eq!(world.figures("A").await, [4, 4, 0, 0, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_late_payment_for_a_deleted_item_is_unmatched() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 2).await;
    world.stock("A", 1).await;
    world.api.post(RESERVE, unit("in-sale", Some("drop"), "A")).await.expect(201);
    world.api.post(RESERVE, unit("ordinary", None, "A")).await.expect(201);
    steer(&world, "drop", "end").await.expect(200);
    world.age_holds(3600).await;
    count(&world, "A", "main", 0).await;
    delete(&world, "/v1/items/A").await.expect(200);
    for id in ["in-sale", "ordinary"] {
        world.confirm(id, Some(id)).await.refused(409, "expired");
    }
    assert_eq!(listed(&world, "/v1/unmatched-payments", "payment").await, ["in-sale", "ordinary"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_delivery_that_races_a_deletion_is_never_lost() {
    let world = World::without_workers().await;
    for n in 0..20 {
        let (item, location) = (format!("/v1/items/S-{n}"), format!("/v1/locations/L-{n}"));
        world.api.put(&item, json!({})).await.expect(201);
        world.api.put(&location, json!({})).await.expect(201);
        let (path, delivery) = (format!("{item}/adjustments"), json!({"delta": 1, "location": format!("L-{n}")}));
        let (delivered, deleted) =
            tokio::join!(world.api.post_once(&path, delivery), delete(&world, [&item, &location][n % 2]));
        let outcomes = [outcome(&delivered), outcome(&deleted)];
        assert!(
            matches!(
                outcomes,
                ["ok", "wrong_state"]
                    | ["not_found" | "unknown_location" | "unknown_item", "ok"]
                    | ["busy", _]
                    | [_, "busy"]
            ),
            "{outcomes:?}"
        );
    }
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_location_goes_once_it_is_empty() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.api.put("/v1/locations/east", json!({})).await.expect(201);
    count(&world, "A", "east", 2).await;
    refused_for(delete(&world, "/v1/locations/main").await, "wrong_state", "every shop");
    refused_for(delete(&world, "/v1/locations/east").await, "wrong_state", "has units");
    count(&world, "A", "east", 0).await;
    delete(&world, "/v1/locations/east").await.expect(200);
    delete(&world, "/v1/locations/east").await.refused(404, "not_found");
    assert_eq!(listed(&world, "/v1/locations", "location").await, ["main"]);
    assert_eq!(listed(&world, "/v1/items/A/ledger", "location").await, ["main", "east", "east"]);
    world.assert_audit_clean().await;
    world.api.put("/v1/locations/east", json!({})).await.expect(201);
    count(&world, "A", "east", 5).await;
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_sale_goes_while_it_has_no_reservation() {
    let world = World::without_workers().await;
    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": 2})).await.expect(201);
    open_sale(&world, "drop", &["A"], 5, json!({"limits": ["daily"], "public": true, "code_required": true})).await;
    world.api.post_once("/v1/sales/drop/codes", json!({"codes": ["VIP"]})).await.expect(201);
    world.reserve("refused", "u", Some("drop"), "A", 1).await.refused(409, "code_required");
    world.api.get("/v1/public/default/sales/drop").await.expect(200);
    delete(&world, "/v1/sales/drop").await.expect(200);
    for path in ["/v1/sales/drop", "/v1/public/default/sales/drop"] {
        world.api.get(path).await.refused(404, "not_found");
    }
    world.reserve("o", "u", Some("drop"), "A", 1).await.refused(422, "unknown_sale");
    assert_eq!(world.figures("A").await, [5, 5, 0, 0, 0, 0]);
    assert_eq!(story(&world, "sale.").await.pop().unwrap(), "deleted drop");
    delete(&world, "/v1/limits/daily").await.expect(200);
    world.assert_audit_clean().await;

    put_sale(&world, "drop", json!({"items": [{"sku": "A", "quantity": 2}]})).await.expect(201);
    assert_eq!(world.api.get("/v1/sales/drop/codes").await.expect(200)["data"], json!([]));
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    world.release("o").await.expect(200);
    refused_for(delete(&world, "/v1/sales/drop").await, "wrong_state", "end it instead");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_shop_goes_whole_once_it_is_named_twice() {
    let world = World::without_workers().await;
    let never_used = snapshot(&world.sql, "rehearsal").await;
    let shop = Shop::filled(&world.sql, "rehearsal", "https://shop.example/hook").await;
    Shop::filled(&world.sql, "other", "https://shop.example/hook").await;
    let staff = world.api.with_key(&shop.key(&world.sql, "admin").await);
    staff.post(RESERVE, unit("o", None, "A")).await.expect(201);
    let (before, other) = (snapshot(&world.sql, "rehearsal").await, snapshot(&world.sql, "other").await);
    for args in [&["shops", "delete", "rehearsal"][..], &["shops", "delete", "rehearsal", "--confirm", "other"]] {
        let (code, _, errors) = earmark(&world.database, args).await;
        assert!(code != 0 && errors.contains("a second time"), "{errors}");
    }
    assert_eq!(snapshot(&world.sql, "rehearsal").await, before);
    let (code, _, errors) = earmark(&world.database, &["shops", "delete", "rehearsal", "--confirm", "rehearsal"]).await;
    assert_eq!(code, 0, "{errors}");
    assert!(staff.post(RESERVE, unit("late", None, "A")).await.status >= 400);
    assert_eq!((snapshot(&world.sql, "rehearsal").await, snapshot(&world.sql, "other").await), (never_used, other));
}

/// A process that has answered writes in it must not take their loss for a restore.
#[tokio::test]
async fn the_default_shop_is_left_empty_and_open() {
    let mut world = World::new().await;
    world.sale("drop", "A", 2).await;
    buy(&world, "o", "u", Some("drop"), &[("A", 1)]).await;
    world.events("").await;
    assert_eq!(world.sql.call("delete_shop('default', 'default')").await["outcome"], "ok");
    world.api = world.api.with_key(world.sql.call("create_key('admin')").await["data"]["key"].as_str().unwrap());
    world.sale("drop", "A", 1).await;
    buy(&world, "o", "u", Some("drop"), &[("A", 1)]).await;
    assert_eq!(story(&world, "reservation.").await, ["held o", "confirmed o"]);
    assert_eq!(world.api.get("/v1/health").await.expect(200)["restored_at"], json!(null));
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_deleted_item_is_in_past_stock_and_comes_back_with_its_file() {
    let world = World::without_workers().await;
    let import =
        async || Reply::to(world.api.request(Method::POST, "/v1/imports").body("sku,quantity\nA,1\nB,4\nC,1")).await;
    import().await.expect(200);
    let night = now(&world).await;
    let items = json!([{"sku": "A", "quantity": 1}, {"sku": "B", "quantity": 1}]);
    put_sale(&world, "drop", json!({"items": items})).await.expect(201);
    pass(&world, "drop", "ends_at").await;
    world.sql.run("call earmark.maintain()").await;
    count(&world, "B", "main", 0).await;
    delete(&world, "/v1/items/B").await.expect(200);

    assert_eq!(listed(&world, &format!("/v1/items?at={night}"), "on_hand").await, [1, 4, 1]);
    assert_eq!(listed(&world, &format!("/v1/items?at={night}&limit=2"), "sku").await, ["A", "B"]);
    assert_eq!(world.api.get(&format!("/v1/items/B?at={night}")).await.expect(200)["on_hand"], 4);
    let exported = format!("select array_agg(on_hand) from earmark.export_stock(at => '{night}')");
    assert_eq!(world.sql.value(&exported).await, json!([1, 4, 1]));
    assert_eq!(put_sale(&world, "drop", json!({"ends_at": null})).await.expect(200)["state"], "open");
    assert!(!import().await.replayed());
    assert_eq!(world.figures("B").await, [4, 4, 0, 0, 0, 0]);
    world.assert_audit_clean().await;
}
