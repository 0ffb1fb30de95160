//! What an administrator sees in psql.

use serde_json::{Value, json};

use super::{brief, prepare};
use crate::support::{Database, World};

#[tokio::test]
async fn health_shows_overdue_holds_and_event_lag() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    prepare(
        &world.sql,
        &["reserve('a', 'ann', 'A')", "reserve('b', 'bo', 'A')", "reserve('c', 'cy', 'A')", "confirm('c')"],
    )
    .await;
    world.age_holds(4500).await;
    let query = "select *, expiry_lag >= '1 hour' as late, event_lag > '0' as lagging from earmark.health";
    let health = async || brief(&world.sql.rows(query).await, "overdue_holds late unsequenced_events lagging");
    assert_eq!(health().await, ["2 true 6 true"]);
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(health().await, ["0 false 0 false"]);
}

#[tokio::test]
async fn health_names_who_has_an_item_locked() {
    let database = Database::new().await;
    let (sql, first, second) = (database.session().await, database.session().await, database.session().await);
    prepare(&sql, &["put_item('A')", "put_item('B')", "put_item('C')", "adjust('a', 'A', 5)", "adjust('b', 'B', 5)"])
        .await;
    let locked = async || sql.value("select locked_items from earmark.health").await;
    let pids = [first.value("select pg_backend_pid()").await, second.value("select pg_backend_pid()").await];

    for calls in
        ["reserve('o', 'ann', 'A')", "put_item('A', 'Anorak')", "adjust('k', 'A', 1), earmark.put_item('A', 'Anorak')"]
    {
        assert_eq!(locked().await, Value::Null);
        first.run(&format!("begin; select earmark.{calls}")).await;
        assert_eq!(locked().await, json!(format!("A by pid {}", pids[0])), "{calls}");
        second.run("begin; select earmark.reserve('p', 'bo', 'B')").await;
        // Postgres does not say whose savepoint took a lock, so the older transaction may have B too.
        assert_eq!(locked().await, json!(format!("A by pid {0}, B by pid {1} or {0}", pids[0], pids[1])), "{calls}");
        first.run("rollback").await;
        second.run("rollback").await;
    }
}

#[tokio::test]
async fn everything_public_has_a_comment() {
    let database = Database::new().await;
    let objects = "
        select p.oid::regproc::text as name, obj_description(p.oid, 'pg_proc') as comment
        from pg_proc p where p.pronamespace = 'earmark'::regnamespace
        union all
        select c.relname, obj_description(c.oid, 'pg_class')
        from pg_class c where c.relnamespace = 'earmark'::regnamespace and c.relkind = 'v'
        union all
        select c.relname || '.' || a.attname, col_description(c.oid, a.attnum)
        from pg_class c join pg_attribute a on a.attrelid = c.oid
        where c.relnamespace = 'earmark'::regnamespace and c.relkind = 'v'";
    let objects = database.session().await.rows(objects).await;
    assert!(objects.len() > 100);
    assert_eq!(brief(objects.iter().filter(|object| object["comment"].is_null()), "name"), [""; 0]);
}
