//! Locations, counts and shortfall.

use serde_json::json;

use super::{brief, paged, prepare, rows};
use crate::support::World;

#[tokio::test]
async fn a_line_takes_the_first_location_that_has_enough_else_several() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    for (location, priority, units) in [("west", 1, 3), ("east", 1, 2)] {
        world.api.put(&format!("/v1/locations/{location}"), json!({"priority": priority})).await.expect(201);
        world.api.post_once("/v1/items/A/adjustments", json!({"delta": units, "location": location})).await.expect(200);
    }
    assert_eq!(world.api.put("/v1/locations/east", json!({})).await.expect(200)["priority"], 1);
    assert_eq!(brief(&paged(&world.api, "/v1/locations").await, "location priority"), ["east 1", "main 100", "west 1"]);

    for (units, from) in
        [(2, &["east 2"][..]), (3, &["west 3"]), (5, &["main 5"]), (6, &["east 2", "west 3", "main 1"])]
    {
        let id = format!("o-{units}");
        let hold = world.reserve(&id, "ann", None, "A", units).await.expect(201);
        assert_eq!(brief(rows(&hold["lines"]), "location quantity"), from);
        world.release(&id).await.expect(200);
    }
    let transfer =
        |units, to| world.api.post_once("/v1/items/A/transfers", json!({"quantity": units, "from": "east", "to": to}));
    transfer(3, "west").await.refused(409, "insufficient_stock");
    transfer(1, "north").await.refused(422, "unknown_location");
    let item = transfer(2, "west").await.expect(200);
    assert_eq!(brief(rows(&item["locations"]), "location available"), ["east 0", "west 5", "main 5"]);
}

#[tokio::test]
async fn a_count_below_open_orders_leaves_a_shortfall_that_a_release_pays_off() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    world.reserve("o", "ann", None, "A", 3).await.expect(201);
    let count = |body| world.api.post_once("/v1/items/A/counts", body);
    count(json!({"on_hand": 1, "expected_on_hand": 4})).await.refused(409, "stale_count");
    count(json!({"on_hand": 1, "expected_on_hand": 5})).await.expect(200);
    assert_eq!(world.figures("A").await, [1, 0, 0, 3, 0, 2]);
    world.release("o").await.expect(200);
    assert_eq!(world.figures("A").await, [1, 1, 0, 0, 0, 0]);
}

#[tokio::test]
async fn a_shortfall_puts_holds_at_risk_before_paid_orders_and_the_newest_first() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    for id in ["paid-1", "hold-1", "gone", "hold-2", "paid-2"] {
        world.reserve(id, "ann", None, "A", 2).await.expect(201);
    }
    prepare(&world.sql, &["confirm('paid-1')", "confirm('paid-2')", "release('gone')"]).await;
    for (on_hand, at_risk) in [(8, &[][..]), (5, &["hold-2 2", "hold-1 1"]), (3, &["hold-2 2", "hold-1 2", "paid-2 1"])]
    {
        world.api.post_once("/v1/items/A/counts", json!({"on_hand": on_hand})).await.expect(200);
        assert_eq!(brief(&paged(&world.api, "/v1/items/A/at-risk").await, "id quantity"), at_risk);
    }
    world.api.get("/v1/items/A/at-risk?after=YWJj").await.refused(400, "invalid_request");
    world.api.get("/v1/items/B/at-risk").await.refused(404, "not_found");
}

#[tokio::test]
async fn an_order_with_an_item_in_several_lines_is_at_risk_once() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    world.stock("A", 7).await;
    world.api.put("/v1/items/KIT", json!({"components": [{"sku": "A"}]})).await.expect(201);
    for (id, lines) in [
        ("plain", json!([{"sku": "A", "quantity": 4}])),
        ("kit", json!([{"sku": "KIT"}, {"sku": "A"}])),
        ("mixed", json!([{"sku": "A", "sale": "drop"}, {"sku": "A"}])),
    ] {
        world.api.post("/v1/reservations", json!({"id": id, "buyer": id, "lines": lines})).await.expect(201);
    }
    world.api.post_once("/v1/items/A/counts", json!({"on_hand": 0})).await.expect(200);
    let at_risk = async || brief(&paged(&world.api, "/v1/items/A/at-risk").await, "id quantity");
    assert_eq!(at_risk().await, ["mixed 2", "kit 2", "plain 4"]);
    prepare(&world.sql, &["confirm('plain')", "confirm('mixed')", "confirm('kit')"]).await;
    assert_eq!(at_risk().await, ["kit 2", "mixed 2", "plain 4"]);
}

#[tokio::test]
async fn no_call_fills_a_location_past_the_limit() {
    let world = World::without_workers().await;
    world.stock("A", 1_000_000_000).await;
    prepare(&world.sql, &["reserve('o', 'ann', 'A', 2)", "confirm('o')", "fulfill('f', 'o')", "adjust('a', 'A', 1)"])
        .await;
    for call in ["adjust('b', 'A', 2)", "take_return('c', 'o')"] {
        assert_eq!(world.sql.call(call).await["outcome"], "invalid_request", "{call}");
    }
    assert_eq!(world.figures("A").await[0], 999_999_999);
}

#[tokio::test]
async fn a_stopped_item_takes_no_new_holds_but_its_orders_go_on() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 2).await;
    world.stock("A", 2).await;
    world.reserve("o-1", "ann", None, "A", 1).await.expect(201);
    world.api.put("/v1/items/A", json!({"stopped": true})).await.expect(200);
    assert_eq!(world.api.put("/v1/items/A", json!({"name": "Anorak"})).await.expect(200)["stopped"], true);
    for sale in [None, Some("drop")] {
        world.reserve("o-2", "bo", sale, "A", 1).await.refused(409, "sale_paused");
    }
    world.confirm("o-1", None).await.expect(200);
    world.api.put("/v1/items/A", json!({"stopped": false})).await.expect(200);
    world.reserve("o-2", "bo", Some("drop"), "A", 1).await.expect(201);
}

#[tokio::test]
async fn items_and_sales_are_listed_in_pages() {
    let world = World::without_workers().await;
    for name in ["b", "Ä", "A", "a", "10"] {
        world.sale(name, name, 1).await;
    }
    assert_eq!(brief(&paged(&world.api, "/v1/items").await, "sku"), ["10", "A", "a", "b", "Ä"]);
    assert_eq!(brief(&paged(&world.api, "/v1/sales").await, "sale"), ["10", "A", "a", "b", "Ä"]);
    let some = paged(&world.api, "/v1/items?sku=b&sku=A&sku=none&sku=Ä&sku=b").await;
    assert_eq!(brief(&some, "sku"), ["A", "b", "Ä"]);
}
