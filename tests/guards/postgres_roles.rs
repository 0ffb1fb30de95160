//! A grant belongs to a role, and not to whoever has its name later.

use serde_json::{Value, json};
use tokio::process::Command;

use super::run;
use crate::support::internals::calls;
use crate::support::{Database, Process, Session};

async fn migrate(database: &Database) {
    let (code, printed) = run(Process::command(database).arg("migrate")).await;
    assert_eq!(code, 0, "{printed}");
}

async fn of_0_1_0() -> Database {
    let database = Database::empty().await;
    let programs = std::path::PathBuf::from(database.direct.psql().unwrap().get_program());
    let script = r#"gunzip < tests/release/dumps/0.1.0/backup.gz | "$0" -1 --no-owner --no-acl --dbname "$1""#;
    let mut restore = Command::new("sh");
    restore.args(["-c", script]).arg(programs.with_file_name("pg_restore")).arg(database.direct.url());
    assert_eq!(run(&mut restore).await, (0, String::new()));
    database
}

async fn may_enter(admin: &Session, role: &str) -> bool {
    admin.value(&format!("select has_schema_privilege('{role}', 'earmark', 'usage')")).await == true
}

async fn shops_seen(admin: &Session, role: &str) -> Value {
    admin.run(&format!("set role {role}")).await;
    let shops = admin.value("select json_agg(shop order by shop) from earmark.shops").await;
    admin.run("reset role").await;
    shops
}

#[tokio::test]
async fn a_role_that_is_made_again_has_no_access() {
    let database = Database::new().await;
    let (admin, role) = (database.admin().await, format!("{}_clerk", database.name));
    let grant = format!("select earmark.grant_access('{role}', 'admin')");
    let drop = format!("drop owned by {role}; drop role {role}");
    admin.run(&format!("create role {role}; {grant}; {drop}; create role {role}")).await;
    migrate(&database).await;
    assert!(!may_enter(&admin, &role).await);

    admin.run(&format!("{grant}; {drop}")).await;
    migrate(&database).await;
    assert_eq!(admin.value("select count(*) from earmark.grants").await, 0);
}

#[tokio::test]
async fn no_other_grant_brings_a_dropped_role_back() {
    let database = Database::new().await;
    let (admin, role, group) = (database.admin().await, format!("{}_clerk", database.name), &database.name);
    admin.call("create_shop('other')").await;
    let made_again = format!(
        "begin; create role {group}; select earmark.grant_access('{group}', 'read', 'other');
         create role {role}; select earmark.grant_access('{role}', 'admin', 'default');
         drop owned by {role}; drop role {role}; create role {role}"
    );
    for step in [
        format!("grant {group} to {role}"),
        format!("select earmark.grant_access('{role}', 'read', 'other')"),
        format!("grant {group} to {role}; select earmark.revoke_access('{role}', 'other')"),
    ] {
        admin.run(&format!("{made_again}; {step}")).await;
        assert_eq!(shops_seen(&admin, &role).await, json!(["other"]), "{step}");
        admin.run("rollback").await;
    }
}

#[tokio::test]
async fn a_role_that_was_dropped_before_an_upgrade_has_no_access_after_it() {
    let database = of_0_1_0().await;
    let admin = database.admin().await;
    let [dropped, kept] = ["dropped", "kept"].map(|name| format!("{}_{name}", database.name));
    admin.run(calls::FINISH_INSTALL_OF_0_1_0).await;
    for role in [&dropped, &kept] {
        admin.run(&format!("create role {role}; select earmark.grant_access('{role}', 'read', 'default')")).await;
    }
    admin.run(&format!("drop owned by {dropped}; drop role {dropped}")).await;
    migrate(&database).await;
    admin.run(&format!("create role {dropped}")).await;
    migrate(&database).await;
    assert!(!may_enter(&admin, &dropped).await);
    assert_eq!(shops_seen(&admin, &kept).await, json!(["default"]));
    admin.run(&format!("drop owned by {kept}; drop role {kept}, {dropped}")).await;
}

#[tokio::test]
async fn a_restored_grant_goes_by_name_once() {
    // Never distributed, since `backup` refuses that.
    let (source, copy) = (Database::empty().await, Database::empty().await);
    earmark::internals::migrate(&source.target).await.unwrap();
    let (admin, role) = (copy.admin().await, format!("{}_clerk", source.name));
    let (folder, drop) = (tempfile::TempDir::new().unwrap(), format!("drop owned by {role}; drop role {role}"));
    source.admin().await.run(&format!("create role {role}; select earmark.grant_access('{role}', 'read')")).await;
    for (database, verb) in [(&source, "backup"), (&copy, "restore")] {
        let mut command = Process::command(database);
        command.env("DATABASE_URL", database.direct.url()).arg(verb).arg(folder.path().join("backup"));
        let (code, printed) = run(&mut command).await;
        assert_eq!(code, 0, "{printed}");
        if verb == "backup" {
            source.admin().await.run(&drop).await;
        }
    }
    for has_access in [true, false] {
        admin.run(&format!("create role {role}")).await;
        migrate(&copy).await;
        assert_eq!(may_enter(&admin, &role).await, has_access);
        admin.run(&drop).await;
    }
}
