//! Events that fail, and events that nobody wants, cost the others nothing.

use serde_json::{Value, json};

use super::ordering::by_subject;
use super::receiver::{Answer, OK, Receiver};
use super::{Webhook, hold, world};
use crate::support::eventually;
use crate::support::internals::stored;

async fn arrival(receiver: &Receiver, subject: &str, count: usize) {
    let has_come = || receiver.accepted().iter().filter(|event| event["subject"] == subject).count() >= count;
    eventually(&format!("{subject} has arrived"), async || has_come().then_some(())).await;
}

#[tokio::test]
async fn an_event_gets_past_a_run_of_orders_that_fail() {
    for (failing, settings) in [(40, json!({})), (1500, json!({})), (300, json!({"batch_size": 10}))] {
        let world = world(&[]).await;
        let is_poison = |event: &Value| event["subject"].as_str().unwrap().starts_with("o-");
        let answer = move |events: &[Value]| if events.iter().any(is_poison) { Answer::Status(500) } else { OK };
        let receiver = Receiver::new(move |request| answer(&request.events)).await;
        let webhook = Webhook::new(&world, &receiver, settings).await;
        for first in (0..failing).step_by(1000) {
            hold(&world, first..failing.min(first + 1000)).await;
        }
        webhook.until(json!({"state": "failing"})).await;

        let before = receiver.requests().len();
        world.reserve("good", "u", None, "A", 1).await.expect(201);
        world.confirm("good", None).await.expect(200);
        if failing == 40 {
            hold(&world, 40..43).await;
        }
        arrival(&receiver, "good", 1).await;
        let waited_for = receiver.requests().iter().position(|request| request.accepted).unwrap() - before;
        assert!(waited_for <= 10, "it came after {waited_for} more requests");
        arrival(&receiver, "good", 2).await;

        receiver.answer(OK);
        webhook.patch(json!({"enabled": true})).await.expect(200);
        webhook.caught_up().await;
        assert_eq!(by_subject(&receiver.accepted()), by_subject(&world.events("reservation").await));
    }
}

#[tokio::test]
async fn no_worker_reads_the_feed_for_a_webhook_that_wants_none_of_it() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({"types": ["payment.unmatched", "sale.*"]})).await;

    let before = stored::lease(&world.sql).await.token;
    hold(&world, 0..300).await;
    world.release("o-0").await.expect(200);
    webhook.caught_up().await;
    assert_eq!(stored::lease(&world.sql).await.token, before);

    world.confirm("o-0", Some("pay-0")).await.refused(409, "wrong_state");
    hold(&world, 300..600).await;
    world.sale("drop", "B", 1).await;
    webhook.caught_up().await;
    let mut types: Vec<Value> = receiver.accepted().iter().map(|event| event["type"].clone()).collect();
    types.sort_by_key(Value::to_string);
    assert_eq!(types, ["earmark.payment.unmatched", "earmark.sale.opened"]);
}
