use futures_util::future::join_all;
use serde_json::json;

use super::steps::position;
use crate::support::{Process, World, eventually};

#[tokio::test]
async fn an_old_snapshot_keeps_counts_right_and_the_lag_shows_and_drains() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 200).await;
    world.api.put("/v1/consumers/erp", json!({"from_now": true})).await.expect(201);
    let report = world.database.session().await;
    report.run("begin isolation level repeatable read; select * from earmark.stock").await;
    let traffic = async |wave: u32| {
        join_all((0..5).map(async |lane| {
            for turn in 0..10 {
                let id = format!("o-{wave}-{lane}-{turn}");
                world.reserve(&id, &id, Some("drop"), "A", 1).await.expect(201);
                if turn % 2 == 0 { world.confirm(&id, None).await } else { world.release(&id).await }.expect(200);
            }
        }))
        .await
    };
    let health = async || {
        world.sql.rows("select unsequenced_events as waiting, event_lag > '0' as lags from earmark.health").await
    };

    traffic(1).await;
    assert_eq!(health().await, [json!({"waiting": 100, "lags": true})]);
    let _workers = Process::spawn(Process::command(&world.database).arg("worker"));
    traffic(2).await;
    let drained = [json!({"waiting": 0, "lags": false})];
    eventually("the outbox drains under the snapshot", async || (health().await == drained).then_some(())).await;
    assert_eq!(world.figures("A").await, [200, 0, 150, 0, 50, 0]);
    assert_eq!(report.value("select in_sales from earmark.stock").await, 200);
    assert_eq!(world.api.get("/v1/consumers/erp").await.expect(200)["lag"], 200);

    report.run("commit").await;
    traffic(3).await;
    let events = world.events("").await;
    assert!(events.iter().map(position).eq(1..=events.len() as i64));
    assert_eq!(world.events("reservation.").await.len(), 300);
    assert_eq!(health().await, drained);
    let done = world.api.post("/v1/consumers/erp/acknowledge", json!({"through": events.len()})).await;
    assert_eq!(done.expect(200)["lag"], 0);
    world.assert_audit_clean().await;
}
