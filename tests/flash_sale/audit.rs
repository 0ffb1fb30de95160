//! The audit finds damage that the constraints cannot see.

use serde_json::json;

use super::steps::*;
use crate::support::World;

#[tokio::test]
async fn the_audit_finds_each_kind_of_damage() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    put_sale(&world, "drop", json!({"limit_per_buyer": 2})).await.expect(200);
    for id in ["held", "paid"] {
        world.reserve(id, "u", Some("drop"), "A", 1).await.expect(201);
    }
    world.confirm("paid", None).await.expect(200);
    world.sql.run("call earmark.maintain()").await;
    let (code, printed, _) = earmark(&world.database, &["audit"]).await;
    assert!(code == 0 && printed.starts_with("No findings"), "{printed}");

    let phantom_unit = "update earmark_core.stock set on_hand = on_hand + 1, available = available + 1";
    for (damage, kind) in [
        (phantom_unit, "stock_vs_ledger"),
        ("delete from stock", "stock_vs_ledger"),
        (
            "insert into ledger (shop, sku, at, quantity, source, target, location, kind, actor)
          values ('default', 'A', now(), 1, 'outside', 'available', 'main', 'adjust', 'x')",
            "stock_vs_ledger",
        ),
        ("update stock set held = held - 1, committed = committed + 1", "stock_vs_reservations"),
        ("update stock set in_sales = in_sales - 1, available = available + 1", "stock_vs_sales"),
        ("update sale_items set available = available - 1, sold = sold + 1", "sale_vs_ledger"),
        ("update reservations set state = 'released' where id = 'held'", "sale_vs_reservations"),
        ("delete from reservations where id = 'paid'", "stock_vs_reservations"),
        ("update reservations set lines[1].quantity = 2 where id = 'paid'", "buyer_vs_reservations"),
        ("update quotas set units = 0", "buyer_vs_reservations"),
        ("update quotas set holds = 0", "buyer_vs_reservations"),
        ("delete from quotas", "buyer_vs_reservations"),
        ("update quotas set cap = 1", "over_limit"),
        ("delete from deadlines", "stranded_hold"),
        ("delete from events where type = 'reservation.held'", "event_gap"),
    ] {
        world.sql.run(&format!("begin; set local search_path = earmark_core; {damage}")).await;
        let findings = world.sql.rows("select kind from earmark.audit()").await;
        assert!(findings.iter().any(|finding| finding["kind"] == kind), "{damage}: {findings:?}");
        world.sql.run("rollback").await;
    }
    world.assert_audit_clean().await;

    world.sql.run(phantom_unit).await;
    let report = world.api.get("/v1/audit").await.expect(200);
    assert!(report["ok"] == false && report["findings"][0]["subject"] == "A", "{report}");
    let (code, printed, _) = earmark(&world.database, &["audit"]).await;
    assert!(code == 1 && printed.contains("on_hand of \"A\""), "{printed}");
}
