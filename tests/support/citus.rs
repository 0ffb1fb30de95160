//! Makes each test's database a distributed one, on the cluster that `EARMARK_TEST_CITUS_URL` names.

use earmark::internals::Target;

use super::Session;

pub const VARIABLE: &str = "EARMARK_TEST_CITUS_URL";

/// The coordinator, then the workers that its database knows of.
pub async fn cluster() -> Vec<Target> {
    let coordinator = Target::parse(&std::env::var(VARIABLE).expect(VARIABLE)).unwrap();
    let workers =
        Session::open(&coordinator).await.rows("select nodename, nodeport from pg_dist_node where groupid > 0").await;
    assert!(workers.len() >= 2, "EARMARK_TEST_CITUS_URL must name a database with two Citus workers or more");
    let (user, database) = (coordinator.config().get_user().unwrap(), coordinator.config().get_dbname().unwrap());
    let workers = workers.iter().map(|node| {
        let (host, port) = (node["nodename"].as_str().unwrap(), &node["nodeport"]);
        Target::parse(&format!("host={host} port={port} user={user} dbname={database}")).unwrap()
    });
    [coordinator.clone()].into_iter().chain(workers).collect()
}

/// Joins the test's database on every node into a cluster.
pub async fn join(nodes: &[Target], database: &str) {
    for node in nodes {
        Session::open(&node.with_database(database)).await.run("create extension citus").await;
    }
    let coordinator = Session::open(&nodes[0].with_database(database)).await;
    for node in Session::open(&nodes[0])
        .await
        .rows("select nodename, nodeport, groupid from pg_dist_node order by groupid")
        .await
    {
        let function = if node["groupid"] == 0 { "citus_set_coordinator_host" } else { "citus_add_node" };
        coordinator
            .run(&format!("select {function}('{}', {})", node["nodename"].as_str().unwrap(), node["nodeport"]))
            .await;
    }
}
