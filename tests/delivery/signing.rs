//! What a receiver gets, as the libraries of the two specifications' makers read it.

use cloudevents::{AttributesReader, Event};
use serde_json::json;

use super::receiver::{Answer, OK, Receiver, Request};
use super::{Webhook, hold, world};
use crate::support::internals::clock;

fn is_signed_with(secret: &str, request: &Request) -> bool {
    standardwebhooks::Webhook::new(secret).unwrap().verify(&request.body, &request.headers).is_ok()
}

#[tokio::test]
async fn a_request_is_the_feeds_cloudevent_with_a_standard_signature() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    let metadata = r#"{"note": "é \"\\ 鞋", "price": 12345678901234567890.10}"#;
    world.sql.call(&format!("reserve(id => '订单 1', buyer => 'u', sku => 'A', metadata => '{metadata}')")).await;
    webhook.caught_up().await;

    assert_eq!(receiver.accepted(), world.events("reservation.").await, "and nothing from before the webhook");
    let request = &receiver.requests()[0];
    assert!(is_signed_with(&webhook.secret, request));
    assert!(!is_signed_with(&webhook.secret, &Request { body: "{}".into(), ..request.clone() }));
    assert_eq!(request.header("content-type"), "application/cloudevents+json");
    assert!(str::from_utf8(&request.body).unwrap().contains("12345678901234567890.10"));
    let event: Event = serde_json::from_slice(&request.body).unwrap();
    assert_eq!((event.ty(), event.subject()), ("earmark.reservation.held", Some("订单 1")));
    assert_eq!(event.id(), request.header("webhook-id"));
}

#[tokio::test]
async fn a_retry_has_the_same_id_and_body_and_a_good_signature() {
    let (world, receiver) = (world(&[]).await, Receiver::always(Answer::Status(500)).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    hold(&world, 0..1).await;
    let requests = receiver.received(2).await;
    assert_eq!(requests[0].header("webhook-id"), requests[1].header("webhook-id"));
    assert_eq!(requests[0].body, requests[1].body);
    assert!(is_signed_with(&webhook.secret, &requests[1]));
}

#[tokio::test]
async fn batches_are_signed_lists_of_cloudevents() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({"batch_size": 10})).await;
    hold(&world, 0..21).await;
    let _worker = super::leases::worker(&world, &[]);
    webhook.caught_up().await;

    let mut sizes = Vec::new();
    for request in receiver.requests() {
        assert!(is_signed_with(&webhook.secret, &request));
        assert_eq!(request.header("content-type"), "application/cloudevents-batch+json");
        sizes.push(serde_json::from_slice::<Vec<Event>>(&request.body).unwrap().len());
    }
    sizes.sort();
    assert_eq!(sizes, [1, 10, 10]);
}

#[tokio::test]
async fn during_a_rotation_both_secrets_sign() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    let path = webhook.path("/rotate-secret");
    world.api.post(&path, json!({})).await.refused(400, "idempotency_key_required");
    let rotated = world.api.post_keyed(&path, "r-1", json!({})).await.expect(200);
    let again = world.api.post_keyed(&path, "r-1", json!({})).await;
    assert!(again.replayed());
    assert_eq!(again.body["secret"], rotated["secret"]);
    let secrets = [&webhook.secret, rotated["secret"].as_str().unwrap()];

    hold(&world, 0..1).await;
    let during = &receiver.received(1).await[0];
    assert_eq!(secrets.map(|secret| is_signed_with(secret, during)), [true, true]);
    clock::age(&world.sql, clock::OLD_WEBHOOK_SECRETS, "25 hours").await;
    hold(&world, 1..2).await;
    let after = &receiver.received(2).await[1];
    assert_eq!(secrets.map(|secret| is_signed_with(secret, after)), [false, true]);
}

#[tokio::test]
async fn a_test_event_is_sent_once_whatever_the_types() {
    let (world, receiver) = (world(&[]).await, Receiver::always(Answer::Status(500)).await);
    let webhook = Webhook::new(&world, &receiver, json!({"types": ["sale.ended"]})).await;
    let queued = webhook.post("/test", json!({})).await.expect(202);
    webhook.caught_up().await;

    let [request] = &receiver.requests()[..] else { panic!("it was not sent exactly once") };
    assert!(is_signed_with(&webhook.secret, request));
    assert_eq!(serde_json::from_slice::<Event>(&request.body).unwrap().ty(), "earmark.webhook.test");
    let attempt = &webhook.get("/attempts").await["data"][0];
    assert_eq!(attempt["message_id"], queued["message_id"]);
    assert_eq!((&attempt["status"], &attempt["position"]), (&json!(500), &json!(null)));
}
