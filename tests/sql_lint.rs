//! plpgsql_check on every function.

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
