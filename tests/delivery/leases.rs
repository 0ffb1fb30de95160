//! Workers that die, stall or work side by side.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;

use super::ordering::by_subject;
use super::receiver::{Answer, OK, Receiver};
use super::{ALLOW_PRIVATE, Webhook, age, hold, world};
use crate::support::{Process, World, eventually};

pub fn worker(world: &World, args: &[&str]) -> Process {
    Process::spawn(Process::command(&world.database).args(["worker", ALLOW_PRIVATE]).args(args))
}

#[tokio::test]
async fn another_worker_sends_what_a_killed_one_had_under_way() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(Answer::Never).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    let mut first = worker(&world, &["--lease-seconds", "2"]);
    hold(&world, 0..1).await;
    receiver.received(1).await;
    first.signal(Signal::SIGKILL);
    first.wait().await;

    receiver.answer(OK);
    let _second = worker(&world, &[]);
    webhook.caught_up().await;
    let last = receiver.requests().pop().unwrap();
    assert!(last.accepted);
    assert_eq!(last.header("webhook-id"), receiver.requests()[0].header("webhook-id"));
}

#[tokio::test]
async fn a_worker_that_stalled_cannot_undo_its_successors_work() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(Answer::Never).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    let stalled = worker(&world, &["--lease-seconds", "600", "--delivery-timeout-seconds", "2"]);
    hold(&world, 0..1).await;
    receiver.received(1).await;
    stalled.signal(Signal::SIGSTOP);

    receiver.answer(OK);
    age(&world, "endpoints", &["leased_until"], "1 hour").await;
    let _successor = worker(&world, &[]);
    world.confirm("o-0", None).await.expect(200);
    let settled = webhook.caught_up().await;

    // It wakes to a timeout, and would record a failure and the older position.
    stalled.signal(Signal::SIGCONT);
    eventually("it finds its lease gone", async || stalled.printed().contains("unrecorded").then_some(())).await;
    assert_eq!(webhook.get("").await, settled);
    assert_eq!(receiver.requests().len(), 3);
}

#[tokio::test]
async fn the_lease_is_renewed_through_a_slow_request_with_no_transaction_open() {
    let world = world(&["--lease-seconds", "2"]).await;
    let receiver = Receiver::always(Answer::Late(Duration::from_secs(4))).await;
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    let _rival = worker(&world, &["--lease-seconds", "2"]);
    hold(&world, 0..1).await;
    receiver.received(1).await;
    let open =
        "select count(*) from pg_stat_activity where datname = current_database() and state like 'idle in transaction%'
                and clock_timestamp() - xact_start > '1 s'";
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(world.sql.value(open).await, 0);
    webhook.caught_up().await;
    assert_eq!(receiver.requests().len(), 1);
}

#[tokio::test]
async fn a_worker_that_is_told_to_stop_hands_its_lease_back() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(Answer::Never).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    let mut first = worker(&world, &["--lease-seconds", "600", "--delivery-timeout-seconds", "120"]);
    hold(&world, 0..1).await;
    receiver.received(1).await;
    first.signal(Signal::SIGTERM);
    assert!(first.wait().await.success());

    receiver.answer(OK);
    let _second = worker(&world, &[]);
    webhook.caught_up().await;
    assert_eq!(receiver.accepted().len(), 1);
}

#[tokio::test]
async fn workers_side_by_side_send_each_event_once() {
    let (world, receiver) = (world(&[]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    let _others = [worker(&world, &[]), worker(&world, &[])];
    for n in 0..20 {
        hold(&world, n * 20..(n + 1) * 20).await;
        world.confirm(&format!("o-{}", n * 20), None).await.expect(200);
        receiver.received(n as usize * 21).await;
    }
    webhook.caught_up().await;
    assert_eq!(by_subject(&receiver.accepted()), by_subject(&world.events("reservation.").await));
}

#[tokio::test]
async fn events_are_sent_though_reading_them_outlasts_a_lease() {
    let (world, receiver) = (world(&["--lease-seconds", "1"]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    // Every read of the feed that finds events ends in this.
    let slow_standby = "create or replace function earmark_core.await_standby(p_shop text) returns void
                        language plpgsql as 'begin perform pg_sleep(1.1); end'";
    world.sql.run(slow_standby).await;
    hold(&world, 0..1).await;
    webhook.caught_up().await;
    assert!(!receiver.accepted().is_empty());
}
