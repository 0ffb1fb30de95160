//! Creating, changing and deleting webhooks, and seeing what they did.

use reqwest::Method;
use serde_json::{Value, json};

use super::receiver::{Answer, OK, Receiver};
use super::{Webhook, hold, world};
use crate::support::Reply;
use crate::support::internals::stored;

fn field(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

#[tokio::test]
async fn creating_twice_makes_one_webhook() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(OK).await);
    let body = json!({"url": receiver.url, "types": ["stock.*", "earmark.sale.ended"]});
    let first = world.api.post("/v1/webhooks", body.clone()).await.expect(201);
    assert_eq!(first["types"], json!(["earmark.sale.ended", "earmark.stock.*"]));
    let again = world.api.post("/v1/webhooks", body.clone()).await;
    assert!(again.replayed());
    assert_eq!(again.expect(201), first);

    let keyed = world.api.post_keyed("/v1/webhooks", "k", body.clone()).await.expect(201);
    assert_ne!(keyed["id"], first["id"]);
    assert_eq!(world.api.post_keyed("/v1/webhooks", "k", body).await.expect(201), keyed);
    world.api.post_keyed("/v1/webhooks", "k", json!({"url": receiver.url})).await.refused(422, "idempotency_conflict");
    assert_eq!(world.api.get("/v1/webhooks").await.expect(200)["data"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn bad_settings_are_refused_by_name() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(OK).await);
    let url = &receiver.url;
    for (body, cause) in [
        (json!({}), "url"),
        (json!({"url": "hook"}), "url"),
        (json!({"url": url.replace("http", "ftp")}), "http or https"),
        (json!({"url": format!("{url}/{}", "x".repeat(2000))}), "2000"),
        (json!({"url": format!("{url}?***")}), "whole URL"),
        (json!({"url": url, "types": []}), "types"),
        (json!({"url": url, "types": ["reservation.hold"]}), "reservation.hold"),
        (json!({"url": url, "batch_size": 1001}), "batch_size"),
        (json!({"url": url, "concurrency": 0}), "concurrency"),
        (json!({"url": url, "after": 99}), "after"),
        (json!({"url": url, "secret": "mine"}), "secret"),
    ] {
        let problem = world.api.post("/v1/webhooks", body).await.refused(400, "invalid_request");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    assert_eq!(world.api.get("/v1/webhooks").await.expect(200)["data"], json!([]));
}

#[tokio::test]
async fn a_webhook_gets_no_event_of_another_shop() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    world.sql.call("create_shop('other')").await;
    world.sql.call("put_item(sku => 'B', shop => 'other')").await;
    world.sql.call("adjust(key => 'k', sku => 'B', delta => 1, shop => 'other')").await;
    hold(&world, 0..1).await;
    webhook.caught_up().await;
    assert_eq!(field(&receiver.accepted(), "subject"), json!(["o-0"]));
}

#[tokio::test]
async fn a_webhook_is_filtered_paused_rewound_and_deleted() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook =
        Webhook::new(&world, &receiver, json!({"types": ["reservation.confirmed"], "description": "ERP"})).await;
    hold(&world, 0..2).await;
    world.confirm("o-0", None).await.expect(200);
    webhook.caught_up().await;

    let paused = webhook.patch(json!({"enabled": false})).await.expect(200);
    assert_eq!(field(&[paused], "disabled_reason"), json!(["by_request"]));
    webhook.post("/test", json!({})).await.refused(409, "wrong_state");
    world.confirm("o-1", None).await.expect(200);
    webhook.until(json!({"lag": 1})).await;
    assert_eq!(field(&receiver.accepted(), "subject"), json!(["o-0"]));
    webhook.patch(json!({"enabled": true})).await.expect(200);
    assert_eq!(webhook.caught_up().await["description"], "ERP");
    assert_eq!(field(&receiver.accepted(), "subject"), json!(["o-0", "o-1"]));

    webhook.patch(json!({"types": null, "after": 0, "concurrency": 1})).await.expect(200);
    webhook.caught_up().await;
    assert_eq!(receiver.accepted()[2..], world.events("").await);

    Reply::to(world.api.request(Method::DELETE, &webhook.path(""))).await.expect(200);
    world.api.get(&webhook.path("")).await.refused(404, "not_found");
    for table in [stored::ENDPOINTS, stored::CURSORS, stored::DELIVERY_ATTEMPTS] {
        assert_eq!(stored::count(&world.sql, table).await, 0, "{table:?}");
    }
}

#[tokio::test]
async fn attempts_are_paged_newest_first_and_can_be_sent_again() {
    let world = world(&[]).await;
    let mut count = 0;
    let receiver = Receiver::new(move |_| {
        count += 1;
        if count == 2 { Answer::Status(500) } else { OK }
    });
    let receiver = receiver.await;
    let webhook = Webhook::new(&world, &receiver, json!({"concurrency": 1})).await;
    hold(&world, 0..4).await;
    let position = webhook.caught_up().await["position"].take();

    let (mut pages, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        let page = webhook.get(&format!("/attempts?limit=2&after={cursor}")).await;
        pages.push(field(page["data"].as_array().unwrap(), "attempt"));
        after = page["next"].as_str().map(str::to_owned);
    }
    assert_eq!(pages, [json!([5, 4]), json!([3, 2]), json!([1])]);
    assert_eq!(field(webhook.get("/attempts?failed=true").await["data"].as_array().unwrap(), "attempt"), json!([2]));

    webhook.post("/resend", json!({"positions": [position, 999]})).await.refused(400, "invalid_request");
    assert_eq!(webhook.post("/resend", json!({"positions": [position]})).await.expect(202)["queued"], 1);
    let requests = receiver.received(6).await;
    assert_eq!(requests[5].body, requests[3].body);
}

#[tokio::test]
async fn creating_again_at_another_position_is_refused() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(OK).await);
    let first = world.api.post("/v1/webhooks", json!({"url": receiver.url})).await.expect(201);
    let again =
        async |after: &Value| world.api.post("/v1/webhooks", json!({"url": receiver.url, "after": after})).await;
    let problem = again(&json!(0)).await.refused(400, "invalid_request");
    assert!(problem["detail"].as_str().unwrap().contains(first["id"].as_str().unwrap()), "{problem}");
    assert_eq!(again(&first["position"]).await.expect(201), first);
}

#[tokio::test]
async fn a_new_webhook_starts_after_what_has_committed() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    assert!(!world.events("stock.").await.is_empty());
    assert_eq!(webhook.get("").await["lag"], 0);
}
