//! A sale's life: its window, its units, pause and end.

use serde_json::json;

use super::steps::*;
use crate::observing::scrape::Scrape;
use crate::support::internals::stored;
use crate::support::{World, eventually};

#[tokio::test]
async fn the_clock_opens_and_ends_a_sale_with_or_without_workers() {
    for has_workers in [true, false] {
        let world = World::with(if has_workers { &[] } else { &["--no-workers"] }).await;
        world.stock("A", 3).await;
        let body = json!({"starts_at": "2999-03-01T10:00:00+08:00", "items": [{"sku": "A", "quantity": 3}]});
        let sale = put_sale(&world, "drop", body).await.expect(201);
        assert_eq!([&sale["state"], &sale["starts_at"]], ["scheduled", "2999-03-01T02:00:00Z"]);
        world.reserve("o-1", "u", Some("drop"), "A", 1).await.refused(409, "sale_not_started");
        world.reserve("o-1", "u", None, "A", 1).await.refused(409, "sold_out");

        pass(&world, "drop", "starts_at").await;
        world.reserve("o-1", "u", Some("drop"), "A", 1).await.expect(201);
        world.reserve("o-2", "v", Some("drop"), "A", 1).await.expect(201);
        pass(&world, "drop", "ends_at").await;
        world.reserve("o-3", "w", Some("drop"), "A", 1).await.refused(409, "sale_ended");
        assert_eq!(world.api.get("/v1/sales/drop").await.expect(200)["state"], "ended");
        if has_workers {
            until_figures(&world, "A", [3, 1, 0, 2, 0, 0]).await;
        }

        world.confirm("o-1", None).await.expect(200);
        world.release("o-2").await.expect(200);
        world.reserve("o-3", "w", None, "A", 2).await.expect(201);
        world.reserve("o-4", "w", None, "A", 1).await.refused(409, "sold_out");
        assert_eq!(world.figures("A").await, [3, 0, 0, 2, 1, 0]);
        world.sql.run("call earmark.maintain()").await;
        assert_eq!(story(&world, "sale.").await, ["opened drop", "ended drop"]);
        world.assert_audit_clean().await;
    }
}

#[tokio::test]
async fn a_paused_sale_that_runs_out_of_time_has_ended() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    steer(&world, "drop", "pause").await.expect(200);
    pass(&world, "drop", "ends_at").await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.refused(409, "sale_ended");
    steer(&world, "drop", "resume").await.refused(409, "sale_ended");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_quantity_is_the_total_and_a_put_changes_only_what_it_names() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    world.stock("B", 1).await;
    let items = json!([{"sku": "A", "quantity": 4}, {"sku": "B", "quantity": 1}]);
    put_sale(&world, "drop", json!({"items": items, "limit_per_buyer": 3, "hold_seconds": 60})).await.expect(201);
    world.reserve("o-1", "u", Some("drop"), "A", 2).await.expect(201);
    world.reserve("o-2", "u", Some("drop"), "A", 1).await.expect(201);
    world.confirm("o-2", None).await.expect(200);
    let problem = world.reserve("o-3", "u", Some("drop"), "B", 1).await.refused(409, "limit_reached");
    assert_eq!(problem["reservations"], json!(["o-1", "o-2"]));

    for (quantity, code, available, in_sales) in
        [(8, "", 2, 5), (8, "", 2, 5), (11, "insufficient_stock", 2, 5), (2, "insufficient_stock", 2, 5), (3, "", 7, 0)]
    {
        let reply = put_sale(&world, "drop", json!({"items": [{"sku": "A", "quantity": quantity}]})).await;
        assert_eq!((reply.code(), world.figures("A").await), (code, [10, available, in_sales, 2, 1, 0]), "{quantity}");
    }
    let sale = world.api.get("/v1/sales/drop").await.expect(200);
    assert_eq!([&sale["limit_per_buyer"], &sale["hold_seconds"], &sale["items"][1]["available"]], [3, 60, 1]);
    assert_eq!(
        ["quantity", "available", "held", "sold", "lost"].map(|figure| &sale["items"][0][figure]),
        [3, 0, 2, 1, 0]
    );

    // A limit that is lowered below what a buyer has takes nothing away, and still lets them give back.
    put_sale(&world, "drop", json!({"limit_per_buyer": 1})).await.expect(200);
    world.release("o-1").await.expect(200);
    world.reserve("o-3", "u", Some("drop"), "B", 1).await.refused(409, "limit_reached");
    put_sale(&world, "drop", json!({"limit_per_buyer": null})).await.expect(200);
    world.reserve("o-3", "u", Some("drop"), "B", 1).await.expect(201);

    put_sale(&world, "big", json!({"items": [{"sku": "A", "quantity": 1}, {"sku": "B", "quantity": 1}]}))
        .await
        .refused(409, "insufficient_stock");
    world.api.get("/v1/sales/big").await.refused(404, "not_found");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn pause_and_end_stop_new_holds_and_let_old_ones_be_paid() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    for id in ["o-1", "o-2", "o-3"] {
        world.reserve(id, id, Some("drop"), "A", 1).await.expect(201);
    }
    let newcomer = || insist(&world.api, RESERVE, unit("new", Some("drop"), "A"));

    let gate = Gate::after(&world, "select earmark.pause_sale('drop')").await;
    gate.race(1, "commit", newcomer()).await.refused(409, "sale_paused");
    assert_eq!(steer(&world, "drop", "pause").await.expect(200)["state"], "paused");
    world.confirm("o-1", None).await.expect(200);
    assert_eq!(steer(&world, "drop", "resume").await.expect(200)["state"], "open");

    let gate = Gate::after(&world, "select earmark.end_sale('drop')").await;
    gate.race(1, "commit", newcomer()).await.refused(409, "sale_ended");
    assert_eq!(steer(&world, "drop", "end").await.expect(200)["state"], "ended");
    assert_eq!(world.figures("A").await, [5, 2, 0, 2, 1, 0]);
    steer(&world, "drop", "resume").await.refused(409, "sale_ended");
    put_sale(&world, "drop", json!({"ends_at": "2999-01-01T00:00:00Z"})).await.refused(409, "sale_ended");
    put_sale(&world, "drop", json!({"items": [{"sku": "A", "quantity": 6}]})).await.refused(409, "sale_ended");
    put_sale(&world, "drop", json!({"items": [{"sku": "A", "quantity": 5}]})).await.expect(200);

    world.confirm("o-2", None).await.expect(200);
    world.release("o-3").await.expect(200);
    assert_eq!(world.figures("A").await, [5, 3, 0, 0, 2, 0]);
    assert_eq!(story(&world, "sale.").await, ["opened drop", "paused drop", "resumed drop", "ended drop"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_sale_is_warmed_before_it_opens_and_no_trace_is_left() {
    let world = World::without_workers().await;
    world.stock("A", 2).await;
    for (sale, wait) in [("later", "1 hour"), ("soon", "10 seconds")] {
        let items = r#"[{"sku": "A", "quantity": 1}]"#;
        let call = format!("put_sale('{sale}', '{items}', starts_at => now() + interval '{wait}')");
        assert_eq!(world.sql.call(&call).await["state"], "scheduled");
    }
    let warmed =
        |sale| world.process.printed().lines().any(|line| line.contains("about to open") && line.contains(sale));
    eventually("the sale is warm", async || warmed("soon").then_some(())).await;
    assert!(!warmed("later"));
    let scrape = Scrape::of(&world.api).await;
    let connections = |state| scrape.value(&format!("earmark_pool_connections{{state=\"{state}\"}}")).unwrap();
    assert!(connections("idle") + connections("in_use") >= 6.0, "a third of the pool is warm: {}", scrape.text);
    assert_eq!(world.sql.value("select array_agg(shop) from earmark.shops").await, json!(["default"]));
    assert_eq!(stored::count(&world.sql, stored::RESERVATIONS).await, 0);
    assert_eq!(world.figures("A").await, [2, 0, 2, 0, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_postponed_sale_opens_again() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    assert_eq!(
        put_sale(&world, "drop", json!({"starts_at": "2999-01-01T00:00:00Z"})).await.expect(200)["state"],
        "scheduled"
    );
    pass(&world, "drop", "starts_at").await;
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(story(&world, "sale.").await, ["opened drop", "changed drop", "opened drop"]);
}

#[tokio::test]
async fn a_snapshot_from_before_a_pause_gets_no_hold() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    let caller = world.database.session().await;
    caller.run("begin isolation level repeatable read; select earmark.get_sale('drop')").await;
    steer(&world, "drop", "pause").await.expect(200);
    assert_eq!(caller.error("select earmark.reserve('o', 'u', 'A', sale => 'drop')").await.0, "40001");
}
