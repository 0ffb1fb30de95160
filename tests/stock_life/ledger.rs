//! The ledger explains the figures, and cannot be rewritten.

use serde_json::json;

use super::{brief, now, paged, prepare, rows};
use crate::support::World;
use crate::support::internals::damage;

#[tokio::test]
async fn it_says_who_moved_what_and_why() {
    let world = World::without_workers().await;
    let erp = world.sql.call("create_key('stock', 'erp')").await["data"].take();
    prepare(&world.sql, &["put_item('A')", "put_item('B')", "adjust('b', 'B', 1)"]).await;
    let delivery = json!({"delta": 9, "reason": "delivery"});
    let api = world.api.with_key(erp["key"].as_str().unwrap());
    api.post_keyed("/v1/items/A/adjustments", "po-17", delivery).await.expect(200);
    let (stocked, cart) = (now(&world.sql).await, r#""buyer": "ann", "lines": [{"sku": "A", "quantity": 2}]"#);
    let batch = format!(r#"reserve_many('[{{"id": "x", {cart}}}, {{"id": "y", {cart}}}, {{"id": "z", {cart}}}]')"#);
    assert_eq!(world.sql.rows(&format!("select * from earmark.{batch}")).await.len(), 3);
    let amend = r#"amend('y', '[{"sku": "B"}]')"#;
    prepare(&world.sql, &[amend, "confirm('y')", "fulfill('parcel-1', 'y')", "release('x', 'changed mind')"]).await;
    world.age_holds(1000).await;
    world.sql.run("call earmark.maintain()").await;

    let entries = paged(&world.api, "/v1/items/A/ledger").await;
    let story = [
        "adjust 9 null delivery po-17",
        "hold -2 x null null",
        "hold -2 y null null",
        "hold -2 z null null",
        "amend 2 y null null",
        "release 2 x changed mind null",
        "expire 2 z null null",
    ];
    assert_eq!(brief(&entries, "kind available reservation reason reference"), story);
    let actors = brief(&entries, "actor");
    assert_eq!(actors[0], format!("key:erp/{}", erp["id"].as_str().unwrap()));
    assert_eq!(actors[1], world.sql.value("select 'role:' || session_user").await);
    assert_eq!(actors[6], "earmark");

    let order = brief(&paged(&world.api, "/v1/reservations/y/ledger").await, "kind sku held reference");
    assert_eq!(
        order,
        ["hold A 2 null", "amend B 1 null", "amend A -2 null", "confirm B -1 null", "fulfill B 0 parcel-1"]
    );
    for (at, figures) in
        [("2001-01-01T00:00:00Z", "0 0"), (&stocked, "9 0"), (entries[1]["at"].as_str().unwrap(), "3 6")]
    {
        assert_eq!(
            brief([&world.api.get(&format!("/v1/items/A?at={at}")).await.expect(200)], "available held"),
            [figures]
        );
    }
    world.api.get("/v1/items/C/ledger").await.refused(404, "not_found");
    world.api.get("/v1/reservations/w/ledger").await.refused(404, "not_found");
    world.api.get("/v1/items/A/ledger?after=YWJj").await.refused(400, "invalid_request");
}

#[tokio::test]
async fn it_records_a_return_that_is_not_restocked() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    prepare(&world.sql, &["reserve('o', 'ann', 'A')", "confirm('o')", "fulfill('f', 'o')"]).await;
    prepare(&world.sql, &["take_return('rma-1', 'o', restock => false, reason => 'torn')"]).await;
    let entries = paged(&world.api, "/v1/reservations/o/ledger").await;
    assert_eq!(brief(entries.last(), "kind on_hand reason reference"), ["return 0 torn rma-1"]);
    assert_eq!(world.events("stock.replenished").await.len(), 1);
}

#[tokio::test]
async fn not_even_the_owner_rewrites_it() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    for change in damage::LEDGER_REWRITES {
        let (_, message) = world.sql.error(change).await;
        assert_eq!(message, "the ledger is append-only");
    }
    assert_eq!(world.sql.value("select sum(on_hand) from earmark.ledger").await, 5);
}

#[tokio::test]
async fn sell_through_counts_what_is_paid_and_not_refunded() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 8).await;
    for id in ["a", "b", "c", "d"] {
        world.reserve(id, id, Some("drop"), "A", 1).await.expect(201);
    }
    let after =
        ["confirm('a')", "confirm('b')", "confirm('c')", "fulfill('f', 'a')", "refund('r', 'c')", "end_sale('drop')"];
    prepare(&world.sql, &after).await;
    let sale = world.api.get("/v1/sales/drop").await.expect(200);
    assert_eq!(brief(rows(&sale["items"]), "sold held handed_back sell_through"), ["2 1 5 0.25"]);
    assert_eq!(world.sql.value("select sell_through from earmark.sales").await, 0.25);
}
