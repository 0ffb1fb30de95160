//! A whole sale, from the migration to the audit, for a plain owner under SERIALIZABLE.

use futures_util::future::join_all;
use serde_json::json;

use super::demand_read_committed;
use crate::delivery::receiver::{OK, Receiver};
use crate::support::internals::clock;
use crate::support::{Database, Host, Process, Session, World, eventually};

const UNITS: usize = 40;

#[tokio::test]
async fn it_runs_for_a_plain_owner_under_serializable() {
    play(Host { owner: true, serializable: true, pgbouncer: None }).await;
}

#[tokio::test]
#[ignore = "needs PgBouncer"]
async fn it_runs_so_through_a_small_transaction_pool_too() {
    play(Host { owner: true, serializable: true, pgbouncer: Some(3) }).await;
}

async fn play(host: Host) {
    let database = Database::empty_on(host).await;
    let serve = || Process::serve(&database, &["--webhook-allow-private"]);
    let ((process, api), (second_process, second_api)) = tokio::join!(serve(), serve());
    let world = World { api, sql: Session::open(&database.target).await, process, database };
    let powers = "select rolsuper or rolcreaterole or rolcreatedb from pg_roles where rolname = current_user";
    assert_eq!(world.sql.value(powers).await, false);
    demand_read_committed(&world.sql).await;
    let receiver = Receiver::always(OK).await;
    world.api.post("/v1/webhooks", json!({"url": receiver.url})).await.expect(201);
    world.sale("drop", "A", UNITS as i64).await;

    let crowd = (0..200).map(|n| {
        let cart =
            json!({"id": format!("o-{n}"), "buyer": format!("u-{}", n / 2), "sale": "drop", "lines": [{"sku": "A"}]});
        [&world.api, &second_api][n % 2].post("/v1/reservations", cart)
    });
    let replies = join_all(crowd).await;
    assert!(replies.iter().all(|reply| ["", "sold_out", "limit_reached"].contains(&reply.code())), "{replies:?}");
    let winners: Vec<&str> = replies.iter().filter_map(|reply| reply.body["id"].as_str()).collect();
    assert_eq!(winners.len(), UNITS);

    after_the_rush(&world, &winners).await;
    let events = world.events("").await;
    let delivered =
        async || Some(receiver.accepted()).filter(|accepted| events.iter().all(|event| accepted.contains(event)));
    eventually("every event is delivered", delivered).await;
    assert_eq!(world.events("reservation.expired").await.len(), UNITS - 10);
    world.assert_audit_clean().await;
    for log in [world.process.printed(), second_process.printed()] {
        assert!(!log.contains("ERROR"), "{log}");
    }

    // Earmark has left no setting on the connections that a pooler lends to others.
    for _ in 0..10 {
        assert_eq!(world.sql.value("select current_setting('transaction_isolation')").await, "serializable");
    }
    let doctor = earmark(&world.database, &["doctor"]).await;
    assert!(doctor.contains("background work is running") && !doctor.contains("not checked"), "{doctor}");
    let World { process, database, .. } = world;
    drop((process, second_process));
    without_a_server(&database).await;
}

/// Ten pay, one gives way to a waiter, and the rest expire.
async fn after_the_rush(world: &World, winners: &[&str]) {
    for reply in join_all(winners[..10].iter().map(|id| world.confirm(id, Some(id)))).await {
        reply.expect(200);
    }
    let waiter = json!({"id": "w", "buyer": "w", "sale": "drop", "lines": [{"sku": "A"}], "waitlist": true});
    world.api.post("/v1/reservations", waiter).await.expect(202);
    let (waited, released) = tokio::join!(world.api.get("/v1/reservations/w?wait=30"), world.release(winners[10]));
    assert_eq!([&waited.expect(200)["state"], &released.expect(200)["state"]], ["held", "released"]);
    for (id, step) in [(winners[0], "fulfillments"), (winners[0], "returns"), (winners[1], "refunds")] {
        world.api.post_once(&format!("/v1/reservations/{id}/{step}"), json!({})).await.expect(200);
    }
    world.sql.run("begin isolation level read committed").await;
    world.age_holds(1000).await;
    world.sql.run("commit").await;
    eventually("the holds expire", async || (world.figures("A").await == [40, 1, 31, 0, 8, 0]).then_some(())).await;
}

/// What psql and pg_cron do alone.
async fn without_a_server(database: &Database) {
    let overdue = clock::overdue_holds("p");
    let script = [
        "begin isolation level read committed; select from earmark.reserve('p', 'p', 'A'); commit",
        &overdue,
        "call earmark.maintain()",
        "select type from earmark.events where subject = 'p' order by position",
    ];
    let args = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1"].into_iter().chain(script.iter().flat_map(|sql| ["-c", sql]));
    let printed = earmark(database, &args.collect::<Vec<_>>()).await;
    assert_eq!(printed.trim(), "earmark.reservation.held\nearmark.reservation.expired");
}

async fn earmark(database: &Database, args: &[&str]) -> String {
    let output = Process::command(database).args(args).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}
