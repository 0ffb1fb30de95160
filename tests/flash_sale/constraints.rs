//! The tables refuse what the functions would, when someone goes round them.

use serde_json::json;

use crate::support::World;

#[tokio::test]
async fn constraints_rule_out_negative_stock_and_a_buyer_over_the_limit() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 3).await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    world.api.put("/v1/sales/drop", json!({"limit_per_buyer": 2})).await.expect(200);
    world.reserve("second", "u", Some("drop"), "A", 1).await.expect(201);
    world.sql.run("set search_path = earmark_core").await;

    let (check, unique) = ("23514", "23505");
    for (sql, state, cause) in [
        ("update stock set available = available - 1, held = held + 1", check, "never_negative"),
        ("update stock set in_sales = in_sales - 2, held = held + 2", check, "never_negative"),
        ("update stock set held = held + 1", check, "figures_add_up"),
        ("update stock set on_hand = on_hand - 1, shortfall = 1", check, "shortfall_is_paid_first"),
        ("update sale_items set available = available - 2, held = held + 2", check, "never_negative"),
        ("update sale_items set sold = sold + 1", check, "figures_add_up"),
        ("update quotas set units = units + 2", check, "within_limit"),
        ("update quotas set units = -1", check, "never_negative"),
        ("update reservations set is_first = true", unique, "one_first_per_buyer"),
        ("insert into reservations select * from reservations", unique, "reservations_pkey"),
        ("update ledger set quantity = 9", "P0001", "append-only"),
        ("delete from ledger", "P0001", "append-only"),
        ("truncate ledger", "P0001", "append-only"),
    ] {
        let error = world.sql.error(sql).await;
        assert!(error.0 == state && error.1.contains(cause), "{sql}: {error:?}");
    }
    assert_eq!(world.figures("A").await, [3, 0, 1, 2, 0, 0]);
    world.assert_audit_clean().await;
}
