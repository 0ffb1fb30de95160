//! What is kept of deliveries, and what a webhook does about events that are not.

use serde_json::json;

use super::receiver::{OK, Receiver};
use super::{Webhook, hold, world};
use crate::support::eventually;
use crate::support::internals::{calls, clock, damage};

#[tokio::test]
async fn attempts_go_after_a_week() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    hold(&world, 0..1).await;
    webhook.caught_up().await;

    for (interval, are_kept) in [("6 days", true), ("2 days", false)] {
        clock::age(&world.sql, clock::DELIVERY_ATTEMPTS, interval).await;
        calls::tidy_endpoint(&world.sql, &webhook.id).await;
        assert_eq!(webhook.get("/attempts").await["data"] != json!([]), are_kept, "after {interval} more");
    }
}

#[tokio::test]
async fn a_webhook_behind_the_oldest_event_says_so_and_moves_on() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    webhook.patch(json!({"enabled": false})).await.expect(200);
    hold(&world, 0..3).await;
    webhook.until(json!({"lag": 3})).await;
    world.sql.run(damage::NO_EVENTS).await;
    hold(&world, 3..4).await;

    webhook.patch(json!({"enabled": true})).await.expect(200);
    assert_eq!(webhook.caught_up().await["skipped"], 3);
    assert_eq!(receiver.accepted().iter().map(|event| &event["subject"]).collect::<Vec<_>>(), ["o-3"]);
    eventually("the error", async || {
        world.process.printed().contains("pruned before they were delivered").then_some(())
    })
    .await;
    let goes_on = world.api.get("/v1/retention").await.expect(200)["pruned_through"].to_string();
    for reply in [webhook.patch(json!({"after": 0})).await, webhook.post("/resend", json!({"positions": [1]})).await] {
        assert_eq!(reply.refused(410, "events_pruned")["resume_after"], goes_on);
    }
}
