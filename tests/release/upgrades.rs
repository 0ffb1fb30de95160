//! An upgrade replaces all that is private, keeps what is the user's, and does all of that or nothing.

use super::old_database::{earmark, fingerprint, of_0_1_0};
use super::site::{fails, succeeds};
use crate::support::{Database, Process, Session, eventually};

/// Every view and function, with its definition.
async fn definitions(sql: &Session) -> Vec<serde_json::Value> {
    sql.rows(
        "select format('%s.%s %s', schemaname, viewname, definition) as text from pg_views where schemaname ~ '^earmark'
         union all select pg_get_functiondef(oid) from pg_proc where pronamespace::regnamespace::text ~ '^earmark'
         order by 1",
    )
    .await
}

#[tokio::test]
async fn users_views_and_grants_survive_and_nothing_stale_does() {
    let database = of_0_1_0().await;
    let (sql, admin, role) = (database.session().await, database.admin().await, &database.name);
    let role = format!("{role}_reader");
    admin.run(&format!("create role {role}")).await;
    sql.run(&format!(
        "select earmark.grant_access('{role}', 'read');
         create view public.orders as select shop, id, state from earmark.reservations;
         create view public.captured as select * from earmark_core.captured_events;
         grant select on public.orders to {role};
         set search_path = earmark_core;
         create function stale(p_row reservations) returns text language sql return p_row.id;
         create view stale_view as select stale(r) from reservations r;
         create function stale_reader(p_rows stale_view[]) returns bigint language sql
         return (select count(*) from stale_view);
         reset search_path"
    ))
    .await;
    let orders = "select * from public.orders order by shop, id";
    let before = sql.rows(orders).await;
    assert!(!before.is_empty());

    succeeds(&mut earmark(&database, "migrate")).await;
    assert_eq!(sql.rows(orders).await, before);
    admin.run(&format!("set role {role}")).await;
    assert_eq!(admin.rows(orders).await, before);
    assert_eq!(admin.value("select count(*) from earmark.reservations").await, before.len());
    assert_eq!(admin.call("get_health()").await["outcome"], "ok");
    assert_eq!(admin.call("put_item('new')").await["outcome"], "forbidden");
    assert!(sql.error("delete from earmark_core.ledger").await.1.contains("ledger"));

    let fresh = Database::empty().await;
    succeeds(&mut earmark(&fresh, "migrate")).await;
    let (upgraded, fresh) = (definitions(&sql).await, definitions(&fresh.session().await).await);
    let strays: Vec<_> = upgraded.iter().filter(|definition| !fresh.contains(definition)).collect();
    assert!(strays.is_empty() && upgraded.len() == fresh.len(), "a new database differs: {strays:#?}");
    admin.run(&format!("reset role; drop owned by {role}; drop role {role}")).await;
}

#[tokio::test]
async fn what_is_in_the_way_is_named_and_nothing_changes() {
    let database = of_0_1_0().await;
    let sql = database.session().await;
    for (obstacle, cause, removal) in [
        (
            "create view public.mine as select * from earmark_core.visible_shops",
            "view public.mine uses earmark_core.visible_shops",
            "drop view public.mine",
        ),
        (
            "create table public.mine (sku text, at interval default earmark_core.audit_interval())",
            "of table public.mine uses earmark_core.audit_interval()",
            "drop table public.mine",
        ),
        (
            "create function public.mine() returns bigint language sql return (select sum(1) from earmark_core.stock)",
            "function public.mine() uses earmark_core.stock",
            "drop function public.mine",
        ),
        // These two fail after the migrations have run.
        ("create view earmark.mine as select 1", "another schema: earmark.mine", "drop view earmark.mine"),
        ("alter view earmark.stock rename sku to item", "cannot change name of view column", "select"),
        ("update earmark_core.migrations set checksum = '1' where version = 1", "V1 is not this build's", "select"),
    ] {
        sql.run(obstacle).await;
        let before = fingerprint(&sql).await;
        fails(&mut earmark(&database, "migrate"), cause).await;
        assert_eq!(fingerprint(&sql).await, before, "{obstacle}");
        succeeds(earmark(&database, "psql -X -c").arg(removal)).await;
    }
}

#[tokio::test]
async fn an_open_transaction_is_waited_for_only_so_long_and_named() {
    let database = of_0_1_0().await;
    let (reader, bystander) = (database.session().await, database.session().await);
    let (before, pid) = (fingerprint(&reader).await, reader.value("select pg_backend_pid()").await);
    reader.run("begin; select from earmark.stock").await;
    bystander.run("begin; select 1").await;
    fails(&mut earmark(&database, "migrate"), &format!("open transactions to end: pid {pid}:")).await;
    reader.run("commit").await;
    assert_eq!(fingerprint(&reader).await, before);
    succeeds(&mut earmark(&database, "migrate")).await;
}

#[tokio::test]
async fn an_install_that_loses_a_deadlock_tries_again() {
    let database = Database::empty().await;
    succeeds(&mut earmark(&database, "migrate")).await;
    let (sql, gate, caller) = (database.session().await, database.session().await, database.admin().await);
    sql.run("update earmark_core.installation set sql_checksum = 'another'").await;
    let until_awaited = async |table: &str| {
        let query = format!(
            "select count(*) from pg_locks l join pg_database d on d.oid = l.database
             where d.datname = current_database() and not l.granted and l.relation = 'earmark_core.{table}'::regclass"
        );
        eventually(table, async || (sql.value(&query).await == 1).then_some(())).await;
    };

    // The install locks shops, api_keys and grants in this order, and only it looks for a deadlock.
    gate.run("begin; lock earmark_core.api_keys in access share mode").await;
    caller.run("set deadlock_timeout = '1h'; begin; lock earmark_core.grants in access share mode").await;
    let mut migrate = Process::spawn(&mut earmark(&database, "migrate"));
    until_awaited("api_keys").await;
    tokio::join!(caller.run("lock earmark_core.shops in access share mode; commit"), async {
        until_awaited("shops").await;
        gate.run("commit").await;
    });
    assert!(migrate.wait().await.success(), "{}", migrate.printed());
    assert_ne!(sql.value("select sql_checksum from earmark_core.installation").await, "another");
}

#[tokio::test]
async fn the_owner_owns_what_a_superuser_upgrades() {
    let database = Database::empty().await;
    let (admin, name) = (database.admin().await, &database.name);
    let owner = format!("{name}_owner");
    admin.run(&format!("create role {owner}; grant create on database {name} to {owner}")).await;
    let superuser = database.as_admin();
    let as_owner = format!("{}&options=-c%20role%3D{owner}", superuser.url());
    succeeds(earmark(&database, "migrate").env("DATABASE_URL", as_owner)).await;

    admin.run("update earmark_core.installation set sql_revision = 0").await;
    succeeds(earmark(&database, "migrate").env("DATABASE_URL", superuser.url())).await;
    admin.run(&format!("set role {owner}")).await;
    assert_eq!(admin.value("select shop from earmark.shops").await, "default");
    admin.run(&format!("reset role; drop owned by {owner} cascade; drop role {owner}")).await;
}

#[tokio::test]
async fn another_build_of_this_version_is_replaced_only_on_request() {
    let database = Database::new().await;
    database.session().await.run("update earmark_core.installation set sql_checksum = 'another'").await;
    for line in ["serve", "worker --no-migrate", "audit"] {
        fails(&mut earmark(&database, line), "another build").await;
    }
    succeeds(&mut earmark(&database, "migrate")).await;
    succeeds(&mut earmark(&database, "audit")).await;
}

/// The reservations of 0.1.0 are made by its own functions, which the dump has.
#[tokio::test]
async fn limits_and_sales_go_on_from_where_0_1_0_left_them() {
    let database = of_0_1_0().await;
    let sql = database.session().await;
    let outcomes = async |calls: &[&str]| {
        let mut outcomes = Vec::new();
        for call in calls {
            outcomes.push(sql.call(call).await["outcome"].as_str().unwrap().to_owned());
        }
        outcomes.join(" ")
    };
    let old = outcomes(&[
        r#"put_sale('s', '[{"sku": "A", "quantity": 12}]', limit_per_buyer => 3, holds_per_buyer => 3)"#,
        "reserve('a-1', 'a', 'A', sale => 's', identities => '{card}')",
        "reserve('a-2', 'a', 'A', sale => 's')",
        "reserve('b-1', 'b', 'A', 2, 's', identities => '{card}')",
        "reserve('c-1', 'c', 'A', sale => 's')",
        "release('c-1')",
        "reserve('c-2', 'c', 'A', sale => 's')",
        "release('c-2')",
        "reserve('c-3', 'c', 'A', sale => 's')",
        r#"put_sale('over', '[{"sku": "A", "quantity": 1}]')"#,
        "reserve('late', 'd', 'A', sale => 'over', hold_seconds => 1)",
    ]);
    assert_eq!(old.await, ["ok"; 11].join(" "));
    sql.run("select pg_sleep(1)").await;
    let oversold =
        ["reserve('won', 'e', 'A', sale => 'over')", "confirm('won')", "end_sale('over')", "confirm('late', 'p')"];
    assert_eq!(outcomes(&oversold).await, "ok ok ok ok");

    succeeds(&mut earmark(&database, "migrate")).await;
    assert_eq!(sql.value("select count(*) from earmark.audit()").await, 0);
    let new = outcomes(&[
        "reserve('a-3', 'a', 'A', 2, 's')",
        "reserve('f-1', 'f', 'A', sale => 's', identities => '{card}')",
        "reserve('c-4', 'c', 'A', sale => 's')",
        "release('b-1')",
        "reserve('f-1', 'f', 'A', 2, 's', identities => '{card}')",
        "reserve('a-3', 'a', 'A', sale => 's')",
        "find_reservations(payment => 'p')",
        "refund('back', 'late')",
    ]);
    assert_eq!(new.await, "limit_reached limit_reached limit_reached ok ok ok ok ok");
    assert_eq!(sql.value("select sold from earmark.sales where sale = 'over'").await, 1);
    assert_eq!(sql.value("select count(*) from earmark.find_reservations(sale => 's')").await, 8);
    assert_eq!(sql.value("select count(*) from earmark.audit()").await, 0);
}

#[tokio::test]
async fn the_former_defaults_of_retention_go_and_a_shop_s_own_periods_stay() {
    let database = of_0_1_0().await;
    let sql = database.session().await;
    sql.call("set_retention(30, 90, 30, 365)").await;
    sql.call("set_retention(30, 91, 31, 365, 'outlet')").await;
    succeeds(&mut earmark(&database, "migrate")).await;
    for (shop, expected) in [("default", [None, None]), ("outlet", [Some(91), Some(31)])] {
        let days = sql.call(&format!("get_retention('{shop}')")).await["data"].take();
        assert_eq!([days["idle_follower_days"].as_i64(), days["key_days"].as_i64()], expected);
    }
}
