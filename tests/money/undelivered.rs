//! Retention removes no event that someone has yet to get.

use serde_json::{Value, json};

use crate::delivery::receiver::{Answer, OK, Receiver};
use crate::feed::steps::{newest, run_retention};
use crate::flash_sale::steps::Gate;
use crate::support::internals::{calls, clock};
use crate::support::{World, eventually};

async fn with_old_events() -> World {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    newest(&world).await;
    clock::age(&world.sql, clock::EVENTS, "1000 days").await;
    world
}

async fn pruned_through(world: &World) -> Value {
    run_retention(&world.sql).await;
    world.sql.call("get_retention()").await["data"]["pruned_through"].take()
}

#[tokio::test]
async fn retention_keeps_out_while_events_are_being_promised() {
    let receiver = Receiver::always(OK).await;
    let url = &receiver.url;
    for promise in [
        format!("select earmark.create_webhook('{url}', description => 'new', after => 0)"),
        "select earmark.update_webhook((select id from earmark.endpoints), after => 0)".into(),
        calls::ATTACH_BROKER.into(),
    ] {
        let world = with_old_events().await;
        world.sql.call(&format!("create_webhook('{url}')")).await;
        let gate = Gate::after(&world, &promise).await;
        world.sql.run("call earmark.maintain()").await;
        gate.0.run("commit").await;
        assert_eq!(pruned_through(&world).await, 0, "{promise}");
    }
}

#[tokio::test]
async fn a_disabled_webhook_and_a_broker_keep_their_events_until_they_are_removed() {
    let (world, receiver) = (with_old_events().await, Receiver::always(OK).await);
    let id = world.sql.call(&format!("create_webhook('{}', after => 0)", receiver.url)).await["data"]["id"].take();
    let id = id.as_str().unwrap();
    world.sql.call(&format!("update_webhook('{id}', enabled => false)")).await;
    world.sql.call("set_retention(idle_follower_days => 1)").await;
    clock::age(&world.sql, clock::CURSOR_MOVES, "1000 days").await;
    assert_eq!(pruned_through(&world).await, 0);

    world.sql.run(calls::ATTACH_BROKER).await;
    clock::age(&world.sql, clock::CURSOR_MOVES, "1000 days").await;
    world.sql.call(&format!("delete_webhook('{id}')")).await;
    assert_eq!(pruned_through(&world).await, 0);
    world.sql.call("forget_broker('broker')").await;
    assert_eq!(pruned_through(&world).await, newest(&world).await);
}

#[tokio::test]
async fn an_idle_consumer_keeps_its_events_by_default() {
    let world = with_old_events().await;
    world.sql.call("create_consumer('refunds')").await;
    clock::age(&world.sql, clock::CURSOR_MOVES, "1000 days").await;
    assert_eq!(pruned_through(&world).await, 0);
}

#[tokio::test]
async fn a_dead_delivery_stays_until_it_is_sent_or_dropped() {
    let (world, receiver) =
        (World::with(&["--webhook-allow-private"]).await, Receiver::always(Answer::Status(400)).await);
    let body = json!({"url": receiver.url, "types": ["stock.adjusted"]});
    let id = world.api.post("/v1/webhooks", body).await.expect(201)["id"].take();
    let (id, mut positions) = (id.as_str().unwrap(), Vec::new());
    for sku in ["A", "B", "C"] {
        world.stock(sku, 1).await;
    }
    eventually("all are given up on", async || {
        clock::exhaust_retries(&world.sql).await;
        positions = world.sql.rows("select position from earmark.dead_deliveries order by 1").await;
        (positions.len() == 3).then_some(())
    })
    .await;
    clock::age(&world.sql, clock::DEAD_DELIVERIES, "1000 days").await;
    clock::age(&world.sql, clock::EVENTS, "1000 days").await;
    run_retention(&world.sql).await;
    calls::tidy_endpoint(&world.sql, id).await;
    assert_eq!(world.api.get(&format!("/v1/webhooks/{id}")).await.expect(200)["dead"], 3);

    let post = async |rest: &str, body: Value| world.api.post(&format!("/v1/webhooks/{id}/{rest}"), body).await;
    let only = |n: usize| json!({"positions": [positions[n]["position"]]});
    assert_eq!(post("dead-deliveries/drop", only(0)).await.expect(200), json!({"dropped": 1, "dead": 2}));
    assert!(post("dead-deliveries/drop", only(0)).await.replayed());
    post("dead-deliveries/drop", json!({"positions": []})).await.refused(400, "invalid_request");
    post("dead-deliveries/drop", json!({})).await.refused(400, "invalid_request");
    receiver.answer(OK);
    post("resend", only(1)).await.expect(202);
    eventually("it arrives", async || receiver.accepted().iter().find(|event| event["subject"] == "B").cloned()).await;
    assert_eq!(world.sql.value("select json_agg(subject) from earmark.dead_deliveries").await, json!(["C"]));
}
