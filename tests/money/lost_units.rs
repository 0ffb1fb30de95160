//! Units that turn up again go back to the sale that lost them.

use serde_json::{Value, json};

use crate::flash_sale::steps::{pass, story};
use crate::support::World;

async fn count(world: &World, on_hand: i64) {
    world.api.post_once("/v1/items/A/counts", json!({"on_hand": on_hand})).await.expect(200);
}

/// Each sale's `[available, lost]`.
async fn sales(world: &World) -> Value {
    world.sql.value("select json_object_agg(sale, array[available, lost]) from earmark.sale_items").await
}

#[tokio::test]
async fn a_corrected_count_puts_the_sale_back_as_it_was() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 100).await;
    for id in ["kept", "released"] {
        world.reserve(id, id, Some("drop"), "A", 1).await.expect(201);
    }
    count(&world, 0).await;
    world.release("released").await.expect(200);
    let waiter = json!({"id": "w", "buyer": "w", "sale": "drop", "lines": [{"sku": "A"}], "waitlist": true});
    world.api.post("/v1/reservations", waiter).await.expect(202);

    count(&world, 100).await;
    assert_eq!(world.figures("A").await, [100, 0, 98, 2, 0, 0]);
    assert_eq!((sales(&world).await, world.state("w").await), (json!({"drop": [98, 0]}), json!("held")));
    assert_eq!(story(&world, "stock.").await.last().unwrap(), "replenished A");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn new_units_pay_a_shortfall_then_the_earliest_sale_and_then_are_available() {
    let world = World::without_workers().await;
    world.sale("first", "A", 3).await;
    world.sale("second", "A", 3).await;
    world.stock("A", 2).await;
    world.reserve("o", "u", None, "A", 2).await.expect(201);
    count(&world, 0).await;

    world.stock("A", 3).await;
    assert_eq!(sales(&world).await, json!({"first": [1, 2], "second": [0, 3]}));
    world.sql.call("import_counts('{A}', '{6}')").await;
    assert_eq!(sales(&world).await, json!({"first": [3, 0], "second": [1, 2]}));
    world.stock("A", 5).await;
    assert_eq!(world.figures("A").await, [11, 3, 6, 2, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn an_ended_sale_another_location_and_a_transfer_make_nothing_good() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 3).await;
    count(&world, 0).await;
    world.sql.run("select earmark.put_location('east'), earmark.adjust('east', 'A', 2, location => 'east')").await;
    world.sql.call("transfer('van', 'A', 1, 'east', 'main')").await;
    pass(&world, "drop", "ends_at").await;
    count(&world, 4).await;
    assert_eq!((world.figures("A").await, sales(&world).await), ([5, 5, 0, 0, 0, 0], json!({"drop": [0, 3]})));
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_count_of_nothing_rejects_no_waiter_and_no_entry() {
    for terms in [json!({"mode": "queue"}), json!({"mode": "draw", "draws_at": "2999-01-01T00:00:00Z"})] {
        let world = World::without_workers().await;
        world.sale("drop", "A", 100).await;
        world.api.put("/v1/sales/drop", terms.clone()).await.expect(200);
        world.reserve("w", "w", Some("drop"), "A", 1).await.expect(202);
        // A count would first serve a queue that is open.
        world.sql.call("pause_sale('drop')").await;
        count(&world, 0).await;
        world.sql.call("resume_sale('drop')").await;
        world.sql.run("call earmark.maintain()").await;
        assert_eq!(world.state("w").await, "queued");
        count(&world, 100).await;
        world.sql.run("call earmark.maintain()").await;
        assert_eq!(world.state("w").await, if terms["mode"] == "draw" { "queued" } else { "held" });
    }
}
