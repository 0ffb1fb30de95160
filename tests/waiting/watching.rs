//! How a waiter hears.

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use super::{enter, enter_many, maintain, open};
use crate::flash_sale::steps::{RESERVE, steer};
use crate::support::internals::calls;
use crate::support::{World, eventually};

/// The next message of a stream, or None at its end.
async fn next_message(stream: &mut Response) -> Option<Value> {
    let mut text = String::new();
    while !text.ends_with("\n\n") {
        text += str::from_utf8(&stream.chunk().await.unwrap()?).unwrap();
    }
    Some(serde_json::from_str(text.strip_prefix("data: ").unwrap()).unwrap())
}

async fn follow(world: &World, id: &str) -> Response {
    world.api.request(Method::GET, &format!("{RESERVE}/{id}/stream")).send().await.unwrap()
}

async fn until_watched(world: &World) {
    let query = format!(
        "select count(*) > 0 from pg_stat_activity where datname = current_database()
         and pid <> pg_backend_pid() and strpos(query, '{}') > 0",
        calls::QUEUE_WATCH
    );
    eventually("a client is waiting", async || (world.sql.value(&query).await == true).then_some(())).await;
}

#[tokio::test]
async fn long_polls_end_with_the_outcome_or_else_the_position() {
    let world = World::without_workers().await;
    open(&world, 10, json!({"mode": "queue"})).await;
    enter_many(&world, 40).await;
    assert_eq!(world.api.get(&format!("{RESERVE}/w40?wait=1")).await.expect(200)["position"], 40);
    world.api.get(&format!("{RESERVE}/w40?wait=61")).await.refused(400, "invalid_request");
    world.api.get(&format!("{RESERVE}/nobody?wait=60")).await.refused(404, "not_found");

    let polls = (1..=40).chain([1]).map(async |n| world.api.get(&format!("{RESERVE}/w{n}?wait=60")).await.expect(200));
    let decide = async {
        until_watched(&world).await;
        maintain(&world).await;
        world.sql.call("end_sale('drop')").await;
    };
    let states: Vec<Value> =
        tokio::join!(join_all(polls), decide).0.iter().map(|found| found["state"].clone()).collect();
    assert_eq!(states, [vec!["held"; 10], vec!["rejected"; 30], vec!["held"]].concat());
}

#[tokio::test]
async fn a_stream_tells_each_position_and_ends_with_the_outcome() {
    let world = World::without_workers().await;
    open(&world, 1, json!({"mode": "queue"})).await;
    for id in ["a", "b"] {
        enter(&world, id).await.expect(202);
    }
    let mine =
        json!({"id": "c", "buyer": "c", "sale": "drop", "lines": [{"sku": "A"}], "metadata": {"note": "two\n\nlines"}});
    world.api.post(RESERVE, mine).await.expect(202);
    let mut stream = follow(&world, "c").await;
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    assert_eq!(next_message(&mut stream).await.unwrap()["position"], 3);
    world.release("b").await.expect(200);
    assert_eq!(next_message(&mut stream).await.unwrap()["position"], 2);
    maintain(&world).await;
    assert_eq!(next_message(&mut stream).await.unwrap()["position"], 1);
    world.release("a").await.expect(200);
    let outcome = next_message(&mut stream).await.unwrap();
    assert_eq!((&outcome["state"], &outcome["metadata"]["note"]), (&json!("held"), &json!("two\n\nlines")));
    assert_eq!(next_message(&mut stream).await, None);

    let mut again = follow(&world, "c").await;
    assert_eq!((next_message(&mut again).await, next_message(&mut again).await), (Some(outcome), None));
    assert_eq!(follow(&world, "nobody").await.status(), 404);
}

#[tokio::test]
async fn a_shutdown_answers_the_long_polls_and_ends_the_streams() {
    let mut world = World::without_workers().await;
    open(&world, 1, json!({"mode": "queue"})).await;
    enter(&world, "a").await.expect(202);
    steer(&world, "drop", "pause").await.expect(200);
    let stop = async {
        until_watched(&world).await;
        let mut stream = follow(&world, "a").await;
        next_message(&mut stream).await.unwrap();
        world.process.signal(Signal::SIGTERM);
        assert_eq!(next_message(&mut stream).await, None);
    };
    let path = format!("{RESERVE}/a?wait=60");
    assert_eq!(tokio::join!(world.api.get(&path), stop).0.expect(200)["position"], 1);
    assert!(world.process.wait().await.success());
}
