//! The command line, under a Postgres role that has a grant and does not own the database.

use super::Run;
use crate::support::{Database, Process};

#[tokio::test]
async fn a_read_role_exports_and_is_told_what_it_may_not_do() {
    let database = Database::new().await;
    let (admin, role) = (database.admin().await, format!("{}_reader", database.name));
    admin.call("import_counts('{A}', '{5}')").await;
    admin.run(&format!("create role {role}; select earmark.grant_access('{role}', 'read')")).await;
    let url = database.as_admin().url();
    let url = format!("{url}{}options=-c%20role%3D{role}", if url.contains('?') { '&' } else { '?' });
    let run = async |args: &[&str]| Run::of(Process::command(&database).env("DATABASE_URL", &url).args(args)).await;

    for (args, words) in [(&["export"][..], "A,,main,5"), (&["audit"], "No findings"), (&["shops", "list"], "default")]
    {
        let run = run(args).await;
        assert!(run.code == 0 && run.printed.contains(words), "{args:?}: {}{}", run.printed, run.errors);
    }
    let doctor = run(&["doctor"]).await.printed;
    assert!(doctor.contains("ok    audit") && doctor.contains("ok    lag"), "{doctor}");
    assert!(!doctor.contains("permission denied") && doctor.contains("needs the role that owns"), "{doctor}");
    let refused = run(&["keys", "create", "--role", "admin"]).await;
    assert!(refused.code == 1 && refused.errors.contains("has no admin access"), "{}", refused.errors);
    let refused = run(&["keys", "list"]).await;
    assert!(refused.code == 1 && refused.errors.contains("role that owns"), "{}", refused.errors);

    admin.call(&format!("revoke_access('{role}')")).await;
    for command in ["export", "doctor"] {
        let refused = run(&[command]).await;
        assert!(refused.code == 1 && refused.errors.contains("grant_access"), "{}", refused.errors);
    }
    admin.run(&format!("drop role {role}")).await;
}

#[tokio::test]
async fn a_second_grant_says_what_it_replaced() {
    let database = Database::new().await;
    let (admin, role) = (database.admin().await, format!("{}_clerk", database.name));
    admin.run(&format!("create role {role}")).await;
    let first = admin.call(&format!("grant_access('{role}', 'checkout')")).await;
    assert!(first["detail"].is_null() && first["data"]["replaced"].is_null(), "{first}");
    let second = admin.call(&format!("grant_access('{role}', 'stock')")).await;
    assert_eq!(second["data"]["replaced"], "checkout");
    assert!(second["detail"].as_str().unwrap().contains("no longer has checkout access"), "{second}");
    admin.run(&format!("select earmark.revoke_access('{role}'); drop role {role}")).await;
}
