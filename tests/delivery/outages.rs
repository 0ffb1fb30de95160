//! Receivers that are down, slow, busy or gone.

use std::time::Duration;

use serde_json::json;

use super::ordering::by_subject;
use super::receiver::{Answer, OK, Receiver};
use super::{Webhook, hold, world};
use crate::support::internals::{calls, clock, stored};

#[tokio::test]
async fn every_confirm_made_during_an_outage_arrives_unaided() {
    let (world, receiver) = (world(&[]).await, Receiver::always(Answer::Status(500)).await);
    let webhook = Webhook::new(&world, &receiver, json!({"types": ["earmark.reservation.confirmed"]})).await;
    hold(&world, 0..50).await;
    for n in 0..50 {
        world.confirm(&format!("o-{n}"), None).await.expect(200);
    }
    webhook.until(json!({"state": "failing"})).await;

    receiver.answer(OK);
    assert_eq!(webhook.caught_up().await["state"], "active");
    assert_eq!(receiver.accepted().len(), 50);
    assert_eq!(by_subject(&receiver.accepted()), by_subject(&world.events("reservation.confirmed").await));
}

#[tokio::test]
async fn the_pause_is_half_the_outage_so_far_up_to_a_limit() {
    let world = world(&["--no-workers"]).await;
    for (failing_for, least, most) in
        [("0", 0.8, 1.0), ("10 s", 4.0, 5.0), ("1 h", 1440.0, 1800.0), ("2 days", 17_280.0, 21_600.0)]
    {
        let pause = calls::backoff_seconds(&world.sql, failing_for, "6 h").await;
        assert!((least..=most).contains(&pause), "{failing_for}: {pause}");
    }
}

#[tokio::test]
async fn a_dead_endpoint_costs_a_few_rows_and_is_disabled_after_three_days_with_nothing_lost() {
    let (world, receiver) = (world(&[]).await, Receiver::always(Answer::Status(500)).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    hold(&world, 0..1000).await;
    let failing = webhook.until(json!({"state": "failing"})).await;
    assert!(failing["retrying"].as_u64() < Some(50) && failing["lag"].as_u64() > Some(950), "{failing}");

    clock::age(&world.sql, clock::OUTAGES_AND_PAUSES, "3 days").await;
    webhook.until(json!({"state": "disabled", "disabled_reason": "kept_failing"})).await;
    assert!(receiver.requests().len() < 50);

    let replacement = Receiver::always(OK).await;
    webhook.patch(json!({"url": replacement.url, "enabled": true})).await.expect(200);
    webhook.caught_up().await;
    assert_eq!(replacement.accepted().len(), 1000);
}

#[tokio::test]
async fn silent_and_endless_receivers_delay_no_other() {
    let world = world(&["--delivery-timeout-seconds", "120"]).await;
    let (silent, endless, sound) =
        (Receiver::always(Answer::Never).await, Receiver::always(Answer::Endless).await, Receiver::always(OK).await);
    Webhook::new(&world, &silent, json!({"concurrency": 4})).await;
    let others = [Webhook::new(&world, &endless, json!({})).await, Webhook::new(&world, &sound, json!({})).await];
    hold(&world, 0..20).await;
    silent.received(4).await;
    hold(&world, 20..40).await;
    for webhook in others {
        webhook.caught_up().await;
    }
    assert_eq!([&silent, &endless, &sound].map(|receiver| receiver.requests().len()), [4, 40, 40]);
}

#[tokio::test]
async fn a_request_without_an_answer_times_out_and_is_sent_again() {
    let (world, receiver) = (world(&["--delivery-timeout-seconds", "1"]).await, Receiver::always(Answer::Never).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    hold(&world, 0..1).await;
    receiver.received(1).await;
    receiver.answer(OK);
    assert_eq!(webhook.caught_up().await["last_error"], "no answer within 1 s");
    assert!(!receiver.accepted().is_empty());
}

#[tokio::test]
async fn retry_after_rests_the_whole_endpoint() {
    let (world, receiver) =
        (world(&[]).await, Receiver::always(Answer::WithHeader(429, "retry-after", "2".into())).await);
    let webhook = Webhook::new(&world, &receiver, json!({"concurrency": 1})).await;
    hold(&world, 0..3).await;
    receiver.received(1).await;
    receiver.answer(OK);
    webhook.caught_up().await;
    let requests = receiver.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(2));
    assert_eq!(receiver.accepted().len(), 3);
}

#[tokio::test]
async fn an_answer_of_410_disables_the_webhook() {
    let (world, receiver) = (world(&[]).await, Receiver::always(Answer::Status(410)).await);
    let webhook = Webhook::new(&world, &receiver, json!({"concurrency": 1})).await;
    hold(&world, 0..3).await;
    webhook.until(json!({"enabled": false, "disabled_reason": "gone", "retrying": 1, "lag": 2})).await;
    assert_eq!(receiver.requests().len(), 1);
}

#[tokio::test]
async fn a_round_holds_a_few_megabytes_of_large_events() {
    let (world, receiver) = (world(&[]).await, Receiver::always(Answer::Status(422)).await);
    let webhook = Webhook::new(&world, &receiver, json!({"concurrency": 64})).await;
    calls::emit_events(&world.sql, "sale.opened", "'s-' || n", "to_jsonb(repeat('x', 900000))", 1, 16).await;
    webhook.until(json!({"lag": 0, "retrying": 16})).await;
    receiver.answer(OK);
    webhook.patch(json!({"enabled": true})).await.expect(200);
    webhook.caught_up().await;
    assert_eq!(receiver.accepted().len(), 16);
    // Five from the feed, and five retries.
    let largest_round = stored::largest_round(&world.sql).await;
    assert!(largest_round <= 10, "{largest_round}");
}

#[tokio::test]
async fn an_endpoint_that_fails_its_only_subject_shows_it_and_is_disabled_after_three_days() {
    let (world, receiver) = (world(&[]).await, Receiver::always(Answer::Status(500)).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    hold(&world, 0..1).await;
    webhook.until(json!({"retrying": 1, "state": "active"})).await;
    clock::age(&world.sql, clock::OUTAGES, "61 seconds").await;
    assert_eq!(webhook.get("").await["state"], "failing");
    clock::age(&world.sql, clock::OUTAGES, "3 days").await;
    webhook.until(json!({"state": "disabled", "disabled_reason": "kept_failing"})).await;
}

#[tokio::test]
async fn a_failed_test_event_does_not_start_the_three_days() {
    let (world, receiver) = (world(&[]).await, Receiver::always(Answer::Status(500)).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    webhook.post("/test", json!({})).await.expect(202);
    let tested = webhook.until(json!({"last_error": "answered 500 Internal Server Error"})).await;
    assert!(tested["first_failed_at"].is_null(), "{tested}");
}
