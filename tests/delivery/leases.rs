//! Workers that die, stall or work side by side.

use nix::sys::signal::Signal;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::ordering::by_subject;
use super::receiver::{Answer, OK, Receiver};
use super::{ALLOW_PRIVATE, Webhook, hold, world};
use crate::support::internals::{clock, stored, stubs};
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
async fn deliveries_do_not_wait_for_a_clock_that_has_gone_back() {
    let (world, receiver) = (world(&["--no-workers"]).await, Receiver::always(OK).await);
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    let mut first = worker(&world, &["--lease-seconds", "1"]);
    hold(&world, 0..1).await;
    webhook.caught_up().await;
    first.signal(Signal::SIGKILL);
    first.wait().await;

    clock::age(&world.sql, clock::LEASES, "-1 day").await;
    let _second = worker(&world, &["--lease-seconds", "1"]);
    hold(&world, 1..2).await;
    webhook.caught_up().await;
    assert_eq!(receiver.requests().len(), 2);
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
    let _successor = worker(&world, &[]);
    // Again and again, since a claim that the stalled one had already sent would take a new lease.
    eventually("the successor takes over", async || {
        clock::end_long_leases(&world.sql).await;
        (receiver.requests().len() > 1).then_some(())
    })
    .await;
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
    let args = ["--lease-seconds", "4", "--delivery-timeout-seconds", "120"];
    let (world, go_ahead) = (world(&args).await, CancellationToken::new());
    let receiver = Receiver::always(Answer::When(go_ahead.clone())).await;
    let webhook = Webhook::new(&world, &receiver, json!({})).await;
    let _rival = worker(&world, &args);
    hold(&world, 0..1).await;
    receiver.received(1).await;
    let first = stored::lease(&world.sql).await;

    let is_over = format!("select clock_timestamp() > '{}'", first.ends_at);
    eventually("the first term is over", async || (world.sql.value(&is_over).await == true).then_some(())).await;
    let renewed = stored::lease(&world.sql).await;
    assert_eq!(renewed.token, first.token, "the endpoint was claimed again");
    assert_ne!(renewed.ends_at, first.ends_at, "the lease was not renewed");
    let open = "select count(*) from pg_stat_activity where datname = current_database()
                and state like 'idle in transaction%' and clock_timestamp() - xact_start > '1 s'";
    assert_eq!(world.sql.value(open).await, 0);

    go_ahead.cancel();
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
    stubs::slow_down(&world.sql, stubs::STANDBY_WAIT, 1.1).await;
    hold(&world, 0..1).await;
    webhook.caught_up().await;
    assert!(!receiver.accepted().is_empty());
}
