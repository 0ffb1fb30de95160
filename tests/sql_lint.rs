//! What the text of the SQL must keep to: plpgsql_check on every function, and the rules for Citus.

use crate::support::Database;

#[tokio::test]
#[ignore = "needs the plpgsql_check extension"]
async fn plpgsql_check_finds_nothing() {
    let database = Database::new().await;
    let sql = database.admin().await;
    sql.run("create extension plpgsql_check schema public; set search_path = earmark_core, public").await;
    let findings = sql.rows(include_str!("plpgsql_check.sql")).await;
    assert!(findings.is_empty(), "{findings:#?}");

    sql.run("create function broken() returns void language plpgsql as 'begin perform no_such_column from items; end'")
        .await;
    assert_eq!(sql.rows(include_str!("plpgsql_check.sql")).await.len(), 1, "the check itself works");
}

/// Citus counts the functions of whatever reads a table's columns as parts of that table, and refuses to distribute a
/// table that is a part of itself.
#[tokio::test]
async fn no_table_depends_on_itself_as_citus_sees_it() {
    let cycles = "
        with recursive uses (user_class, user_id, class, id) as (
            select classid, objid, refclassid, refobjid from pg_depend
            where deptype = 'n' and classid in ('pg_proc'::regclass, 'pg_class'::regclass)
            union select 'pg_type'::regclass, oid, 'pg_class'::regclass, typrelid from pg_type where typrelid > 0
            union select 'pg_type'::regclass, oid, 'pg_type'::regclass, typelem from pg_type where typelem > 0
            union select d.refclassid, d.refobjid, f.refclassid, f.refobjid
                  from pg_depend d join pg_depend f on (f.classid, f.objid) = (d.classid, d.objid)
                  where d.refclassid = 'pg_class'::regclass and f.refclassid = 'pg_proc'::regclass
        ), reached (start, class, id) as (
            select c.oid, u.class, u.id from pg_class c join uses u on (u.user_class, u.user_id) = (c.tableoid, c.oid)
            where c.relkind = 'r' and c.relnamespace = 'earmark_core'::regnamespace
            union select r.start, u.class, u.id from reached r join uses u on (u.user_class, u.user_id) = (r.class, r.id))
        select start::regclass from reached where (class, id) = ('pg_class'::regclass, start)";
    let database = Database::new().await;
    let cycles = database.session().await.rows(cycles).await;
    assert!(cycles.is_empty(), "see the rules for Citus in docs/architecture.md: {cycles:?}");
}

/// Most runs of the suite have no Citus to object.
#[tokio::test]
async fn no_statement_on_a_table_has_what_a_citus_node_cannot_run() {
    let database = Database::new().await;
    let sql = database.admin().await;
    sql.run("set search_path = earmark_core; set jit = off").await;
    let faults = sql.rows(include_str!("citus_rules.sql")).await;
    assert!(faults.is_empty(), "see the rules for Citus in docs/architecture.md: {faults:#?}");

    sql.run(
        "create function broken() returns void language plpgsql as 'declare v sales[];\nbegin
             v := array(select row(s.*)::sales from sales s where awaits_draw(s) and has_kits(s.shop));
             insert into shops select * from shops on conflict do nothing; assert found; end';
         create function unplannable() returns bigint language sql return (select count(*) from items)",
    )
    .await;
    assert_eq!(sql.rows(include_str!("citus_rules.sql")).await.len(), 5, "the check itself works");
}
