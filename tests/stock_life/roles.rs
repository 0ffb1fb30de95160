//! Postgres roles call functions, in their own shops, and touch no table.

use super::{brief, prepare};
use crate::support::{Database, Session};

/// Two shops with an order each, and a session that acts as a new role with this access. Roles
/// belong to the whole server, so this one lives in a transaction that is never committed.
async fn acting_as(database: &Database, grant: &str) -> Session {
    let sql = database.session().await;
    prepare(&sql, &["create_shop('other')"]).await;
    for shop in ["default", "other"] {
        for call in [
            "put_item('A'",
            "adjust('k', 'A', 9",
            r#"put_sale('drop', '[{"sku": "A", "quantity": 1}]'"#,
            "reserve('o', 'ann', 'A', 3",
            "confirm('o', 'first'",
            "create_key('read'",
            "create_consumer('erp'",
        ] {
            prepare(&sql, &[&format!("{call}, shop => '{shop}')")]).await;
        }
        sql.call(&format!("confirm('o', 'second', shop => '{shop}')")).await;
    }
    sql.run("call earmark.maintain()").await;
    let role = &database.name;
    sql.run(&format!("begin; create role {role}_group; create role {role} in role {role}_group")).await;
    prepare(&sql, &[&format!("grant_access('{role}_group', {grant})")]).await;
    sql.run(&format!("set local role {role}")).await;
    sql
}

async fn error(sql: &Session, statement: &str) -> (String, String) {
    sql.run("savepoint attempt").await;
    let error = sql.error(statement).await;
    sql.run("rollback to attempt").await;
    error
}

#[tokio::test]
async fn each_role_may_make_its_own_calls() {
    let database = Database::new().await;
    let sql = acting_as(&database, "'read'").await;
    let (role, calls) = (
        &database.name,
        [
            ("get_item('A')", "read checkout stock admin"),
            ("reserve('p', 'bo', 'A')", "checkout admin"),
            ("adjust('j', 'A', 1)", "stock admin"),
            ("import_counts('{A}', '{7}')", "stock admin"),
            ("refund('r', 'o')", "checkout stock admin"),
            ("acknowledge('erp', 1)", "checkout stock admin"),
            ("end_sale('drop')", "admin"),
            ("repair()", "admin"),
            ("settle_payment('second')", "admin"),
            ("create_key('admin')", "admin"),
        ],
    );
    for access in ["read", "checkout", "stock", "admin"] {
        sql.run(&format!("reset role; select earmark.grant_access('{role}_group', '{access}'); set local role {role}"))
            .await;
        for (call, allowed) in calls {
            sql.run("savepoint attempt").await;
            let expected = if allowed.contains(access) { "ok" } else { "forbidden" };
            assert_eq!(sql.call(call).await["outcome"], expected, "{access}: {call}");
            sql.run("rollback to attempt").await;
        }
    }
    prepare(&sql, &["adjust('j', 'A', 1)"]).await;
    assert_eq!(sql.value("select actor from earmark.ledger where reference = 'j'").await, format!("role:{role}"));

    sql.run(&format!("reset role; select earmark.revoke_access('{role}_group'); set local role {role}")).await;
    assert_eq!(error(&sql, "select earmark.get_item('A')").await.0, "42501");
    sql.run(&format!("reset role; drop role {role}, {role}_group")).await;
}

#[tokio::test]
async fn not_even_an_admin_touches_a_table_or_writes_through_a_view() {
    let database = Database::new().await;
    let sql = acting_as(&database, "'admin'").await;
    let privileges = "
        select c.oid::regclass as name, c.relnamespace = 'earmark'::regnamespace as public,
               has_table_privilege(c.oid, 'select') as reads,
               has_table_privilege(c.oid, 'insert, update, delete, truncate') as writes
        from pg_class c
        where c.relnamespace in ('earmark'::regnamespace, 'earmark_core'::regnamespace) and c.relkind in ('r', 'v')";
    let relations = sql.rows(privileges).await;
    assert!(relations.len() > 25);
    for relation in relations {
        assert!(relation["reads"] == relation["public"] && relation["writes"] == false, "{relation}");
    }
    assert_eq!(error(&sql, "update earmark_core.stock set on_hand = 0").await.0, "42501");
}

#[tokio::test]
async fn a_role_confined_to_a_shop_gets_nothing_from_another() {
    let database = Database::new().await;
    let sql = acting_as(&database, "'admin', 'other'").await;
    let views =
        "select table_name from information_schema.columns where table_schema = 'earmark' and column_name = 'shop'";
    let views = brief(&sql.rows(views).await, "table_name");
    assert!(views.len() >= 12);
    for view in views {
        let shops = brief(&sql.rows(&format!("select distinct shop from earmark.{view}")).await, "shop");
        assert!(shops.iter().all(|shop| shop == "other"), "{view}: {shops:?}");
        let filled = ["stock", "sales", "reservations", "ledger", "events", "unmatched_payments", "health"];
        assert!(!shops.is_empty() || !filled.contains(&&*view), "{view}");
    }

    // Every function that takes a shop, with null for whatever else it requires.
    let calls = "
        select format('%s(%s)', p.proname, (
            select string_agg(format('%I => null', a), ', ')
            from unnest(p.proargnames[:p.pronargs - p.pronargdefaults]) a where a <> 'shop')) as call
        from pg_proc p where p.pronamespace = 'earmark'::regnamespace and 'shop' = any (p.proargnames[:p.pronargs])";
    let calls = brief(&sql.rows(calls).await, "call");
    assert!(calls.len() > 30);
    for call in calls {
        let call = call.replace(')', ", shop => 'default')").replace("(, ", "(");
        sql.run("savepoint attempt").await;
        let refusal =
            match sql.0.query_typed_one(&format!("select to_json(r) ->> 'outcome' from earmark.{call} r"), &[]).await {
                Ok(row) => row.get(0),
                Err(error) => error.as_db_error().unwrap_or_else(|| panic!("{call}: {error}")).message().to_owned(),
            };
        assert!(refusal.starts_with("forbidden"), "{call}: {refusal}");
        sql.run("rollback to attempt").await;
    }
    prepare(&sql, &["reserve('p', 'bo', 'A', shop => 'other')"]).await;
    assert_eq!(sql.call(&format!("grant_access('{}', 'admin')", database.name)).await["outcome"], "forbidden");
}

#[tokio::test]
async fn an_admin_role_maintains_its_own_shop() {
    let database = Database::new().await;
    let sql = acting_as(&database, "'admin', 'other'").await;
    sql.run("reset role; select earmark.adjust('j', 'A', 1), earmark.adjust('j', 'A', 1, shop => 'other')").await;
    sql.run(&format!("set local role {}; call earmark.maintain(); reset role", database.name)).await;
    let health = sql.rows("select * from earmark.health").await;
    assert_eq!(brief(&health, "shop unsequenced_events"), ["default 1", "other 0"]);
}

#[tokio::test]
async fn only_an_admin_role_sees_webhooks_and_their_deliveries() {
    let database = Database::new().await;
    let (sql, role) = (acting_as(&database, "'read'").await, &database.name);
    sql.run(
        r#"reset role;
        select earmark.create_webhook('https://shop.example/hook');
        insert into earmark_core.attempts (shop, endpoint, last_attempt, size, any_failed, recorded_at, entries)
        values ('default', 'wh', 1, 1, false, now(), '[{}]');
        insert into earmark_core.dead_letters (shop, endpoint, position, subject, event, attempts, died_at)
        values ('default', 'wh', 1, 'o', '{}', 1, now())"#,
    )
    .await;
    for (grant, rows) in [("'read'", 0), ("'checkout'", 0), ("'stock'", 0), ("'admin', 'other'", 0), ("'admin'", 1)] {
        sql.run(&format!("reset role; select earmark.grant_access('{role}_group', {grant}); set local role {role}"))
            .await;
        for view in ["endpoints", "delivery_attempts", "dead_deliveries"] {
            assert_eq!(sql.value(&format!("select count(*) from earmark.{view}")).await, rows, "{grant}: {view}");
        }
    }
}

#[tokio::test]
async fn revoking_is_ok_only_where_it_takes_access_away() {
    let database = Database::new().await;
    let (sql, role) = (acting_as(&database, "'read'").await, &database.name);
    sql.run("reset role").await;
    for (call, outcome) in [
        ("revoke_access('ROLE_gruop')", "not_found"),
        ("revoke_access('ROLE_group', 'other')", "invalid_request"),
        ("revoke_access('ROLE_group')", "ok"),
        ("revoke_access('ROLE_group')", "replayed"),
        ("grant_access('ROLE', 'read', 'other')", "ok"),
        ("revoke_access('ROLE', 'ohter')", "not_found"),
        ("revoke_access('ROLE', 'default')", "replayed"),
        ("revoke_access('ROLE', 'other')", "ok"),
        ("grant_access('ROLE', 'read')", "ok"),
    ] {
        assert_eq!(sql.call(&call.replace("ROLE", role)).await["outcome"], outcome, "{call}");
    }
    sql.run(&format!("alter role {role} rename to {role}_renamed")).await;
    prepare(&sql, &[&format!("revoke_access('{role}')")]).await;
}
