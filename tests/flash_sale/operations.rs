//! What an operator relies on: logs, probes and shutdown.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;

use super::steps::*;
use crate::support::{ADMIN_KEY, Api, Database, Host, Process, Reply, World, eventually};

#[tokio::test]
async fn each_request_has_an_id_in_its_answer_and_in_the_log() {
    for format in ["text", "json"] {
        let world = World::with(&["--no-workers", "--log-format", format]).await;
        let id_of = async |id: &str| {
            let reply = Reply::to(world.api.request(Method::GET, "/v1/items/a%0Ab").header("x-request-id", id)).await;
            reply.headers["x-request-id"].to_str().unwrap().to_owned()
        };
        assert_eq!(id_of("trace-7").await, "trace-7");
        let made = [id_of("").await, id_of("two words").await, id_of(&"x".repeat(500)).await];
        assert!(made[0] != made[1] && made.iter().all(|id| id.parse::<u64>().is_ok()), "{made:?}");

        for id in ["trace-7", &made[2]] {
            let find = async || world.process.printed().lines().find(|line| line.contains(id)).map(str::to_owned);
            let line = eventually("the request is in the log", find).await;
            assert!(line.contains("/v1/items/a%0Ab") && line.contains("400"), "{line}");
            let fields = serde_json::from_str::<Value>(&line).unwrap_or_default();
            assert_eq!(fields["request_id"] == id && fields["status"] == 400, format == "json", "{line}");
        }
    }
}

#[tokio::test]
async fn a_log_that_cannot_be_written_stops_neither_requests_nor_a_shutdown() {
    let database = Database::new().await;
    let mut command = Process::command(&database);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stderr.take());
    let greeting = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let api = Api::new(greeting.split_once("listening on ").unwrap().1, ADMIN_KEY);
    api.put("/v1/items/A", json!({})).await.expect(201);

    kill(Pid::from_raw(child.id().unwrap() as i32), Signal::SIGTERM).unwrap();
    assert!(eventually("it exits", async || child.try_wait().unwrap()).await.success());

    let full_disk = std::fs::File::create("/dev/full").unwrap();
    let ended = command.env("DATABASE_URL", "no url").stderr(full_disk).status().await.unwrap();
    assert_eq!(ended.code(), Some(2));
}

#[tokio::test]
async fn without_its_database_it_is_alive_unready_and_busy_and_then_recovers() {
    let mut world = World::new().await;
    world.stock("A", 1).await;
    let probe = async |path| world.api.with_key("none").get(path).await.status;
    assert_eq!([probe("/healthz").await, probe("/readyz").await], [200, 200]);

    let (elsewhere, name) = (Database::empty().await, &world.database.name);
    let admin = elsewhere.admin().await;
    admin.run(&format!("alter database {name} allow_connections false")).await;
    admin.run(&format!("select pg_terminate_backend(pid, 30000) from pg_stat_activity where datname = '{name}'")).await;
    assert_eq!([probe("/healthz").await, probe("/readyz").await], [200, 503]);
    for reply in [
        world.reserve("o", "u", None, "A", 1).await,
        world.confirm("o", None).await,
        world.api.get("/v1/items/A").await,
    ] {
        assert!(reply.headers.contains_key("retry-after"), "{reply:?}");
        reply.refused(503, "busy");
    }

    admin.run(&format!("alter database {name} allow_connections true")).await;
    // A pooler's refusal reads as an outage, so the breaker has opened.
    if Host::of_the_suite().pgbouncer.is_some() {
        eventually("the breaker closes", async || (probe("/readyz").await == 200).then_some(())).await;
    }
    assert_eq!(probe("/readyz").await, 200);
    world.reserve("o", "u", None, "A", 1).await.expect(201);
    world.sql = world.database.session().await;
    world.age_holds(1000).await;
    until_figures(&world, "A", [1, 1, 0, 0, 0, 0]).await;
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn shutdown_answers_what_it_has_accepted() {
    let mut world = World::new().await;
    world.stock("A", 5).await;
    let address = world.api.url.trim_start_matches("http://").to_owned();
    let _idle = TcpStream::connect(&address).await.unwrap();
    let gate = Gate::on_items(&world).await;

    let stop = async {
        gate.until_met(1).await;
        world.process.signal(Signal::SIGTERM);
        let said = async || world.process.printed().contains("shutting down").then_some(());
        eventually("it shuts down", said).await;
        gate.0.run("commit").await;
    };
    let (reply, ()) = tokio::join!(world.reserve("o", "u", None, "A", 1), stop);
    reply.expect(201);
    assert!(world.process.wait().await.success());
    assert!(!world.process.printed().contains("unfinished"));
    assert_eq!(world.sql.call("get_reservation('o')").await["state"], "held");
    assert_eq!(earmark(&world.database, &["audit"]).await.0, 0);
}
