use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::json;

use super::steps::{EventSource, new_key, newest, subjects};
use crate::support::internals::stubs;
use crate::support::{World, eventually};

/// Until the shared reader is at work. Without workers, nothing else numbers what SQL writes.
async fn until_someone_waits(world: &World) {
    world.sql.call("adjust(key => 'probe', sku => 'A', delta => 1)").await;
    let waiting = "select unsequenced_events from earmark.health";
    eventually("a client waits", async || (world.sql.value(waiting).await == 0).then_some(())).await;
}

#[tokio::test]
async fn a_long_poll_answers_with_the_first_match_even_without_workers() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    let path = format!("/v1/events?after={}&wait=60&type=reservation.confirmed", newest(&world).await);
    let write = async {
        until_someone_waits(&world).await;
        world.reserve("o-1", "u", None, "A", 1).await.expect(201);
        world.confirm("o-1", None).await.expect(200);
    };
    let (reply, ()) = tokio::join!(world.api.get(&path), write);
    assert_eq!(subjects(&reply.body), ["o-1"]);
    assert_eq!(reply.body["next"], newest(&world).await.to_string());
}

#[tokio::test]
async fn a_long_poll_that_finds_nothing_still_moves_on() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    let page = world.api.get("/v1/events?wait=1&type=sale.*").await.expect(200);
    assert_eq!(page, json!({"data": [], "next": newest(&world).await.to_string()}));
    world.reserve("o-1", "u", None, "A", 1).await.expect(201);
    assert_eq!(subjects(&world.api.get("/v1/events?wait=1&after=0").await.expect(200)).last(), Some(&"o-1"));
}

#[tokio::test]
async fn waiting_clients_share_one_read_of_an_event() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    stubs::count_feed_scans(&world.sql).await;
    let path = format!("/v1/events?after={}&wait=60", newest(&world).await);
    let mut streams = join_all((0..40).map(|_| EventSource::open(&world.api, "after=now", None))).await;
    let (polls, _) =
        tokio::join!(join_all((0..40).map(|_| world.api.get(&path))), world.reserve("o-1", "u", None, "A", 1));
    for poll in polls {
        assert_eq!(subjects(&poll.expect(200)), ["o-1"]);
    }
    for stream in &mut streams {
        assert_eq!(stream.event().await.unwrap()["subject"], "o-1");
    }
    assert_eq!(world.sql.value("select nextval('public.scans') - 1").await, 1);
}

#[tokio::test]
async fn shutdown_answers_long_polls_and_ends_streams() {
    let mut world = World::without_workers().await;
    world.stock("A", 10).await;
    let stop = async {
        until_someone_waits(&world).await;
        let mut stream = EventSource::open(&world.api, "after=now", None).await;
        world.process.signal(Signal::SIGTERM);
        assert_eq!(stream.event().await, None);
    };
    let (reply, ()) = tokio::join!(world.api.get("/v1/events?wait=60&type=sale.*"), stop);
    assert_eq!(reply.expect(200)["data"], json!([]));
    assert!(world.process.wait().await.success());
    assert!(!world.process.printed().contains("stopped waiting"));
}

#[tokio::test]
async fn a_revoked_key_ends_its_stream_and_gets_nothing_from_its_long_poll() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    let (reader, id) = new_key(&world, "read", "default").await;
    let revoke = async {
        until_someone_waits(&world).await;
        let mut stream = EventSource::open(&reader, "after=now", None).await;
        world.sql.call(&format!("revoke_key('{id}')")).await;
        assert_eq!(stream.event().await.unwrap()["code"], "unauthorized");
        assert_eq!(stream.event().await, None);
        world.reserve("o-1", "u", None, "A", 1).await.expect(201);
    };
    let (reply, ()) = tokio::join!(reader.get("/v1/events?wait=60&subject=o-1"), revoke);
    reply.refused(401, "unauthorized");
}
