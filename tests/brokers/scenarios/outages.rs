//! Faults in mid-stream. The broker is frozen while a worker sends, so its publishes are certain to be under way.
//! Once it thaws they land late, beside those of the next worker.

use std::time::Duration;

use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM};

use crate::servers::{Group, Profile, Server};
use crate::site::{assert_arrived, caught_up, sell, until, world};
use crate::support::{Process, World, eventually};

/// Answers the broker as it is started again, with its default limits.
pub async fn nothing_is_lost_or_reordered_in_mid_stream(server: &impl Server, running: Group) -> Group {
    let world = world(vec![("EARMARK_NO_WORKERS", "true".into())]).await;
    let worker = |timeout_seconds| {
        let mut command = Process::command(&world.database);
        command.args(["worker", "--lease-seconds", "2", "--delivery-timeout-seconds", timeout_seconds]);
        Process::spawn(command.envs(server.settings("outages")))
    };
    let mut batches = (0..).map(|batch| batch * 50..(batch + 1) * 50);
    // The worker is connected when the broker freezes.
    let mut send_to_the_frozen = async || {
        sell(&world, batches.next().unwrap()).await;
        caught_up(&world).await;
        running.signal(SIGSTOP);
        sell(&world, batches.next().unwrap()).await;
        world.events("").await;
    };

    let hasty = worker("2");
    send_to_the_frozen().await;
    until(&world, "retrying > 0 and last_error ~ 'no answer'").await;
    drop(hasty);
    running.signal(SIGCONT);

    let mut stalled = Vec::new();
    for signal in [SIGSTOP, SIGKILL, SIGTERM] {
        let mut worker = worker("120");
        // One that was stalled wakes after its successor has gone past it, with what it still had to send.
        if let Some(former) = stalled.pop() {
            caught_up(&world).await;
            wake_and_stop(former).await;
        }
        send_to_the_frozen().await;
        until_under_way(&world).await;
        worker.signal(signal);
        match signal {
            SIGSTOP => stalled.push(worker),
            _ => assert_eq!(exit_of(&mut worker).await, signal == SIGTERM, "{signal}"),
        }
        running.signal(SIGCONT);
    }

    let _worker = worker("15");
    send_to_the_frozen().await;
    until_under_way(&world).await;
    drop(running);
    until(&world, "state = 'failing'").await;
    sell(&world, batches.next().unwrap()).await;
    let running = server.start(Profile::Default).await;
    assert_arrived(server, "outages", &caught_up(&world).await).await;
    running
}

async fn wake_and_stop(mut worker: Process) {
    worker.signal(SIGCONT);
    eventually("the worker sees that it was replaced", async || worker.printed().find("unrecorded")).await;
    worker.signal(SIGTERM);
    assert!(exit_of(&mut worker).await);
}

/// Whether it ended well. It must not wait for the 120 seconds that a publish may take.
async fn exit_of(worker: &mut Process) -> bool {
    tokio::time::timeout(Duration::from_secs(100), worker.wait()).await.expect("it hangs").success()
}

/// A lease is renewed, with nothing recorded, only while a round waits for answers.
async fn until_under_way(world: &World) {
    let lease = "select concat(lease_token, ' ', last_attempt) as round, leased_until from earmark_core.endpoints";
    let mut before = world.sql.rows(lease).await.remove(0);
    eventually("a round waits for the broker", async || {
        let now = world.sql.rows(lease).await.remove(0);
        let before = std::mem::replace(&mut before, now.clone());
        (before["round"] == now["round"] && before != now).then_some(())
    })
    .await
}
