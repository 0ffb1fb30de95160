//! A browser in a queue.

use reqwest::{Method, Response};
use serde_json::json;

use super::*;
use crate::support::{Reply, eventually};

async fn queue() -> World {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    world.api.put("/v1/sales/drop", json!({"mode": "queue"})).await.expect(200);
    world
}

/// The path of its place in a queue.
async fn enter(buyer: &Api) -> String {
    format!("{RESERVE}/{}", text(&buyer.post(RESERVE, cart("o")).await.expect(202)["id"]))
}

async fn follow(buyer: &Api, path: &str) -> Response {
    buyer.request(Method::GET, &format!("{path}/stream")).send().await.unwrap()
}

#[tokio::test]
async fn buyers_wait_leave_and_hear_only_their_own_outcome() {
    let world = queue().await;
    let (ann, bo) = (browser(&world.api, "ann", "drop").await, browser(&world.api, "bo", "drop").await);
    let (first, second) = (enter(&ann).await, enter(&bo).await);
    for path in [format!("{first}?wait=60"), format!("{first}/stream")] {
        bo.get(&path).await.refused(404, "not_found");
    }
    bo.post(&format!("{first}/release"), json!({})).await.refused(404, "not_found");

    let stream = follow(&bo, &second).await;
    let long_poll = format!("{second}?wait=60");
    let (outcome, ()) = tokio::join!(bo.get(&long_poll), async {
        assert_eq!(ann.post(&format!("{first}/release"), json!({})).await.expect(200)["state"], "released");
        world.sql.run("call earmark.maintain()").await;
    });
    assert_eq!(outcome.expect(200)["state"], "held");
    let messages = stream.text().await.unwrap();
    assert!(messages.contains(r#""position":2"#) && messages.contains(r#""state":"held""#), "{messages}");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_stream_does_not_outlast_its_token() {
    let world = queue().await;
    let signer = Signer::of(&world.api).await;
    let ann = world.api.with_key(&signer.sign(&claims("ann", "drop")));
    let stream = follow(&ann, &enter(&ann).await).await;
    Reply::to(world.api.request(Method::DELETE, &format!("/v1/signing-secrets/{}", signer.kid))).await.expect(200);
    world.sql.run("call earmark.maintain()").await;
    let messages = stream.text().await.unwrap();
    assert!(messages.contains("queued") && !messages.contains("held"), "{messages}");
}

#[tokio::test]
async fn a_buyer_has_only_so_many_waits_open() {
    let world = queue().await;
    let (ann, bo) = (browser(&world.api, "ann", "drop").await, browser(&world.api, "bo", "drop").await);
    let (hers, his) = (enter(&ann).await, enter(&bo).await);
    let mut streams = Vec::new();
    for _ in 0..16 {
        streams.push(follow(&ann, &hers).await.error_for_status().unwrap());
    }
    for path in [format!("{hers}?wait=60"), format!("{hers}/stream")] {
        ann.get(&path).await.refused(503, "busy");
    }
    ann.get(&hers).await.expect(200);
    assert_eq!(follow(&bo, &his).await.status(), 200);
    streams.pop();
    eventually("the place is free", async || (follow(&ann, &hers).await.status() == 200).then_some(())).await;
}
