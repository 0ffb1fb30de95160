use reqwest::Method;

use super::steps::{EventSource, hold_many, newest, position};
use crate::support::{Reply, World};

#[tokio::test]
async fn a_stream_resumes_from_last_event_id() {
    let world = World::new().await;
    world.stock("A", 100).await;
    hold_many(&world.sql, "a", 5, "null").await;
    let mut seen = Vec::new();
    let mut stream = EventSource::open(&world.api, "after=0", None).await;
    for _ in 0..4 {
        seen.push(stream.event().await.unwrap());
    }
    assert_eq!(stream.last_id, Some(4));
    drop(stream);

    hold_many(&world.sql, "b", 5, "null").await;
    let mut stream = EventSource::open(&world.api, "after=0", Some(4)).await;
    world.reserve("last", "u", None, "A", 1).await.expect(201);
    while seen.last().unwrap()["subject"] != "last" {
        seen.push(stream.event().await.unwrap());
    }
    assert_eq!(seen, world.events("").await);
}

#[tokio::test]
async fn a_filtered_stream_moves_its_id_past_what_it_leaves_out() {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    let mut stream = EventSource::open(&world.api, "type=reservation.released&subject=o-2", None).await;
    while stream.last_id.is_none() {
        assert!(stream.message().await.unwrap().is_null());
    }
    assert_eq!(stream.last_id, Some(newest(&world).await));
    hold_many(&world.sql, "o", 3, "null").await;
    world.release("o-1").await.expect(200);
    world.release("o-2").await.expect(200);
    assert_eq!(position(&stream.event().await.unwrap()), newest(&world).await);
}

#[tokio::test]
async fn a_stalled_client_delays_no_other_and_misses_nothing() {
    let world = World::with(&["--no-workers", "--send-timeout-seconds=600"]).await;
    world.stock("A", 10_000).await;
    let start = newest(&world).await;
    let mut stalled = EventSource::open(&world.api, "after=now", None).await;
    let mut lively = EventSource::open(&world.api, "subject=last", None).await;
    // More than the shared reader keeps and the sockets hold.
    for batch in ["a", "b", "c"] {
        hold_many(&world.sql, batch, 500, "repeat('x', 16000)").await;
    }
    world.reserve("last", "u", None, "A", 1).await.expect(201);
    assert_eq!(position(&lively.event().await.unwrap()), start + 1501);
    for expected in start + 1..=start + 1501 {
        assert_eq!(position(&stalled.event().await.unwrap()), expected);
    }
}

#[tokio::test]
async fn a_stream_outlasts_the_loss_of_its_database_connections() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    let mut stream = EventSource::open(&world.api, "after=now", None).await;
    let others = "from pg_stat_activity where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()";
    world.sql.run(&format!("select pg_terminate_backend(pid) {others} and application_name !~ 'citus'")).await;
    world.sql.call("reserve(id => 'o-1', buyer => 'u', sku => 'A')").await;
    assert_eq!(stream.event().await.unwrap()["subject"], "o-1");
}

#[tokio::test]
async fn a_bad_request_gets_a_problem_and_no_stream() {
    let world = World::without_workers().await;
    let request = world.api.request(Method::GET, "/v1/events/stream").header("last-event-id", "abc-1");
    Reply::to(request).await.refused(400, "invalid_request");
    world.api.get("/v1/events/stream?wait=1").await.refused(400, "invalid_request");
    world.api.with_key("unknown").get("/v1/events/stream").await.refused(401, "unauthorized");
}
