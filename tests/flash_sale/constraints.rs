//! The tables refuse what the functions would, when someone goes round them.

use crate::support::World;

#[tokio::test]
async fn constraints_rule_out_negative_stock_and_a_buyer_over_the_limit() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 2).await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    world.sql.run("set search_path = earmark_core").await;

    let (check, unique) = ("23514", "23505");
    for (sql, state, cause) in [
        ("update stock set available = available - 1, held = held + 1", check, "never_negative"),
        ("update stock set in_sales = in_sales - 2, held = held + 2", check, "never_negative"),
        ("update stock set held = held + 1", check, "figures_add_up"),
        ("update stock set on_hand = on_hand - 1, shortfall = 1", check, "shortfall_is_paid_first"),
        ("update sale_items set available = available - 2, held = held + 2", check, "never_negative"),
        ("update sale_items set sold = sold + 1", check, "figures_add_up"),
        ("update buyers set used = used + 1", check, "within_limit"),
        ("update buyers set used = -1", check, "within_limit"),
        ("insert into buyers values ('default', 'drop', 'u', 'o-2', 1, 1)", unique, "buyers_pkey"),
        ("insert into reservations select * from reservations", unique, "reservations_pkey"),
        ("update ledger set quantity = 9", "P0001", "append-only"),
        ("delete from ledger", "P0001", "append-only"),
        ("truncate ledger", "P0001", "append-only"),
    ] {
        let error = world.sql.error(sql).await;
        assert!(error.0 == state && error.1.contains(cause), "{sql}: {error:?}");
    }
    assert_eq!(world.figures("A").await, [2, 0, 1, 1, 0, 0]);
    world.assert_audit_clean().await;
}
