//! `traceparent`, on its way in and on its way out.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::delivery::receiver::{Answer, OK, Receiver};
use crate::support::{Reply, World, eventually};

const TRACE_ID: &str = "5c1e0f7a9b3d4e6f8a2b1c0d9e8f7a6b";
const PARENT: &str = "00-5c1e0f7a9b3d4e6f8a2b1c0d9e8f7a6b-1f2e3d4c5b6a7988-01";

#[tokio::test]
async fn a_valid_header_reaches_the_log_and_the_answer_and_a_bad_one_is_ignored() {
    let world = World::with(&["--no-workers", "--log-format", "json"]).await;
    let shouted = PARENT.to_uppercase();
    let cases = [("good", &[PARENT][..]), ("none", &[]), ("malformed", &[&shouted]), ("twice", &[PARENT, PARENT])];
    for (id, headers) in cases {
        let request = world.api.request(Method::GET, "/v1/items").header("x-request-id", id);
        let reply =
            Reply::to(headers.iter().fold(request, |request, value| request.header("traceparent", *value))).await;
        let echoed = reply.headers.get("traceparent").map(|value| value.to_str().unwrap());
        assert_eq!((reply.status, echoed), (200, (id == "good").then_some(PARENT)), "{id}");

        let find = async || {
            let log = world.process.printed();
            log.lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok())
                .find(|line| line["request_id"] == id)
        };
        let line = eventually("the request is in the log", find).await;
        assert_eq!(line["trace_id"].as_str(), (id == "good").then_some(TRACE_ID), "{line}");
    }
}

#[tokio::test]
async fn a_webhook_continues_the_trace_in_metadata_or_has_its_own_through_every_try() {
    let world = World::with(&["--webhook-allow-private"]).await;
    let mut is_first = true;
    let receiver = Receiver::new(move |_| if std::mem::take(&mut is_first) { Answer::Status(500) } else { OK }).await;
    world.stock("A", 5).await;
    world.api.post("/v1/webhooks", json!({"url": receiver.url, "types": ["reservation.held"]})).await.expect(201);
    for (id, parent, requests) in [("retried", "", 1), ("traced", PARENT, 2), ("garbled", "00-1\r\nx: y", 4)] {
        let body = json!({"id": id, "buyer": "u", "lines": [{"sku": "A"}], "metadata": {"traceparent": parent}});
        world.api.post("/v1/reservations", body).await.expect(201);
        receiver.received(requests).await;
    }

    let requests = receiver.requests();
    let [retried, traced, garbled] = ["retried", "traced", "garbled"].map(|id| -> Vec<&str> {
        requests.iter().filter(|request| request.is_about(id)).map(|request| request.header("traceparent")).collect()
    });
    assert_eq!(traced, [PARENT]);
    assert_eq!(retried, [retried[0]; 2]);
    assert_ne!(retried[0], garbled[0]);
    for own in [retried[0], garbled[0]] {
        assert_eq!(own.split('-').map(str::len).collect::<Vec<_>>(), [2, 32, 16, 2], "{own}");
    }
}

#[tokio::test]
async fn each_request_hands_its_own_trace_to_its_events_and_their_webhooks() {
    let world = World::with(&["--webhook-allow-private"]).await;
    let receiver = Receiver::new(|_| OK).await;
    world.stock("A", 40).await;
    world.api.post("/v1/webhooks", json!({"url": receiver.url, "types": ["reservation.confirmed"]})).await.expect(201);
    let parent = |n: usize| format!("00-{TRACE_ID}-{n:016x}-01");
    let post = async |path: &str, body: Value, trace: Option<usize>| {
        let request = world.api.request(Method::POST, path).header("idempotency-key", "k").json(&body);
        let reply = Reply::to(trace.iter().fold(request, |request, n| request.header("traceparent", parent(*n)))).await;
        assert!(reply.status < 300, "{}", reply.body);
    };
    let trace_of = |n: usize| n.is_multiple_of(2).then_some(n);
    let hold = |n: usize| json!({"id": n, "buyer": "u", "lines": [{"sku": "A"}]});
    join_all((1..=30).map(|n| post("/v1/reservations", hold(n), trace_of(n)))).await;
    post("/v1/reservations/1/confirm", json!({}), Some(101)).await;
    post("/v1/reservations/2/release", json!({}), Some(102)).await;
    post("/v1/reservations/1/refunds", json!({}), Some(103)).await;
    for (id, setting) in [(3, parent(104)), (4, "no \"trace\"".into())] {
        world
            .sql
            .run(&format!("begin; set local earmark.traceparent = '{setting}'; select earmark.release('{id}'); commit"))
            .await;
    }

    let events = world.events("reservation.").await;
    let (holds, rest) = events.split_at(30);
    for event in holds {
        let n = event["subject"].as_str().unwrap().parse().unwrap();
        assert_eq!(event["traceparent"], json!(trace_of(n).map(parent)), "{event}");
    }
    let expected = [Some(101), Some(102), Some(103), Some(104), None].map(|n| json!(n.map(parent)));
    assert_eq!(rest.iter().map(|event| event["traceparent"].clone()).collect::<Vec<_>>(), expected);
    receiver.received(1).await;
    assert_eq!(receiver.requests()[0].header("traceparent"), parent(101));
}
