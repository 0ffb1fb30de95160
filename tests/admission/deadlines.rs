//! Deadlines and retention that come while a batch is under way.

use serde_json::json;

use crate::flash_sale::steps::Gate;
use crate::support::World;
use crate::support::internals::{calls, clock, stubs};

#[tokio::test]
async fn a_late_confirm_expires_no_hold_that_its_batch_has_confirmed_in_time() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    world.reserve("late", "u", None, "A", 1).await.expect(201);
    world.age_holds(1000).await;
    world.reserve("long", "u", None, "A", 1).await.expect(201);
    // The first write of the batch lasts until the deadline of `edge`.
    let deadline = world.sql.call("reserve('edge', 'u', 'A', hold_seconds => 2)").await["expires_at"].take();
    stubs::stall_reservation_updates(&world.sql, deadline.as_str().unwrap()).await;
    assert_eq!(calls::confirm_batch(&world.sql, &["edge", "late"], &["p", "q"]).await, json!(["ok", "ok"]));
    assert_eq!(world.figures("A").await, [10, 7, 0, 1, 2, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn retention_takes_nothing_from_under_a_limit() {
    let world = World::without_workers().await;
    for sku in ["A", "B"] {
        world.stock(sku, 5).await;
    }
    let items = json!([{"sku": "A", "quantity": 5}, {"sku": "B", "quantity": 5}]);
    world.api.put("/v1/sales/drop", json!({"items": items})).await.expect(201);
    world.reserve("old", "u", Some("drop"), "A", 1).await.expect(201);
    world.release("old").await.expect(200);
    clock::backdate_last_change(&world.sql, "old").await;

    let gate = Gate::after(&world, "select earmark.reserve('second', 'u', 'A', sale => 'drop')").await;
    world.sql.call("set_retention()").await;
    world.sql.run("call earmark.maintain()").await;
    let third = gate.race(1, "commit", world.sql.call("reserve('third', 'u', 'B', sale => 'drop')")).await;
    assert_eq!(third["outcome"], "limit_reached");
    world.assert_audit_clean().await;
}
