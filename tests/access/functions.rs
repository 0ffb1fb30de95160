//! Walks the schema `earmark` as each kind of Postgres role.

use std::collections::BTreeSet;

use serde_json::Value;

use super::function_table::{AS_THE_CALLER, IN_A_SHOP, OF_THE_INSTALLATION, VIEWS};
use super::grants::Role;
use super::shop::{MARK, Shop, text};
use super::snapshot::snapshot;
use crate::delivery::receiver::{OK, Receiver};
use crate::support::{Database, Session};

const DENIED: &str = "42501";

fn in_shop(shop: &Shop, call: &str) -> String {
    shop.fill(&format!("select * from earmark.{call} shop => '$S')"))
}

fn of_installation(role: &Role, call: &str) -> String {
    format!("select * from earmark.{}", call.replace("$ROLE", &role.name))
}

/// Neither outcome nor rows may show anything of the shop `default`.
async fn expect(role: &Role<'_>, query: &str, outcomes: &str, faults: &mut Vec<String>) -> Vec<Value> {
    let (outcome, rows) = role.attempt(query).await;
    let answer = format!("{outcome} {}", Value::from(rows.clone()));
    if !outcomes.split(' ').any(|expected| outcome.starts_with(expected)) || answer.contains(MARK) {
        faults.push(format!("{}: {query}: not {outcomes}, but {answer:.600}", role.access));
    }
    rows
}

async fn without_a_grant(role: &Role<'_>, first: &Shop, faults: &mut Vec<String>) {
    let calls = IN_A_SHOP.iter().map(|(_, call)| in_shop(first, call));
    let others = OF_THE_INSTALLATION.iter().map(|(call, _)| of_installation(role, call));
    let views = VIEWS.iter().map(|(_, view)| format!("select * from earmark.{view}"));
    for query in calls.chain(others).chain(views).chain(["select earmark.schedule_maintenance()".into()]) {
        expect(role, &query, DENIED, faults).await;
    }
    assert_eq!(role.error("call earmark.maintain()").await, DENIED);
}

/// With a grant for a shop whose things have the same names as those of the first.
async fn with_a_grant(role: &Role<'_>, first: &Shop, second: &Shop, faults: &mut Vec<String>) {
    let is_allowed = |allowed: &str| allowed.contains(role.access);
    for (allowed, view) in VIEWS {
        let rows = expect(role, &format!("select * from earmark.{view}"), "ok", faults).await;
        let shops: BTreeSet<String> = rows.iter().map(|row| text(&row["shop"])).collect();
        if !shops.iter().eq(is_allowed(allowed).then_some(&second.name)) {
            faults.push(format!("{}: the view {view} shows {shops:?}", role.access));
        }
    }
    assert!(!expect(role, "select * from earmark.audit()", "ok", faults).await.is_empty());
    expect(role, "select * from earmark.schedule_maintenance()", "not_found", faults).await;

    let before = role.as_admin(async |sql| snapshot(sql, &second.name).await).await;
    for (allowed, call) in IN_A_SHOP {
        expect(role, &in_shop(first, call), "forbidden", faults).await;
        if !is_allowed(allowed) {
            expect(role, &in_shop(second, call), "forbidden", faults).await;
        }
    }
    for (call, _) in OF_THE_INSTALLATION {
        expect(role, &of_installation(role, call), "forbidden", faults).await;
    }
    assert_eq!(role.as_admin(async |sql| snapshot(sql, &second.name).await).await, before, "{}", role.access);
    for (_, call) in IN_A_SHOP.iter().filter(|(allowed, _)| is_allowed(allowed)) {
        let has_nothing_to_do = call.starts_with("resume_after_restore") || call.starts_with("drop_dead");
        expect(role, &in_shop(second, call), if has_nothing_to_do { "replayed" } else { "ok" }, faults).await;
    }
}

#[tokio::test]
async fn each_role_reaches_its_own_functions_and_views_and_nothing_of_another_shop() {
    let (database, receiver) = (Database::new().await, Receiver::always(OK).await);
    let (sql, mut faults) = (database.admin().await, Vec::new());
    assert_the_tables_are_whole(&sql).await;
    let first = Shop::filled(&sql, "default", &receiver.url).await;
    let second = Shop::filled(&sql, "second", &receiver.url).await;
    let before = snapshot(&sql, "default").await;

    // Each role's work is undone only after the first shop has been looked at.
    for access in ["nothing", "revoked", "read", "checkout", "stock", "admin"] {
        let role = Role::new(&sql, &database, access, Some("second")).await;
        match access {
            "nothing" | "revoked" => without_a_grant(&role, &first, &mut faults).await,
            _ => with_a_grant(&role, &first, &second, &mut faults).await,
        }
        assert_eq!(role.as_admin(async |sql| snapshot(sql, "default").await).await, before, "{access}");
        sql.run("rollback").await;
    }
    for access in ["checkout", "admin"] {
        for (call, outcomes) in OF_THE_INSTALLATION {
            let role = Role::new(&sql, &database, access, None).await;
            let outcomes = if access == "admin" { outcomes } else { "forbidden" };
            expect(&role, &of_installation(&role, call), outcomes, &mut faults).await;
            sql.run("rollback").await;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

async fn assert_the_tables_are_whole(sql: &Session) {
    let names = async |query: &str| -> BTreeSet<String> {
        sql.rows(query).await.iter().map(|row| text(&row["name"])).collect()
    };
    let calls = IN_A_SHOP.iter().map(|(_, call)| *call).chain(OF_THE_INSTALLATION.iter().map(|(call, _)| *call));
    assert_eq!(
        names("select proname as name from pg_proc where pronamespace = 'earmark'::regnamespace").await,
        calls.chain(AS_THE_CALLER).map(|call| call.split('(').next().unwrap().to_owned()).collect()
    );
    assert_eq!(
        names("select relname as name from pg_class where relnamespace = 'earmark'::regnamespace and relkind <> 'c'")
            .await,
        VIEWS.iter().map(|(_, view)| view.to_string()).collect()
    );
}
