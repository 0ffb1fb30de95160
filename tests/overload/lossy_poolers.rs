//! Poolers that lose an answer, or pass no cancel request on.

use nix::sys::signal::Signal;

use super::proxy::{Mode, Proxy};
use crate::support::internals::stubs;
use crate::support::{Process, eventually};

#[tokio::test]
async fn a_new_connection_that_never_answers_hangs_nothing() {
    let (mut world, proxy) = Proxy::world(&[]).await;
    proxy.switch(Mode::LosesStatements);
    world.api.get("/v1/items").await.refused(503, "busy");
    eventually("the log says so", async || world.process.printed().contains("does not answer").then_some(())).await;
    let mut doctor = Process::command(&world.database);
    let doctor =
        doctor.args(["doctor", "--database-url", &format!("{} connect_timeout=1", proxy.url())]).output().await;
    assert_eq!(doctor.unwrap().status.code(), Some(3));
    world.process.signal(Signal::SIGTERM);
    assert!(world.process.wait().await.success());
}

#[tokio::test]
async fn postgres_ends_a_statement_whose_cancel_request_is_lost() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    stubs::slow_down(&world.sql, stubs::ACCESS_CHECK, 600.0).await;
    let cut_off = async {
        eventually("it runs", async || (world.sql.sleepers().await == 1).then_some(())).await;
        proxy.switch(Mode::Hang);
    };
    tokio::join!(world.api.get("/v1/items/A"), cut_off).0.refused(503, "busy");
    eventually("it has ended", async || {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        (world.sql.sleepers().await == 0).then_some(())
    })
    .await;
}
