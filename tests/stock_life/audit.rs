//! The audit finds damage, and repair mends it.

use std::cell::Cell;

use futures_util::future::{join, join_all};
use serde_json::{Value, json};

use super::{brief, prepare, rows};
use crate::support::internals::{clock, damage};
use crate::support::{Database, Session, World, eventually};

/// What is done to the tables, the finding that it causes, and `available in_sales held committed` after the repair.
fn kinds_of_damage() -> [(String, &'static str, &'static str); 12] {
    [
        (damage::phantom_units("A", 3), "stock_vs_ledger", "9 5 3 1"),
        (damage::misplaced_unit("held", "available"), "stock_vs_reservations", "9 5 3 1"),
        (damage::NO_STOCK.into(), "stock_vs_sales", "9 5 3 1"),
        (damage::unpaid_sales(2), "sale_vs_ledger", "9 5 3 1"),
        (damage::NO_SALE_ITEMS.into(), "sale_vs_reservations", "9 5 3 1"),
        (damage::QUOTAS_WITHOUT_UNITS.into(), "buyer_vs_reservations", "9 5 3 1"),
        (damage::NO_QUOTAS.into(), "buyer_vs_reservations", "9 5 3 1"),
        (damage::NO_DEADLINES.into(), "stranded_hold", "9 5 3 1"),
        (damage::lost_reservation("plain"), "stock_vs_reservations", "10 5 2 1"),
        (damage::wrong_state("a-second", "released"), "sale_vs_reservations", "9 6 2 1"),
        (damage::wrong_state("plain", "confirmed"), "stock_vs_reservations", "9 5 2 2"),
        (damage::stray_ledger_entry(16, "available", "outside"), "stock_vs_ledger", "0 0 3 1"),
    ]
}

async fn with_a_busy_item(sql: &Session) {
    let calls = [
        "put_item('A')",
        "adjust('k', 'A', 20)",
        r#"put_sale('drop', '[{"sku": "A", "quantity": 6}]', limit_per_buyer => 3)"#,
        r#"put_sale('next', '[{"sku": "A", "quantity": 3}]')"#,
        "reserve('b-first', 'ann', 'A', 1, 'drop')",
        "reserve('a-second', 'ann', 'A', 1, 'drop')",
        "reserve('paid', 'bo', 'A', 2, 'drop')",
        "reserve('plain', 'bo', 'A')",
        "reserve('shipped', 'bo', 'A')",
        "confirm('paid')",
        "confirm('shipped')",
        r#"fulfill('f1', 'paid', '[{"sku": "A"}]')"#,
        "fulfill('f2', 'shipped')",
    ];
    prepare(sql, &calls).await;
}

#[tokio::test]
async fn each_kind_of_damage_is_found_and_mended() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_busy_item(&sql).await;
    let audit = async || sql.rows("select * from earmark.audit()").await;
    let ledger = async || sql.rows("select * from earmark.ledger order by at, kind, quantity, held, available").await;
    let before = ledger().await;

    for (damage, kind, figures) in kinds_of_damage() {
        sql.run(&format!("begin; {damage}")).await;
        let findings = audit().await;
        assert!(findings.iter().any(|finding| finding["kind"] == kind), "{damage}: {findings:?}");
        let mut preview = sql.call("repair()").await["data"].take();
        assert_eq!(audit().await, findings, "{damage}");

        preview["dry_run"] = json!(false);
        assert_eq!(sql.call("repair(dry_run => false, reason => 'restore')").await["data"], preview, "{damage}");
        assert_eq!(audit().await, [] as [Value; 0], "{damage}");
        assert_eq!(
            brief([&sql.call("get_item('A')").await], "available in_sales held committed"),
            [figures],
            "{damage}"
        );
        let after = ledger().await;
        assert!(after.starts_with(&before));
        if !rows(&preview["changes"]).is_empty() {
            assert_eq!(brief(after.last(), "kind reason"), ["repair restore"]);
        }

        // The mended rows work: a buyer's orders are found, and every hold expires.
        assert_eq!(sql.value("select count(*) from earmark.find_reservations(buyer => 'ann')").await, 2, "{damage}");
        sql.run(&format!("{}; call earmark.maintain()", clock::overdue_holds("%"))).await;
        assert_eq!((sql.call("get_item('A')").await["held"].take(), audit().await), (json!(0), vec![]), "{damage}");
        sql.run("rollback").await;
    }
}

/// Ann's cart has the only use of a code in `drop`, all that she may have of `next`, and all that she may have today.
async fn with_a_mixed_cart(sql: &Session) {
    let calls = [
        "put_item('A')",
        "put_item('B')",
        "adjust('a', 'A', 20)",
        "adjust('b', 'B', 20)",
        r#"put_item('KIT', components => '[{"sku": "A"}, {"sku": "B", "quantity": 2}]')"#,
        "put_limit('day', 2)",
        r#"put_sale('drop', '[{"sku": "A", "quantity": 5}, {"sku": "B", "quantity": 5}]', kits => '{KIT}',
                    limits => '{day}', code_required => true)"#,
        r#"put_sale('next', '[{"sku": "A", "quantity": 5}]', limits => '{day}')"#,
        r#"put_sale('late', '[{"sku": "A", "quantity": 5}]', limits => '{day}')"#,
        "create_codes('c', 'drop', codes => '{VIP}')",
        r#"reserve('cart', 'ann', sale => 'drop', lines => '[{"sku": "KIT"}, {"sku": "A", "sale": "next"}]',
                   code => 'vip', identities => '{card}')"#,
    ];
    prepare(sql, &calls).await;
}

#[tokio::test]
async fn damaged_counters_of_named_limits_codes_and_other_sales_are_found_and_mended() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_mixed_cart(&sql).await;
    let audit = async || sql.rows("select * from earmark.audit()").await;
    // The counters, their holder, and a request that they refuse for as long as the cart is held.
    let cases = [
        (damage::NAMED_LIMITS_OF_BUYERS, "ann", "'ann', 'A', 1, 'late'", "limit_reached day"),
        (
            damage::NAMED_LIMITS_OF_IDENTITIES,
            "card",
            "'bo', 'A', 1, 'late', identities => '{card}'",
            "limit_reached day",
        ),
        (damage::CODE_USES, "vip", "'bo', 'A', 1, 'drop', code => 'VIP'", "code_used_up null"),
        (damage::BUYERS_IN_THE_SALE_NEXT, "ann", "'ann', 'A', 1, 'next'", "limit_reached null"),
        (
            damage::IDENTITIES_IN_THE_SALE_NEXT,
            "card",
            "'bo', 'A', 1, 'next', identities => '{card}'",
            "limit_reached null",
        ),
    ];
    for (counters, holder, request, refusal) in cases {
        for damage in damage::miscounts(counters) {
            sql.run(&format!("begin; {damage}")).await;
            let findings = brief(&audit().await, "kind subject").join(", ").to_lowercase();
            assert_eq!(findings, format!("buyer_vs_reservations {holder}"), "{damage}");
            prepare(&sql, &["repair(dry_run => false)"]).await;
            assert_eq!(audit().await, [] as [Value; 0], "{damage}");

            let request = format!("reserve('more', {request})");
            assert_eq!(brief([&sql.call(&request).await], "outcome limit"), [refusal], "{damage}");
            prepare(&sql, &["release('cart')", &request]).await;
            assert_eq!(audit().await, [] as [Value; 0], "{damage}");
            sql.run("rollback").await;
        }
    }
}

#[tokio::test]
async fn a_kit_whose_components_do_not_add_up_is_found() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_mixed_cart(&sql).await;
    prepare(&sql, &["reserve('kits', 'bo', 'KIT', 2)"]).await;
    let broken = "select subject from earmark.audit() where kind = 'broken_kit'";
    assert_eq!(sql.rows(broken).await, [] as [Value; 0]);
    sql.run(&damage::wrong_quantity("kits", 1)).await;
    assert_eq!(sql.value(broken).await, "kits");

    // The figures can follow the reservation, but only a person knows what was meant to be in it.
    prepare(&sql, &["repair(dry_run => false)"]).await;
    assert_eq!(brief(&sql.rows("select * from earmark.audit()").await, "kind subject"), ["broken_kit kits"]);
}

#[tokio::test]
async fn the_scheduled_audit_reports_damage_and_leaves_it_to_the_operator() {
    let world = World::new().await;
    world.stock("A", 5).await;
    world.sql.run(&damage::phantom_units("A", 1)).await;
    clock::make_audit_due(&world.sql).await;
    let event = eventually("audit.failed", async || world.events("audit.failed").await.pop()).await;
    assert_eq!(brief([&event], "subject data/count data/findings/0/kind"), ["default 2 stock_vs_ledger"]);
    assert_eq!(world.sql.value("select audit_findings from earmark.health").await, 2);

    world.api.post("/v1/audit/repair", json!({})).await.expect(200);
    assert_eq!(world.api.get("/v1/audit").await.expect(200)["ok"], false);
    world.api.post("/v1/audit/repair", json!({"dry_run": false})).await.expect(200);
    world.assert_audit_clean().await;
    assert_eq!(world.figures("A").await, [5, 5, 0, 0, 0, 0]);
    assert_eq!(world.events("audit.failed").await.len(), 1);
}

#[tokio::test]
async fn the_audit_raises_no_false_alarm_under_load_and_waits_for_no_lock() {
    let world = World::new().await;
    world.sale("drop", "A", 1000).await;
    let (world, audits) = (&world, &Cell::new(0));
    let shopper = async move |shopper: usize| {
        for n in (0..).take_while(|_| audits.get() < 25) {
            let id = format!("o-{shopper}-{n}");
            world.reserve(&id, &id, Some("drop"), "A", 1).await.expect(201);
            if n % 4 == 0 {
                world.confirm(&id, None).await.expect(200);
                world.api.post_once(&format!("/v1/reservations/{id}/refunds"), json!({})).await.expect(200);
            } else {
                world.release(&id).await.expect(200);
            }
        }
    };
    let auditor = async {
        while audits.get() < 25 {
            clock::make_audit_due(&world.sql).await;
            world.sql.run("call earmark.maintain()").await;
            world.assert_audit_clean().await;
            audits.set(audits.get() + 1);
        }
    };
    join(join_all((0..6).map(shopper)), auditor).await;
    assert_eq!(world.events("audit.").await, [] as [Value; 0]);

    world.sql.run("begin; select earmark.reserve('open', 'ann', 'A', sale => 'drop')").await;
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_repair_announces_each_location_that_it_changes() {
    let world = World::without_workers().await;
    with_a_busy_item(&world.sql).await;
    prepare(&world.sql, &["put_location('east')", "adjust('e', 'A', 4, location => 'east')"]).await;
    let before = world.events("").await.len();
    world.sql.run(&damage::phantom_units_at("east", "A", 3)).await;
    prepare(&world.sql, &["repair()", "repair(dry_run => false, reason => 'restore')"]).await;
    assert_eq!(
        brief(
            &world.events("").await[before..],
            "type subject data/location data/kind data/delta data/on_hand data/reason"
        ),
        ["earmark.stock.adjusted A east repair -3 4 restore"]
    );
}
