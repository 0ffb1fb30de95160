use serde_json::{Value, json};

use super::steps::{hold_many, newest, positions, run_retention};
use crate::support::internals::{calls, clock, filler, stored};
use crate::support::{World, eventually};

/// A feed whose events are all this old, and its last position.
async fn old_feed(days: i64) -> (World, i64) {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    for batch in ["a", "b"] {
        hold_many(&world.sql, batch, 5, "null").await;
    }
    let end = newest(&world).await;
    clock::age(&world.sql, clock::EVENTS, &format!("{days} days")).await;
    (world, end)
}

async fn pruned_through(world: &World) -> Value {
    world.api.get("/v1/retention").await.expect(200)["pruned_through"].take()
}

#[tokio::test]
async fn the_defaults_are_stated_and_can_be_changed() {
    let world = World::without_workers().await;
    let days = |shown: Value| {
        json!(["event_days", "idle_follower_days", "key_days", "reservation_days"].map(|name| &shown[name]))
    };
    assert_eq!(days(world.api.get("/v1/retention").await.expect(200)), json!([30, null, null, 365]));
    let changed = world.api.put("/v1/retention", json!({"event_days": 7, "reservation_days": null})).await.expect(200);
    assert_eq!(days(changed), json!([7, null, null, null]));
    for body in [json!({"event_days": 0}), json!({"key_days": "1"}), json!({"days": 1})] {
        world.api.put("/v1/retention", body).await.refused(400, "invalid_request");
    }
    assert_eq!(world.sql.call("set_retention(event_days => 1, key_days => 0)").await["outcome"], "invalid_request");
    assert_eq!(days(world.sql.call("set_retention(key_days => 45)").await["data"].take()), json!([7, null, 45, null]));
}

#[tokio::test]
async fn a_position_that_is_gone_is_refused_on_every_way_in() {
    let (world, end) = old_feed(29).await;
    run_retention(&world.sql).await;
    assert_eq!(pruned_through(&world).await, 0);
    clock::age(&world.sql, clock::EVENTS, "2 days").await;
    run_retention(&world.sql).await;

    // First with nothing left, then with a newer event.
    for kept in [vec![], vec![end + 1]] {
        let gone = end - 1;
        for path in [
            "events?after=0".to_owned(),
            format!("events?after={gone}&wait=5&type=sale.*"),
            format!("events/stream?after={gone}"),
        ] {
            let problem = world.api.get(&format!("/v1/{path}")).await.refused(410, "events_pruned");
            assert_eq!(problem["resume_after"], end.to_string());
        }
        world.api.put("/v1/consumers/erp", json!({"after": gone})).await.refused(410, "events_pruned");
        assert!(world.sql.error("select earmark.read_events(0)").await.1.starts_with("events_pruned"));
        assert_eq!(positions(&world.api.get(&format!("/v1/events?after={end}")).await.expect(200)), kept);
        assert_eq!(positions(&world.api.get("/v1/events").await.expect(200)), kept);
        assert_eq!(world.sql.value("select count(*) from earmark.read_events()").await, kept.len());
        world.assert_audit_clean().await;
        world.reserve("new", "u", None, "A", 1).await.expect(201);
    }
}

#[tokio::test]
async fn workers_apply_retention_too() {
    let world = World::new().await;
    world.stock("A", 1).await;
    let end = newest(&world).await;
    clock::age(&world.sql, clock::EVENTS, "3 days").await;
    world.api.put("/v1/retention", json!({"event_days": 2})).await.expect(200);
    eventually("the events are gone", async || (pruned_through(&world).await == end).then_some(())).await;
}

#[tokio::test]
async fn a_live_follower_of_any_kind_keeps_its_events() {
    let (world, end) = old_feed(1000).await;
    world.sql.run(&filler::cursor("default", "bridge", "b", end - 7)).await;
    world.api.put("/v1/consumers/erp", json!({"after": end - 2})).await.expect(201);
    run_retention(&world.sql).await;
    let shown = world.api.get("/v1/retention").await.expect(200);
    assert_eq!(shown["pruned_through"], end - 10);
    assert_eq!(shown["slowest_follower"], json!({"kind": "bridge", "name": "b", "position": end - 7}));

    world.sql.run(&filler::remove_cursors("bridge")).await;
    run_retention(&world.sql).await;
    assert_eq!(pruned_through(&world).await, end - 5);
    assert_eq!(positions(&world.api.get("/v1/consumers/erp/events").await.expect(200)), [end - 1, end]);
}

#[tokio::test]
async fn an_idle_consumer_is_passed_on_request_and_not_in_silence() {
    let (world, end) = old_feed(89).await;
    world.sql.call("set_retention(idle_follower_days => 90)").await;
    world.api.put("/v1/consumers/erp", json!({})).await.expect(201);
    clock::age(&world.sql, clock::CURSOR_MOVES, "200 days").await;
    run_retention(&world.sql).await;
    assert_eq!(pruned_through(&world).await, 0);

    clock::age(&world.sql, clock::EVENTS, "2 days").await;
    world.sql.call("set_retention(idle_follower_days => null)").await;
    run_retention(&world.sql).await;
    assert_eq!(pruned_through(&world).await, 0);

    world.sql.call("set_retention(idle_follower_days => 90)").await;
    run_retention(&world.sql).await;
    assert_eq!(world.api.get("/v1/consumers/erp").await.expect(200)["pruned"], true);
    world.api.get("/v1/consumers/erp/events").await.refused(410, "events_pruned");
    assert_eq!(world.api.post("/v1/consumers/erp/rewind", json!({})).await.expect(200)["position"], end);
    let page = world.api.get("/v1/consumers/erp/events?type=retention.overtook").await.expect(200);
    assert_eq!(positions(&page), [end + 1]);
    assert_eq!((&page["data"][0]["subject"], &page["data"][0]["data"]["position"]), (&json!("erp"), &json!(0)));
}

#[tokio::test]
async fn retention_keeps_out_while_a_consumer_is_being_rewound() {
    let (world, _) = old_feed(31).await;
    world.api.put("/v1/consumers/erp", json!({"from_now": true})).await.expect(201);
    let operator = world.database.session().await;
    operator.run("begin; select earmark.rewind_consumer('erp', 0)").await;
    world.sql.run("call earmark.maintain()").await;
    operator.run("commit").await;
    run_retention(&world.sql).await;
    assert_eq!(pruned_through(&world).await, 0);
}

#[tokio::test]
async fn keys_go_after_their_days_in_small_steps() {
    let world = World::without_workers().await;
    world.sql.call("set_retention(key_days => 30)").await;
    world.stock("A", 1).await;
    let adjust = async || world.api.post_keyed("/v1/items/A/adjustments", "po-1", json!({"delta": 1})).await.replayed();
    assert!(!adjust().await);
    clock::age(&world.sql, clock::IDEMPOTENCY_KEYS, "29 days").await;
    run_retention(&world.sql).await;
    assert!(adjust().await);

    world.sql.run(&filler::idempotency_keys(4998, "40 days")).await;
    clock::age(&world.sql, clock::IDEMPOTENCY_KEYS, "2 days").await;
    world.sql.run(&format!("select earmark.set_retention(); {}", calls::job_step("retention"))).await;
    assert_eq!(stored::count(&world.sql, stored::IDEMPOTENCY_KEYS).await, 3000);
    run_retention(&world.sql).await;
    assert!(!adjust().await);
}
