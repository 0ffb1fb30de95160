use reqwest::Method;
use serde_json::{Value, json};

use super::steps::{hold_many, newest, positions};
use crate::support::{Reply, Session, World};

/// The statement that docs/events.md gives.
const HANDLE: &str = "with handled as (
    insert into my_events (position, event) select position, event from earmark.read_consumer('erp', 7) returning position
) select earmark.acknowledge('erp', max(position)) from handled having count(*) > 0";

#[tokio::test]
async fn a_consumer_reads_acknowledges_and_rewinds_over_http() {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    hold_many(&world.sql, "o", 8, "null").await;
    let end = newest(&world).await;
    let (api, erp) = (&world.api, "/v1/consumers/erp");
    let read = async || api.get("/v1/consumers/erp/events?limit=3").await.expect(200);
    let acknowledge =
        async |through: Value| api.post("/v1/consumers/erp/acknowledge", json!({"through": through})).await;

    let created = api.put(erp, json!({})).await.expect(201);
    assert_eq!((&created["position"], &created["lag"], &created["pruned"]), (&json!(0), &json!(end), &json!(false)));
    assert_eq!(created["oldest_unread_at"], read().await["data"][0]["time"]);
    assert_eq!(positions(&read().await), [1, 2, 3]);
    assert_eq!(acknowledge(read().await["next"].take()).await.expect(200)["lag"], end - 3);
    assert_eq!(positions(&read().await), [4, 5, 6]);

    // Neither a late acknowledgement nor a repeated creation moves it back.
    assert!(acknowledge(json!(2)).await.replayed());
    assert_eq!(api.put(erp, json!({"after": 0})).await.expect(200)["position"], 3);
    for through in [json!(end + 1), json!(-1), json!("x"), Value::Null] {
        acknowledge(through).await.refused(400, "invalid_request");
    }
    let done = acknowledge(json!(end)).await.expect(200);
    assert_eq!((&done["lag"], &done["oldest_unread_at"]), (&json!(0), &Value::Null));
    assert_eq!(api.get("/v1/consumers").await.expect(200), json!({"data": [done], "next": null}));

    api.post("/v1/consumers/erp/rewind", json!({"after": 1})).await.expect(200);
    assert_eq!(positions(&read().await), [2, 3, 4]);
    assert_eq!(api.post("/v1/consumers/erp/rewind", json!({})).await.expect(200)["position"], 0);

    for again in [false, true] {
        let reply = Reply::to(api.request(Method::DELETE, erp)).await;
        assert_eq!((reply.status, reply.replayed()), (200, again));
    }
    api.get(erp).await.refused(404, "not_found");
    acknowledge(json!(1)).await.refused(404, "not_found");
}

#[tokio::test]
async fn a_consumer_from_now_waits_for_what_comes_next() {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    // First, while the stock's events have no position yet.
    let from_sql = world.sql.call("create_consumer('bi', from_now => true)").await["data"].take();
    world.api.put("/v1/consumers/erp", json!({"from_now": true, "after": 0})).await.refused(400, "invalid_request");
    world.api.put("/v1/consumers/erp", json!({"after": 99})).await.refused(400, "invalid_request");
    let over_http = world.api.put("/v1/consumers/erp", json!({"from_now": true})).await.expect(201);
    assert_eq!(from_sql["position"], over_http["position"]);
    let (reply, _) =
        tokio::join!(world.api.get("/v1/consumers/erp/events?wait=60"), world.reserve("o-1", "u", None, "A", 1));
    assert_eq!(positions(&reply.expect(200)), [newest(&world).await]);
}

#[tokio::test]
async fn competing_sessions_handle_each_event_exactly_once() {
    let world = World::new().await;
    world.stock("A", 1000).await;
    world.sql.run("create table my_events (position bigint, event json, n serial)").await;
    assert_eq!(world.sql.call("create_consumer('erp')").await["outcome"], "ok");
    let end = newest(&world).await + 200;

    let compete = async |session: Session, rolls_back_every: u32| {
        let mut turn = 0;
        while session.value("select position from earmark.consumers").await != end {
            turn += 1;
            session.run(&format!("begin; {HANDLE}")).await;
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
            session.run(if turn % rolls_back_every == 0 { "rollback" } else { "commit" }).await;
        }
    };
    let write = async {
        for batch in 0..10 {
            hold_many(&world.sql, &format!("o{batch}"), 20, "null").await;
        }
    };
    tokio::join!(compete(world.database.session().await, 3), compete(world.database.session().await, 5), write);
    let handled = world.sql.value("select json_agg(position order by n) from my_events").await;
    assert_eq!(handled, (1..=end).collect::<Value>());
}

#[tokio::test]
async fn a_session_with_an_old_snapshot_cannot_handle_events_again() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    newest(&world).await;
    world.sql.run("create table my_events (position bigint, event json); select earmark.create_consumer('erp')").await;
    let stale = world.database.session().await;
    stale.run("begin isolation level repeatable read; select * from earmark.consumers").await;
    world.sql.run(HANDLE).await;
    assert_eq!(stale.error(HANDLE).await.0, "40001");
    assert!(world.sql.error("select earmark.read_consumer('nobody')").await.1.starts_with("not_found"));
}
