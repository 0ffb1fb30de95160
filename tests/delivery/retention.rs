//! What is kept of deliveries, and what a webhook does about events that are not.

use serde_json::json;

use super::leases::worker;
use super::receiver::{Answer, OK, Receiver};
use super::{Webhook, age, hold, world};
use crate::support::eventually;

#[tokio::test]
async fn attempts_go_after_a_week_and_dead_deliveries_after_thirty_days() {
    let (world, receiver) = (world(&[]).await, Receiver::always(Answer::Status(400)).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    hold(&world, 0..1).await;
    webhook.until(json!({"retrying": 1})).await;
    age(&world, "retries", &["first_failed_at"], "3 days").await;
    webhook.until(json!({"dead": 1})).await;

    for (interval, expected) in [("6 days", [true, true]), ("2 days", [false, true]), ("23 days", [false, false])] {
        age(&world, "attempts", &["recorded_at"], interval).await;
        age(&world, "dead_letters", &["died_at"], interval).await;
        world.sql.run(&format!("select earmark_core.tidy_endpoint('default', '{}')", webhook.id)).await;
        let kept = [webhook.get("/attempts").await, webhook.get("/dead-deliveries").await];
        assert_eq!(kept.map(|list| list["data"] != json!([])), expected, "after {interval} more");
    }
}

#[tokio::test]
async fn an_enabled_webhook_keeps_its_cursor_alive_and_a_disabled_one_does_not() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(OK).await);
    let disabled = Webhook::new(&world, &receiver, json!({})).await;
    disabled.patch(json!({"enabled": false})).await.expect(200);
    let enabled = Webhook::new(&world, &receiver, json!({})).await;
    age(&world, "cursors", &["moved_at"], "40 days").await;

    let _worker = worker(&world, &[]);
    let alive = "select name from earmark_core.cursors where kind = 'webhook' and moved_at > now() - interval '1 day'";
    let names =
        eventually("the upkeep", async || Some(world.sql.rows(alive).await).filter(|rows| !rows.is_empty())).await;
    assert_eq!(
        names.iter().flat_map(|row| row.as_object().unwrap().values().cloned()).collect::<Vec<_>>(),
        [json!(enabled.id)]
    );
}

#[tokio::test]
async fn a_webhook_behind_the_oldest_event_says_so_and_moves_on() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    webhook.patch(json!({"enabled": false})).await.expect(200);
    hold(&world, 0..3).await;
    webhook.until(json!({"lag": 3})).await;
    world.sql.run("delete from earmark_core.events").await;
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
