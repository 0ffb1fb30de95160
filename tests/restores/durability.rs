//! No setting that a session inherits weakens a commit. tests/failover.rs has the same for the API.

use crate::support::Database;
use crate::support::internals::calls;

#[tokio::test]
async fn every_write_commits_synchronously() {
    let database = Database::new().await;
    let sql = database.session().await;
    for (inherited, used) in [("off", "on"), ("local", "on"), ("remote_apply", "remote_apply")] {
        sql.run(&format!("set synchronous_commit = {inherited}")).await;
        for write in [
            "select earmark.put_item('A')",
            "select earmark.adjust('more-' || current_setting('synchronous_commit'), 'A', 1)",
            "select earmark.reserve(gen_random_uuid()::text, 'u', 'A')",
            "select earmark.confirm((select min(id) from earmark.reservations))",
            "select earmark.create_shop('other')",
            calls::CATCH_UP,
            &calls::job_step("expiry"),
        ] {
            sql.run(&format!("begin isolation level read committed; {write}")).await;
            assert_eq!(sql.value("select current_setting('synchronous_commit')").await, used, "{write}");
            sql.run("commit").await;
            assert_eq!(sql.value("select current_setting('synchronous_commit')").await, inherited);
        }
    }
}
