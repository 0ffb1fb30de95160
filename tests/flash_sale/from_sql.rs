//! SQL callers get the same rules, with no process running or inside transactions of their own.

use serde_json::{Value, json};

use super::steps::*;
use crate::support::internals::clock;
use crate::support::{Database, World};

#[tokio::test]
async fn a_whole_sale_runs_on_sql_and_maintain_alone() {
    let database = Database::new().await;
    let sql = database.session().await;
    for (call, expected) in [
        ("put_item(sku => 'A')", "ok"),
        ("adjust(key => 'po', sku => 'A', delta => 3)", "ok"),
        ("adjust(key => 'po', sku => 'A', delta => 3)", "replayed"),
        (r#"put_sale(sale => 'drop', items => '[{"sku": "A", "quantity": 3}]')"#, "ok"),
        ("reserve(id => 'o-1', buyer => 'u', sku => 'A', quantity => 1, sale => 'drop')", "ok"),
        (r#"reserve(id => 'o-1', buyer => 'u', lines => '[{"sku": "A"}]', sale => 'drop')"#, "replayed"),
        ("reserve('o-1', 'v', 'A', sale => 'drop')", "idempotency_conflict"),
        ("reserve('o-2', 'u', 'A', sale => 'drop')", "limit_reached"),
        ("reserve('o-2', 'v', 'A', sale => 'drop')", "ok"),
        ("reserve('o-3', 'w', 'A', sale => 'drop')", "ok"),
        ("reserve('o-4', 'x', 'A', sale => 'drop')", "sold_out"),
        ("reserve('o-4', 'x', 'B')", "unknown_item"),
        ("reserve('o-4', 'x', 'A', sale => 'nope')", "unknown_sale"),
        ("reserve('o-4', 'x', 'A', shop => 'nope')", "not_found"),
        ("reserve(null, 'x', 'A')", "invalid_request"),
        ("reserve('o-4', 'x ', 'A')", "invalid_request"),
        ("reserve('o-4', repeat('x', 256), 'A')", "invalid_request"),
        ("reserve('o-4', 'x', 'A', 0)", "invalid_request"),
        ("reserve('o-4', 'x', 'A', 9223372036854775807)", "invalid_request"),
        ("reserve('o-4', 'x', 'A', hold_seconds => 0)", "invalid_request"),
        ("reserve('o-4', 'x', 'A', metadata => (repeat('[', 33) || repeat(']', 33))::jsonb)", "invalid_request"),
        ("reserve('o-4', 'x', lines => '[]')", "invalid_request"),
        (r#"reserve('o-4', 'x', lines => '[{"sku": "A", "qty": 1}]')"#, "invalid_request"),
        (r#"reserve('o-4', 'x', lines => '[{"sku": "A", "quantity": 1.5}]')"#, "invalid_request"),
        ("confirm(id => 'o-1', payment => 'p')", "ok"),
        ("confirm('o-1', 'q')", "duplicate_payment"),
        ("confirm('nope')", "not_found"),
        ("release('o-1')", "wrong_state"),
        ("release(id => 'o-2')", "ok"),
    ] {
        assert_eq!(sql.call(call).await["outcome"], expected, "{call}");
    }

    sql.run(&clock::overdue_holds("%")).await;
    sql.run(&clock::sale_time("drop", "ends_at", "now()")).await;
    sql.run("call earmark.maintain()").await;
    let stock = sql.rows("select available, in_sales, held, committed from earmark.stock").await;
    assert_eq!(stock, [json!({"available": 2, "in_sales": 0, "held": 0, "committed": 1})]);
    let events = sql.rows("select position, type from earmark.events order by position").await;
    assert!(events.iter().zip(1..).all(|(event, position)| event["position"] == position), "{events:?}");
    for kind in ["earmark.reservation.expired", "earmark.sale.ended", "earmark.payment.unmatched"] {
        assert_eq!(events.iter().filter(|event| event["type"] == kind).count(), 1, "{kind}");
    }
    assert_eq!(sql.rows("select * from earmark.audit()").await, [] as [Value; 0]);
    let (code, printed, _) = earmark(&database, &["psql", "-XAtc", "select available from earmark.stock"]).await;
    assert_eq!((code, printed.as_str()), (0, "2\n"));
}

#[tokio::test]
async fn a_hold_lives_and_dies_with_the_callers_transaction() {
    let world = World::without_workers().await;
    world.stock("A", 2).await;
    for (ending, figures, status) in [("rollback", [2, 2, 0, 0, 0, 0], 404), ("commit", [2, 0, 0, 2, 0, 0], 200)] {
        world.sql.run("begin").await;
        assert_eq!(world.sql.call("reserve('o', 'u', 'A', 3)").await["outcome"], "sold_out");
        assert_eq!(world.sql.call("reserve('o', 'u', 'A', -1)").await["outcome"], "invalid_request");
        assert_eq!(world.sql.call("reserve('o', 'u', 'A', 2, metadata => '[1]')").await["outcome"], "ok");
        assert_eq!(world.sql.value("select created_at > now() from earmark.reservations").await, true);
        world.sql.run("call earmark.maintain()").await;
        world.sql.run(ending).await;
        assert_eq!((world.figures("A").await, world.api.get("/v1/reservations/o").await.status), (figures, status));
    }
    let over_http = json!({"id": "o", "buyer": "u", "lines": [{"sku": "A"}, {"sku": "A"}], "metadata": [1]});
    assert!(world.api.post(RESERVE, over_http).await.replayed());
    assert_eq!(story(&world, "reservation.").await, ["held o"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn nothing_is_oversold_at_any_isolation_level() {
    let world = World::without_workers().await;
    for (n, level) in ["read committed", "repeatable read", "serializable"].into_iter().enumerate() {
        // The call that commits first, the one that began before that, and what the second must come to.
        for (case, (first, second, expected)) in [
            ("reserve('#1', 'u', '#A', sale => '#')", "reserve('#2', 'v', '#A', sale => '#')", "sold_out"),
            ("reserve('#1', 'u', '#A', sale => '#')", "reserve('#2', 'u', '#B', sale => '#')", "limit_reached"),
            ("reserve('#1', 'u', '#A', sale => '#')", "reserve('#1', 'u', '#A', sale => '#')", "replayed"),
            ("end_sale('#')", "reserve('#2', 'v', '#A', sale => '#')", "sale_ended"),
            ("release('#0')", "confirm('#0')", "wrong_state"),
        ]
        .into_iter()
        .enumerate()
        {
            let named = |sql: &str| sql.replace('#', &format!("{n}.{case}."));
            let set_up = r##"select earmark.put_item(s), earmark.adjust(s, s, 2) from unnest('{#A,#B}'::text[]) s;
                select earmark.put_sale('#', '[{"sku": "#A", "quantity": 1}, {"sku": "#B", "quantity": 2}]');
                select earmark.reserve('#0', 'w', '#B', sale => '#')"##;
            world.sql.run(&named(set_up)).await;

            let gate = Gate::after(&world, &named(&format!("select earmark.{first}"))).await;
            let query = named(&format!("select outcome from earmark.{second}"));
            world.sql.run(&format!("begin isolation level {level}")).await;
            let answer = gate.race(1, "commit", world.sql.0.query_typed_one(&query, &[])).await;
            world.sql.run("commit").await;
            let outcome = match answer {
                Ok(row) => json!(row.get::<_, &str>(0)),
                Err(error) => {
                    assert_eq!((error.code().unwrap().code(), n > 0), ("40001", true), "{level}, {second}: {error:?}");
                    world.sql.value(&query).await
                }
            };
            assert_eq!(outcome, expected, "{level}, {second}");
        }
    }
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn the_api_works_where_the_database_defaults_to_serializable() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    let gate = Gate::after(&world, "select earmark.reserve('first', 'u', 'A')").await;
    world
        .sql
        .run(&format!("alter database {} set default_transaction_isolation = serializable", world.database.name))
        .await;
    let (_process, api) = second_process(&world).await;
    gate.race(1, "commit", insist(&api, RESERVE, unit("second", None, "A"))).await.refused(409, "sold_out");
    world.assert_audit_clean().await;
}
