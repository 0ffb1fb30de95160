//! No setting that a session inherits weakens a commit. tests/failover.rs has the same for the API.

use crate::support::Database;

#[tokio::test]
async fn every_write_commits_synchronously() {
    let database = Database::new().await;
    let sql = database.session().await;
    for (inherited, used) in [("off", "on"), ("local", "on"), ("remote_apply", "remote_apply")] {
        sql.run(&format!("set synchronous_commit = {inherited}")).await;
        for write in [
            "earmark.put_item('A')",
            "earmark.adjust('more-' || current_setting('synchronous_commit'), 'A', 1)",
            "earmark.reserve(gen_random_uuid()::text, 'u', 'A')",
            "earmark.confirm((select min(id) from earmark.reservations))",
            "earmark.create_shop('other')",
            "earmark_core.catch_up('default')",
            "earmark_core.work('default', 'expiry', '{}')",
        ] {
            sql.run(&format!("begin isolation level read committed; select {write}")).await;
            assert_eq!(sql.value("select current_setting('synchronous_commit')").await, used, "{write}");
            sql.run("commit").await;
            assert_eq!(sql.value("select current_setting('synchronous_commit')").await, inherited);
        }
    }
}
