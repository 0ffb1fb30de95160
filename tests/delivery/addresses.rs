//! Private targets, tried against the tests' own receivers on loopback.

use serde_json::json;

use super::receiver::{Answer, OK, Receiver};
use super::{Webhook, hold, world};
use crate::support::{World, eventually};

#[tokio::test]
async fn loopback_is_refused_at_creation_and_again_when_dialling() {
    let (world, receiver) = (World::new().await, Receiver::always(OK).await);
    for url in [receiver.url.clone(), receiver.url.replace("127.0.0.1", "localhost")] {
        let problem = world.api.post("/v1/webhooks", json!({"url": url})).await.refused(400, "invalid_request");
        assert!(problem["detail"].as_str().unwrap().contains("EARMARK_WEBHOOK_ALLOW_PRIVATE"), "{problem}");

        // SQL knows nothing of a worker's settings, and accepts it.
        let created = world.sql.call(&format!("create_webhook(url => '{url}')")).await;
        let webhook = Webhook::of(&world, &created["data"]);
        webhook.patch(json!({"url": url})).await.refused(400, "invalid_request");
        webhook.post("/test", json!({})).await.expect(202);
        let attempt = eventually("the attempt", async || webhook.get("/attempts").await["data"].get(0).cloned()).await;
        assert!(attempt["error"].as_str().unwrap().contains("EARMARK_WEBHOOK_ALLOW_PRIVATE"), "{attempt}");
    }
    assert!(receiver.requests().is_empty());
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let (world, elsewhere) = (world(&[]).await, Receiver::always(OK).await);
    let receiver = Receiver::always(Answer::WithHeader(307, "location", elsewhere.url.clone())).await;
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    hold(&world, 0..1).await;
    webhook.until(json!({"retrying": 1, "last_error": "answered 307 Temporary Redirect"})).await;
    assert!(elsewhere.requests().is_empty());
}
