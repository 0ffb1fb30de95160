//! Payments that come after a sale's end.

use serde_json::{Value, json};

use super::{stock_at, unmatched};
use crate::flash_sale::steps::{outcome, pass, steer};
use crate::support::World;

/// A sale of 2 units beside 10 of ordinary stock, in which four holds are overdue.
async fn with_four_overdue() -> World {
    let world = World::without_workers().await;
    world.sale("drop", "A", 2).await;
    world.stock("A", 10).await;
    for pair in [["a", "b"], ["c", "d"]] {
        for id in pair {
            world.reserve(id, id, Some("drop"), "A", 1).await.expect(201);
        }
        world.age_holds(1000).await;
    }
    world
}

async fn buy(world: &World, id: &str) {
    world.reserve(id, id, Some("drop"), "A", 1).await.expect(201);
    world.confirm(id, Some(id)).await.expect(200);
}

async fn pay(world: &World, ids: &[&str]) -> String {
    let mut outcomes = Vec::new();
    for id in ids {
        outcomes.push(outcome(&world.confirm(id, Some(id)).await).to_owned());
    }
    outcomes.join(" ")
}

async fn figures(world: &World) -> Value {
    let item = &world.api.get("/v1/sales/drop").await.expect(200)["items"][0];
    json!([item["quantity"], item["sold"], item["handed_back"]])
}

#[tokio::test]
async fn a_sale_that_sold_out_sells_nothing_more() {
    let world = with_four_overdue().await;
    for id in ["e", "f"] {
        buy(&world, id).await;
    }
    steer(&world, "drop", "end").await.expect(200);
    assert_eq!(pay(&world, &["a", "b", "c"]).await, "expired expired expired");
    assert_eq!(world.sql.call("confirm('d', 'd')").await["outcome"], "expired");
    assert_eq!(unmatched(&world).await, json!({"a": "expired", "b": "expired", "c": "expired", "d": "expired"}));
    assert_eq!(figures(&world).await, json!([2, 2, 0]));
    assert_eq!(world.figures("A").await, [12, 10, 0, 0, 2, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn they_take_back_what_was_handed_back_and_count_in_the_sale() {
    let world = with_four_overdue().await;
    buy(&world, "e").await;
    // No worker has seen this end.
    pass(&world, "drop", "ends_at").await;
    assert_eq!(pay(&world, &["a", "b"]).await, "ok expired");
    assert_eq!(figures(&world).await, json!([2, 2, 0]));

    world.api.post_once("/v1/reservations/a/refunds", json!({})).await.expect(200);
    assert_eq!(figures(&world).await, json!([2, 1, 1]));
    assert_eq!(pay(&world, &["c", "d"]).await, "ok expired");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn the_units_may_have_moved_to_another_location() {
    let world = with_four_overdue().await;
    steer(&world, "drop", "end").await.expect(200);
    world.sql.run("call earmark.maintain()").await;
    stock_at(&world, "A", "depot", 1).await;
    let all = json!({"quantity": 12, "from": "main", "to": "depot"});
    world.api.post_once("/v1/items/A/transfers", all).await.expect(200);

    assert_eq!(world.confirm("a", None).await.expect(200)["lines"][0]["location"], "depot");
    assert_eq!(pay(&world, &["b", "c"]).await, "ok expired");
    assert_eq!(figures(&world).await, json!([2, 2, 0]));
    world.assert_audit_clean().await;
}
