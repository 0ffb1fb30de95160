//! Deadlines and retention that come while a batch is under way.

use serde_json::json;

use crate::flash_sale::steps::Gate;
use crate::support::World;

#[tokio::test]
async fn a_late_confirm_expires_no_hold_that_its_batch_has_confirmed_in_time() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    world.reserve("late", "u", None, "A", 1).await.expect(201);
    world.age_holds(1000).await;
    world.reserve("long", "u", None, "A", 1).await.expect(201);
    // The first write of the batch lasts until the deadline of `edge`.
    let deadline = world.sql.call("reserve('edge', 'u', 'A', hold_seconds => 2)").await["expires_at"].take();
    let dawdle = format!(
        "set citus.enable_unsafe_triggers = on;
         create function public.dawdle() returns trigger language plpgsql as $$ begin
             perform pg_sleep_until('{}'); return null; end $$;
         create trigger dawdle before update on earmark_core.reservations execute function public.dawdle()",
        deadline.as_str().unwrap()
    );
    world.sql.run(&dawdle).await;
    let batch = "select array(select code from unnest((earmark_core.confirm_batch(
                     'default', '', '{edge,late}', '{p,q}', null, null, null, null, '{}')).outcomes))";
    assert_eq!(world.sql.value(batch).await, json!(["ok", "ok"]));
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
    world.sql.run("update earmark_core.reservations set changed_at = '2001-01-01Z'").await;

    let gate = Gate::after(&world, "select earmark.reserve('second', 'u', 'A', sale => 'drop')").await;
    world.sql.call("set_retention()").await;
    world.sql.run("call earmark.maintain()").await;
    let third = gate.race(1, "commit", world.sql.call("reserve('third', 'u', 'B', sale => 'drop')")).await;
    assert_eq!(third["outcome"], "limit_reached");
    world.assert_audit_clean().await;
}
