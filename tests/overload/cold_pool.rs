//! A pool whose connections are all new.

use futures_util::future::{join, join_all};
use serde_json::json;

use crate::support::internals::stubs;
use crate::support::{Process, World, eventually};

#[tokio::test]
async fn the_readiness_probe_goes_before_the_calls_that_wait() {
    let world = World::without_workers().await;
    stubs::slow_down(&world.sql, stubs::ACCESS_CHECK, 10.0).await;
    // On a busy machine, connecting alone may outlast the probe's limit.
    eventually("a new process is ready while calls wait", async || {
        world.sql.end_sleepers().await;
        let (_process, api) = Process::serve(&world.database, &["--no-workers"]).await;
        let read = async |sku| api.get(&format!("/v1/items/{sku}")).await;
        let adjust = async |sku| api.post_once(&format!("/v1/items/{sku}/adjustments"), json!({"delta": 1})).await;
        let calls = join(join_all(["A", "B", "C", "D"].map(read)), join_all(["A", "B", "C"].map(adjust)));
        let probe = async {
            eventually("three run", async || (world.sql.sleepers().await >= 3).then_some(())).await;
            api.get("/readyz").await
        };
        let reply = tokio::select! {
            reply = probe => reply,
            _ = calls => return None,
        };
        (reply.status == 200).then_some(())
    })
    .await;
}
