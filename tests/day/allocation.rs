//! Sales that take their units later.

use serde_json::{Value, json};

use super::in_hours;
use crate::flash_sale::steps::{open_sale, pass, put_sale, steer, until_figures};
use crate::support::World;
use crate::support::internals::clock;

async fn plan(world: &World, sale: &str, quantity: i64) -> Value {
    let terms =
        json!({"items": [{"sku": "A", "quantity": quantity}], "allocate_at": in_hours(2), "starts_at": in_hours(3)});
    put_sale(world, sale, terms).await.expect(201)
}

/// `[quantity, planned, available]`
fn figures(sale: &Value) -> [&Value; 3] {
    ["quantity", "planned", "available"].map(|figure| &sale["items"][0][figure])
}

#[tokio::test]
async fn the_mornings_leftovers_go_to_the_afternoon_with_no_worker() {
    for first_caller in ["the sale", "ordinary stock", "maintain"] {
        let world = World::without_workers().await;
        world.stock("A", 100).await;
        put_sale(&world, "morning", json!({"items": [{"sku": "A", "quantity": 90}], "limit_per_buyer": null}))
            .await
            .expect(201);
        assert_eq!(figures(&plan(&world, "afternoon", 90).await), [90, 90, 0]);
        world.reserve("today", "u", None, "A", 5).await.expect(201);
        world.reserve("early", "u", Some("morning"), "A", 20).await.expect(201);
        assert_eq!(world.figures("A").await, [100, 5, 70, 25, 0, 0]);

        world.sql.run(&clock::allocation_time(&["afternoon"], "morning")).await;
        pass(&world, "afternoon", "starts_at").await;
        match first_caller {
            "the sale" => drop(world.reserve("o", "v", Some("afternoon"), "A", 1).await.expect(201)),
            "ordinary stock" => drop(world.reserve("o", "v", None, "A", 1).await.refused(409, "sold_out")),
            _ => {}
        }
        world.sql.run("call earmark.maintain()").await;
        let sale = world.api.get("/v1/sales/afternoon").await.expect(200);
        assert_eq!(figures(&sale)[..2], [75, 0], "{first_caller}");
        let [short] = world.events("sale.short").await.try_into().unwrap();
        assert_eq!(short["data"]["short"], json!([{"sku": "A", "location": null, "wanted": 90, "taken": 75}]));
        world.assert_audit_clean().await;
    }
}

#[tokio::test]
async fn a_worker_takes_the_units_where_they_lie_and_the_earlier_sale_goes_first() {
    let world = World::new().await;
    world.sql.run("select earmark.put_location('east'), earmark.put_item('A'), earmark.adjust('k', 'A', 10, location => 'east')").await;
    plan(&world, "later", 6).await;
    plan(&world, "sooner", 6).await;
    put_sale(&world, "sooner", json!({"starts_at": in_hours(2)})).await.expect(200);
    world.sql.run(&clock::allocation_time(&["later", "sooner"], "")).await;
    until_figures(&world, "A", [10, 0, 10, 0, 0, 0]).await;
    let rows = world.sql.rows("select sale, location, quantity from earmark.sale_items order by 1").await;
    let east = |sale: &str, quantity: i64| json!({"sale": sale, "location": "east", "quantity": quantity});
    assert_eq!(rows, [east("later", 4), east("sooner", 6)]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn the_time_can_be_set_moved_and_lifted_until_the_first_request() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    let put = async |terms: Value| put_sale(&world, "drop", terms).await;
    put(json!({"items": [{"sku": "A", "quantity": 8}], "starts_at": in_hours(3)})).await.expect(201);
    put(json!({"allocate_at": in_hours(4)})).await.refused(400, "invalid_request");
    assert_eq!(figures(&put(json!({"allocate_at": in_hours(2)})).await.expect(200)), [8, 8, 0]);
    assert_eq!(world.figures("A").await, [10, 10, 0, 0, 0, 0]);
    assert_eq!(figures(&put(json!({"items": [{"sku": "A", "quantity": 50}]})).await.expect(200)), [50, 50, 0]);
    put(json!({"allocate_at": null})).await.refused(409, "insufficient_stock");
    let sale = put(json!({"starts_at": in_hours(1)})).await.expect(200);
    assert_eq!(sale["allocate_at"], sale["starts_at"]);

    // Opened at once, it takes what there is.
    assert_eq!(figures(&put(json!({"starts_at": null})).await.expect(200)), [10, 0, 10]);
    assert_eq!(world.events("sale.short").await.len(), 1);
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    put(json!({"starts_at": in_hours(3), "allocate_at": in_hours(2)})).await.refused(409, "wrong_state");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_sale_that_is_ended_first_takes_nothing() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    plan(&world, "drop", 10).await;
    assert_eq!(figures(&steer(&world, "drop", "end").await.expect(200)), [0, 0, 0]);
    world.sql.run(&clock::allocation_time(&["drop"], "")).await;
    world.reserve("o", "u", None, "A", 10).await.expect(201);
    world.sql.run("call earmark.maintain()").await;
    assert!(world.events("sale.short").await.is_empty());
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_sale_that_takes_its_units_as_it_opens_does_so_when_it_is_postponed() {
    let world = World::without_workers().await;
    let (opening, later) = (in_hours(2), in_hours(26));
    open_sale(&world, "next", &["A"], 5, json!({"allocate_at": opening, "starts_at": opening})).await;
    assert_eq!(put_sale(&world, "next", json!({"starts_at": later})).await.expect(200)["allocate_at"], later);
    put_sale(&world, "next", json!({"allocate_at": later, "starts_at": opening})).await.refused(400, "invalid_request");
}
