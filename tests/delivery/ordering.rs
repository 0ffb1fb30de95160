//! One subject's events arrive in order, and no subject waits for another.

use std::collections::HashMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::receiver::{Answer, OK, Receiver};
use super::{Webhook, hold, world};
use crate::support::eventually;
use crate::support::internals::{calls, clock};

pub fn by_subject(events: &[Value]) -> HashMap<&str, Vec<&Value>> {
    let mut subjects: HashMap<_, Vec<_>> = HashMap::new();
    for event in events {
        subjects.entry(event["subject"].as_str().unwrap()).or_default().push(&event["id"]);
    }
    subjects
}

#[tokio::test]
async fn a_flaky_receiver_gets_each_event_once_and_in_its_subjects_order() {
    let world = world(&[]).await;
    let mut pairs = Vec::new();
    for (seed, settings) in [json!({}), json!({"concurrency": 1}), json!({"batch_size": 7})].into_iter().enumerate() {
        let (mut random, mut failures_left) = (StdRng::seed_from_u64(seed as u64), 40);
        let receiver = Receiver::new(move |_| {
            let fails = failures_left > 0 && random.random_bool(0.15);
            failures_left -= i32::from(fails);
            if fails { Answer::Status([400, 500][random.random_range(0..2)]) } else { OK }
        });
        let receiver = receiver.await;
        pairs.push((Webhook::new(&world, &receiver, settings).await, receiver));
    }
    let before = world.events("").await.len();
    hold(&world, 0..100).await;
    for n in 0..100 {
        world.sql.call(&format!("confirm(id => 'o-{n}')")).await;
        world.sql.call(&format!("adjust(key => 'k-{n}', sku => 'A', delta => 1)")).await;
    }

    let feed = world.events("").await;
    for (webhook, receiver) in pairs {
        webhook.caught_up().await;
        assert!(receiver.requests().iter().any(|request| !request.accepted));
        assert_eq!(by_subject(&receiver.accepted()), by_subject(&feed[before..]));
    }
}

#[tokio::test]
async fn an_event_that_always_fails_holds_up_its_own_subject_alone_and_dies_after_three_days() {
    for settings in [json!({}), json!({"batch_size": 10})] {
        let world = world(&[]).await;
        let is_poison = |event: &Value| event["subject"] == "o-0" && event["type"] == "earmark.reservation.held";
        let receiver =
            Receiver::new(move |request| if request.events.iter().any(is_poison) { Answer::Status(500) } else { OK })
                .await;
        let webhook = Webhook::new(&world, &receiver, settings).await;
        hold(&world, 0..20).await;
        receiver.received(1).await;
        webhook.until(json!({"lag": 0, "retrying": 1})).await;
        world.confirm("o-0", None).await.expect(200);
        world.confirm("o-1", None).await.expect(200);
        webhook.until(json!({"lag": 0, "retrying": 2, "state": "active", "dead": 0})).await;
        eventually("the others have arrived", async || (receiver.accepted().len() == 20).then_some(())).await;
        assert!(receiver.accepted().iter().all(|event| event["subject"] != "o-0"));

        clock::age(&world.sql, clock::RETRIES, "3 days").await;
        webhook.until(json!({"retrying": 0, "dead": 1, "state": "active"})).await;
        assert_eq!(receiver.accepted()[20]["subject"], "o-0");
        let dead = &webhook.get("/dead-deliveries").await["data"][0];
        assert!(is_poison(&dead["event"]));
        assert_eq!(dead["last_error"], "answered 500 Internal Server Error");
        assert_eq!(world.sql.value("select event from earmark.dead_deliveries").await, dead["event"]);

        receiver.answer(OK);
        assert_eq!(webhook.post("/resend", json!({})).await.expect(202), json!({"queued": 1, "dead": 0}));
        webhook.caught_up().await;
        assert_eq!(receiver.accepted()[21..], [dead["event"].clone()]);
    }
}

#[tokio::test]
async fn a_run_of_rejections_does_not_open_the_breaker() {
    let world = world(&[]).await;
    let receiver = Receiver::new(|request| if request.is_about("o-200") { OK } else { Answer::Status(422) }).await;
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    hold(&world, 0..201).await;
    webhook.until(json!({"lag": 0, "retrying": 200, "state": "active"})).await;
    assert_eq!(receiver.accepted().len(), 1);

    let narrowed = webhook.patch(json!({"types": ["reservation.confirmed"]})).await.expect(200);
    assert_eq!(narrowed["retrying"], 0, "events that are no longer wanted hold nothing up");
}

#[tokio::test]
async fn one_subject_that_keeps_failing_leaves_the_webhook_failing_while_others_get_through() {
    let world = world(&[]).await;
    let receiver = Receiver::new(|request| if request.is_about("o-0") { Answer::Status(422) } else { OK }).await;
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    hold(&world, 0..1).await;
    webhook.until(json!({"retrying": 1, "state": "active"})).await;
    clock::age(&world.sql, clock::RETRIES, "2 minutes").await;

    hold(&world, 1..2).await;
    eventually("the other order arrives", async || receiver.accepted().pop()).await;
    assert_eq!(webhook.until(json!({"lag": 0, "retrying": 1})).await["state"], "failing");

    receiver.answer(OK);
    webhook.patch(json!({"enabled": true})).await.expect(200);
    assert_eq!(webhook.caught_up().await["state"], "active");
}

#[tokio::test]
async fn a_rejected_event_gives_way_once_its_followers_fill_the_retries() {
    let world = world(&[]).await;
    let is_poison = |event: &Value| event["data"]["n"] == 0;
    let receiver =
        Receiver::new(move |request| if request.events.iter().any(is_poison) { Answer::Status(400) } else { OK }).await;
    let webhook = Webhook::new(&world, &receiver, json!({"batch_size": 1000})).await;
    let emit = async |first: u32, last: u32| {
        calls::emit_events(&world.sql, "stock.adjusted", "'A'::text", "jsonb_build_object('n', n)", first, last).await;
    };
    emit(0, 0).await;
    webhook.until(json!({"retrying": 1})).await;
    hold(&world, 0..1).await;
    clock::set_retry_attempts(&world.sql, 5).await;
    emit(1, 11_500).await;
    hold(&world, 1..2).await;

    assert_eq!(webhook.caught_up().await["dead"], 1);
    let accepted = receiver.accepted();
    assert!(accepted.iter().filter_map(|event| event["data"]["n"].as_u64()).eq(1..=11_500));
    assert_eq!(accepted.len(), 11_502);
}

#[tokio::test]
async fn a_batch_is_bounded_in_bytes() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({"batch_size": 1000, "concurrency": 1})).await;
    let cart = r#"jsonb_build_object('id', n, 'buyer', 'u', 'metadata', repeat('x', 16000), 'lines', '[{"sku": "A"}]'::jsonb)"#;
    world.sql.run(&format!("select earmark.reserve_many(jsonb_agg({cart})) from generate_series(1, 100) n")).await;
    webhook.caught_up().await;
    let largest = receiver.requests().iter().map(|request| request.body.len()).max().unwrap();
    assert!((1_000_000..=1 << 20).contains(&largest), "{largest}");
    assert_eq!(receiver.accepted().len(), 100);
}
