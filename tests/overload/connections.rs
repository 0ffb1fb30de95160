//! Slow and idle clients lose their connections, and those who wait for Earmark keep theirs.

use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};

use super::client::Client;
use crate::observing::scrape::Scrape;
use crate::support::{ADMIN_KEY, World, eventually};

/// Longer than a connection is safe from being displaced.
const PAST_GRACE: Duration = Duration::from_millis(800);

fn dropped(reason: &str) -> String {
    format!(r#"earmark_connections_dropped_total{{reason="{reason}"}}"#)
}

/// More events than the sockets hold, the last of them about `last`.
async fn world_with_long_feed(args: &[&str]) -> World {
    let world = World::with(&[&["--no-workers"], args].concat()).await;
    world.stock("A", 1000).await;
    let cart = r#"jsonb_build_object('id', n, 'buyer', 'u', 'metadata', repeat('x', 16000), 'lines', '[{"sku": "A"}]'::jsonb)"#;
    world.sql.run(&format!("select earmark.reserve_many(jsonb_agg({cart})) from generate_series(1, 450) n")).await;
    world.reserve("last", "u", None, "A", 1).await.expect(201);
    world
}

#[tokio::test]
async fn a_head_has_a_short_limit_which_more_bytes_do_not_extend() {
    let world = World::with(&["--no-workers", "--head-timeout-seconds", "2"]).await;
    let mut resting = Client::idle(&world).await;
    let mut silent = Client::connect(&world).await;
    let mut trickling = Client::idle(&world).await;
    trickling.send("GET /healthz HTTP/1.1\r\nx-slow: ").await;
    eventually("the trickle is cut off", async || trickling.0.write_all(b"x").await.err()).await;
    assert_eq!(silent.until_closed().await, "");
    resting.assert_served().await;
    assert_eq!(Scrape::of(&world.api).await.value(&dropped("slow_request")), Some(2.0));
}

#[tokio::test]
async fn a_body_that_never_ends_is_refused() {
    let world = World::without_workers().await;
    let mut client = Client::connect(&world).await;
    let head = format!("PUT /v1/items/A HTTP/1.1\r\nauthorization: Bearer {ADMIN_KEY}\r\ncontent-length: 2\r\n\r\n");
    client.send(&(head + "{")).await;
    client.read_until("the body did not arrive within 30 seconds").await;
    world.api.get("/v1/items/A").await.refused(404, "not_found");
}

#[tokio::test]
async fn long_polls_and_quiet_streams_outlast_every_limit() {
    let limits = ["--head-timeout-seconds=2", "--idle-timeout-seconds=2", "--send-timeout-seconds=2"];
    let world = World::with(&limits).await;
    let mut stream = Client::streaming(&world, "type=stock.adjusted").await;
    let mut poll = Client::asking(&world, "/v1/events?type=stock.adjusted&wait=60").await;
    sleep(Duration::from_millis(600)).await;
    assert_eq!(Client::idle(&world).await.until_closed().await, "");

    world.sql.run("select earmark.put_item('A'); select earmark.adjust(key => 'k', sku => 'A', delta => 1)").await;
    stream.read_until("earmark.stock.adjusted").await;
    poll.read_until("earmark.stock.adjusted").await;
}

#[tokio::test]
async fn at_the_limit_whoever_has_been_idle_longest_makes_room() {
    let world = World::with(&["--no-workers", "--max-connections", "4"]).await;
    let _stream = Client::streaming(&world, "").await;
    let mut active = Client::idle(&world).await;
    let mut slow_body = Client::connect(&world).await;
    let head = "PUT /v1/items/A HTTP/1.1\r\nhost: earmark\r\ncontent-length: 2\r\nexpect: 100-continue";
    slow_body.send(&format!("{head}\r\nauthorization: Bearer {ADMIN_KEY}\r\n\r\n")).await;
    slow_body.read_until("100 Continue").await;
    // The pauses only let the two grow old, in this order, so that the server has a choice. Nothing has to happen
    // within them: a newcomer that comes too early is turned away, and comes again.
    sleep(PAST_GRACE).await;
    let mut idle = Client::idle(&world).await;
    sleep(PAST_GRACE).await;

    let mut newcomers = Vec::new();
    for displaced in [&mut slow_body, &mut idle] {
        let gets_in = async || {
            active.assert_served().await;
            Client::try_idle(&world).await
        };
        newcomers.push(eventually("a newcomer gets in", gets_in).await);
        assert_eq!(displaced.until_closed().await, "");
    }
    active.assert_served().await;
}

#[tokio::test]
async fn with_every_connection_in_use_a_newcomer_is_busy_until_one_hangs_up() {
    let world = World::with(&["--no-workers", "--max-connections", "2"]).await;
    let _stream = Client::streaming(&world, "").await;
    let mut poll = Client::asking(&world, "/v1/events?type=stock.low&wait=60").await;
    assert!(timeout(PAST_GRACE, poll.until_closed()).await.is_err());

    let refusal = Client::asking(&world, "/healthz").await.until_closed().await;
    for part in ["HTTP/1.1 503", "retry-after: 1", "connection: close", r#""code":"busy""#] {
        assert!(refusal.contains(part), "{refusal}");
    }
    poll.0.shutdown().await.unwrap();
    assert_eq!(poll.until_closed().await, "", "the poll was not given up");
    let has_room = async || (world.api.get("/healthz").await.status == 200).then_some(());
    eventually("there is room again", has_room).await;
}

#[tokio::test]
async fn a_client_that_does_not_read_is_dropped() {
    let world = world_with_long_feed(&["--send-timeout-seconds", "1"]).await;
    let mut stalled = Client::streaming(&world, "after=0").await;
    Scrape::until(&world.api, &dropped("unread_answer"), 1.0).await;
    assert!(!stalled.until_closed().await.contains(r#""last""#));
}

#[tokio::test]
async fn slow_clients_do_not_hold_up_shutdown() {
    let mut world = world_with_long_feed(&["--head-timeout-seconds=600", "--send-timeout-seconds=600"]).await;
    let mut half_a_head = Client::connect(&world).await;
    half_a_head.send("GET /hea").await;
    let _stalled = Client::streaming(&world, "after=0").await;
    // By the time that a later stream has had everything, the first has filled its socket.
    Client::streaming(&world, "after=0").await.read_until(r#""last""#).await;

    world.process.signal(Signal::SIGTERM);
    assert!(world.process.wait().await.success());
    assert!(!world.process.printed().contains("unfinished"));
}

#[tokio::test]
async fn requests_sent_without_waiting_are_answered_in_order() {
    let world = World::without_workers().await;
    let mut client = Client::asking(&world, "/v1/items/none").await;
    client.ask("/readyz").await;
    client.send("GET /healthz HTTP/1.1\r\nhost: earmark\r\nconnection: close\r\n\r\n").await;
    let answers = client.until_closed().await;
    let places = ["not_found", r#""ready""#, r#""ok""#].map(|part| answers.find(part).expect(part));
    assert!(places.is_sorted(), "{answers}");
}
