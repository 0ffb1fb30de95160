//! The audit finds damage that the constraints cannot see.

use serde_json::json;

use super::steps::*;
use crate::support::World;
use crate::support::internals::damage;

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

    let phantom_unit = damage::phantom_units("A", 1);
    for (damage, kind) in [
        (phantom_unit.as_str(), "stock_vs_ledger"),
        (damage::NO_STOCK, "stock_vs_ledger"),
        (&damage::stray_ledger_entry(1, "outside", "available"), "stock_vs_ledger"),
        (&damage::misplaced_unit("held", "committed"), "stock_vs_reservations"),
        (&damage::misplaced_unit("in_sales", "available"), "stock_vs_sales"),
        (&damage::unpaid_sales(1), "sale_vs_ledger"),
        (&damage::wrong_state("held", "released"), "sale_vs_reservations"),
        (&damage::lost_reservation("paid"), "stock_vs_reservations"),
        (&damage::wrong_quantity("paid", 2), "buyer_vs_reservations"),
        (damage::QUOTAS_WITHOUT_UNITS, "buyer_vs_reservations"),
        (damage::QUOTAS_WITHOUT_HOLDS, "buyer_vs_reservations"),
        (damage::NO_QUOTAS, "buyer_vs_reservations"),
        (damage::QUOTAS_CAPPED_AT_ONE, "over_limit"),
        (damage::NO_DEADLINES, "stranded_hold"),
        (damage::NO_HOLD_EVENTS, "event_gap"),
    ] {
        world.sql.run(&format!("begin; {damage}")).await;
        let findings = world.sql.rows("select kind from earmark.audit()").await;
        assert!(findings.iter().any(|finding| finding["kind"] == kind), "{damage}: {findings:?}");
        world.sql.run("rollback").await;
    }
    world.assert_audit_clean().await;

    world.sql.run(&phantom_unit).await;
    let report = world.api.get("/v1/audit").await.expect(200);
    assert!(report["ok"] == false && report["findings"][0]["subject"] == "A", "{report}");
    let (code, printed, _) = earmark(&world.database, &["audit"]).await;
    assert!(code == 1 && printed.contains("on_hand of \"A\""), "{printed}");
}
