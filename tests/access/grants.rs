//! What a grant gives a Postgres role besides the public functions and views.

use serde_json::{Value, json};

use super::shop::{Shop, text};
use crate::support::{Database, Session};

/// A session that acts as a new role, which has its access through a group. Roles belong to the whole
/// server, so these live in a transaction that is never committed.
pub struct Role<'a> {
    sql: &'a Session,
    /// Of the group.
    pub name: String,
    pub access: &'a str,
}

impl<'a> Role<'a> {
    /// `access` may also be `nothing`, or `revoked` for a former admin.
    pub async fn new(sql: &'a Session, database: &Database, access: &'a str, shop: Option<&str>) -> Self {
        let (name, shop) = (database.name.clone(), shop.map_or("null".into(), |shop| format!("'{shop}'")));
        sql.run(&format!("begin; create role {name}; create role {name}_member in role {name}")).await;
        let calls = match access {
            "nothing" => vec![],
            "revoked" => vec![format!("grant_access('{name}', 'admin')"), format!("revoke_access('{name}')")],
            _ => vec![format!("grant_access('{name}', '{access}', {shop})")],
        };
        for call in calls {
            assert_eq!(sql.call(&call).await["outcome"], "ok", "{call}");
        }
        sql.run(&format!("set local role {name}_member")).await;
        Self { sql, name, access }
    }

    pub async fn as_admin<T>(&self, work: impl AsyncFnOnce(&Session) -> T) -> T {
        self.sql.run("reset role").await;
        let result = work(self.sql).await;
        self.sql.run(&format!("set local role {}_member", self.name)).await;
        result
    }

    /// The outcome, a refusal that was raised, or another error's SQLSTATE; and the rows.
    pub async fn attempt(&self, query: &str) -> (String, Vec<Value>) {
        self.sql.run("savepoint attempt").await;
        match self.sql.0.query_typed(&format!("select to_json(q) from ({query}) q"), &[]).await {
            Ok(rows) => {
                self.sql.run("release attempt").await;
                let rows: Vec<Value> = rows.iter().map(|row| row.get(0)).collect();
                (rows.first().and_then(|row| row["outcome"].as_str()).unwrap_or("ok").to_owned(), rows)
            }
            Err(error) => {
                self.sql.run("rollback to attempt; release attempt").await;
                let error = error.as_db_error().unwrap();
                let outcome = format!("{} {}", error.code().code(), error.message());
                (outcome.trim_start_matches("EM000 ").to_owned(), Vec::new())
            }
        }
    }

    /// The SQLSTATE with which a statement fails.
    pub async fn error(&self, statement: &str) -> String {
        self.sql.run("savepoint attempt").await;
        let (code, _) = self.sql.error(statement).await;
        self.sql.run("rollback to attempt; release attempt").await;
        code
    }
}

#[tokio::test]
async fn not_even_an_admin_of_every_shop_gets_past_the_public_functions() {
    let database = Database::new().await;
    let sql = database.admin().await;
    let role = Role::new(&sql, &database, "admin", None).await;
    let names = async |query: &str| sql.rows(query).await.iter().map(|row| text(&row["name"])).collect::<Vec<_>>();
    let (core, both) = ("'earmark_core'::regnamespace", "'earmark'::regnamespace, 'earmark_core'::regnamespace");

    let reached = format!(
        "select relname as name from pg_class c where relnamespace in ({both}) and case
             when relkind = 'S' then has_sequence_privilege(c.oid, 'usage, select, update')
             when relkind in ('r', 'v') then has_table_privilege(c.oid, 'delete, truncate, trigger')
                 or has_any_column_privilege(c.oid, 'insert, update, references')
                 or (relnamespace = {core} and has_any_column_privilege(c.oid, 'select')) end
         union all select nspname from pg_namespace where oid in ({both}) and has_schema_privilege(oid, 'create')"
    );
    assert_eq!(names(&reached).await, [""; 0]);
    let loose = format!(
        "select proname as name from pg_proc where pronamespace in ({both}) and prosecdef
         and (has_function_privilege('public', oid, 'execute') or not 'search_path=earmark_core, pg_temp' = any (coalesce(proconfig, '{{}}')))"
    );
    assert_eq!(names(&loose).await, [""; 0]);

    // The other helpers run with the caller's own rights, which reach no table.
    let with_owners_rights = format!(
        "select proname as name from pg_proc where pronamespace = {core} and prosecdef and proname !~ '^view_of_' order by 1"
    );
    let tried_below = [
        "due_shops",
        "health_rows",
        "installed_version",
        "item_locks",
        "notice_copy",
        "viewable_grants",
        "viewable_shops",
        "work",
    ];
    assert_eq!(names(&with_owners_rights).await, tried_below);
    for helper in
        ["drop_shop('default')", "first_admin_key()", "adopt_admin_key('')", "begin_round('default', '', 0, 1)"]
    {
        assert_eq!(role.error(&format!("select earmark_core.{helper}")).await, "42501", "{helper}");
    }

    sql.run("select earmark.put_item('A'); select earmark.adjust('k', 'A', 1, shop => earmark_core.enter('default', 'key:x', 0, null))").await;
    assert_eq!(sql.value("select actor from earmark.ledger").await, format!("role:{}_member", role.name));
}

#[tokio::test]
async fn background_work_is_done_and_shown_only_where_the_role_has_access() {
    let database = Database::new().await;
    let (sql, locker) = (database.admin().await, database.session().await);
    for shop in ["default", "own"] {
        Shop::empty(&sql, shop).await.call(&sql, "import_counts('{A}', '{1}'").await;
    }
    locker.run("begin; select earmark.reserve('o', 'u', 'A')").await;
    assert_eq!(sql.value("select sku from earmark_core.item_locks('default')").await, "A");
    let state =
        "select (select json_agg(shop order by shop) from earmark.health where unsequenced_events > 0) as behind,
                        (select last_value > 0 from earmark_core.job_heartbeat) as has_worked";

    for (access, behind) in [("checkout", json!(["default", "own"])), ("admin", json!(["default"]))] {
        let role = Role::new(&sql, &database, access, Some("own")).await;
        assert_eq!(sql.rows("select * from earmark_core.item_locks('default')").await, [Value::Null; 0]);
        assert_eq!(sql.value("select shop from earmark_core.health_rows(null)").await, "own");
        assert!(role.attempt("select earmark_core.work('default', 'events', '{}')").await.0.starts_with("forbidden"));
        assert!(!sql.value("select earmark_core.due_shops('events')").await.to_string().contains("default"));
        // Only Citus's views use these, and only there may a role call them.
        for query in
            ["select * from earmark_core.viewable_shops('read')", "select * from earmark_core.viewable_grants()"]
        {
            let (outcome, rows) = role.attempt(query).await;
            assert!(
                outcome.starts_with("42501") || (rows.len() == 1 && rows[0].to_string().contains("own")),
                "{rows:?}"
            );
        }
        sql.run("call earmark.maintain(); reset role").await;
        assert_eq!(sql.rows(state).await, [json!({"behind": behind, "has_worked": access == "admin"})], "{access}");
        sql.run("rollback").await;
    }
}

#[tokio::test]
async fn revoking_is_ok_only_where_it_takes_access_away() {
    let database = Database::new().await;
    let sql = database.admin().await;
    sql.call("create_shop('other')").await;
    let role = Role::new(&sql, &database, "read", None).await.name;
    sql.run("reset role").await;
    for (call, outcome) in [
        ("revoke_access('ROLE_typo')", "not_found"),
        ("revoke_access('ROLE', 'other')", "invalid_request"),
        ("revoke_access('ROLE')", "ok"),
        ("revoke_access('ROLE')", "replayed"),
        ("grant_access('ROLE', 'read', 'other')", "ok"),
        ("revoke_access('ROLE', 'ohter')", "not_found"),
        ("revoke_access('ROLE', 'default')", "replayed"),
        ("revoke_access('ROLE', 'other')", "ok"),
        ("grant_access('ROLE_member', 'read')", "ok"),
    ] {
        assert_eq!(sql.call(&call.replace("ROLE", &role)).await["outcome"], outcome, "{call}");
    }
    // Nothing of the grant is left to keep the role from being dropped.
    sql.run(&format!("drop role {role}; alter role {role}_member rename to {role}_renamed")).await;
    assert_eq!(sql.call(&format!("revoke_access('{role}_member')")).await["outcome"], "ok");
}
