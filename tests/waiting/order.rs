//! First come, first served, whoever else is about.

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{enter, enter_many, maintain, open, read, statuses, until_count, waitlist};
use crate::flash_sale::steps::{Gate, RESERVE, cart, insist, put_sale, second_process, steer, story, unit};
use crate::support::internals::locks;
use crate::support::{Process, World, eventually};

#[tokio::test]
async fn a_queue_answers_202_and_is_decided_by_maintain_alone() {
    let world = World::without_workers().await;
    open(&world, 2, json!({"mode": "queue", "hold_seconds": 60})).await;
    let first = enter(&world, "a").await.expect(202);
    assert_eq!(
        (&first["state"], &first["position"], &first["expires_at"]),
        (&json!("queued"), &json!(1), &Value::Null)
    );
    assert_eq!(first["lines"][0]["location"], Value::Null);
    let second = world.sql.call("reserve('b', 'b', 'A', sale => 'drop')").await;
    assert_eq!(
        (&second["outcome"], &second["state"], &second["position"]),
        (&json!("ok"), &json!("queued"), &json!(2))
    );
    for id in ["c", "d"] {
        enter(&world, id).await.expect(202);
    }
    assert_eq!(world.api.get("/v1/sales/drop").await.expect(200)["waiting"], 4);
    let refusal = world.reserve("a-2", "a", Some("drop"), "A", 1).await.refused(409, "limit_reached");
    assert_eq!(refusal["reservations"], json!(["a"]));
    world.confirm("d", None).await.refused(409, "wrong_state");

    maintain(&world).await;
    assert_eq!(statuses(&world, &["a", "b", "c", "d"]).await, "held held 1 2");
    assert_eq!(world.figures("A").await, [2, 0, 0, 2, 0, 0]);
    let replay = enter(&world, "a").await;
    assert!(replay.replayed());
    let replay = replay.expect(202);
    assert_eq!((&replay["state"], &replay["lines"][0]["location"]), (&json!("held"), &json!("main")));
    assert_eq!(enter(&world, "d").await.expect(202)["position"], 2);

    // Unpaid units pass on, each with a deadline of its own.
    world.confirm("a", None).await.expect(200);
    world.age_holds(61).await;
    maintain(&world).await;
    assert_eq!(statuses(&world, &["b", "c", "d"]).await, "expired held 1");
    let is_fresh = "select expires_at > now() + interval '30 seconds' from earmark.reservations where id = 'c'";
    assert_eq!(world.sql.value(is_fresh).await, true);
    world.confirm("c", None).await.expect(200);
    assert_eq!(statuses(&world, &["d"]).await, "sold_out");
    enter(&world, "e").await.refused(409, "sold_out");
    assert_eq!(
        story(&world, "reservation.").await[4..],
        ["held a", "held b", "confirmed a", "expired b", "held c", "confirmed c", "rejected d"]
    );
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn several_processes_and_workers_keep_the_order_of_arrival() {
    let world = World::new().await;
    let (_second, other) = second_process(&world).await;
    let _workers = [0, 1].map(|_| Process::spawn(Process::command(&world.database).arg("worker")));
    open(&world, 20, json!({"mode": "queue"})).await;
    let apis = [&world.api, &other];
    let entries =
        (0..300).map(async |n: usize| insist(apis[n % 2], RESERVE, unit(&format!("o{n}"), Some("drop"), "A")).await);
    join_all(entries).await.into_iter().for_each(|reply| drop(reply.expect(202)));

    for round in 1..=4 {
        until_count(&world, "queued", 300 - 20 * round).await;
        let held = world.sql.rows("select id from earmark.reservations where state = 'held'").await;
        assert_eq!(held.len(), 20);
        let paths: Vec<_> =
            held.iter().map(|row| format!("{RESERVE}/{}/release", row["id"].as_str().unwrap())).collect();
        join_all(paths.iter().enumerate().map(|(n, path)| insist(apis[n % 2], path, json!({})))).await;
    }
    until_count(&world, "queued", 200).await;
    assert_eq!(story(&world, "reservation.held").await, story(&world, "reservation.queued").await[..100]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_freed_unit_goes_to_the_first_waiter_that_it_fits_and_then_to_newcomers() {
    for sale in [Some("drop"), None] {
        let world = World::without_workers().await;
        match sale {
            Some(_) => drop(open(&world, 4, json!({"limit_per_buyer": null})).await),
            None => world.stock("A", 4).await,
        }
        for id in ["h1", "h2", "h3", "h4"] {
            assert_eq!(waitlist(&world, id, sale, 1).await.expect(201)["state"], "held");
        }
        waitlist(&world, "three", sale, 3).await.expect(202);
        waitlist(&world, "one", sale, 1).await.expect(202);
        world.reserve("plain", "p", sale, "A", 1).await.refused(409, "sold_out");

        world.release("h1").await.expect(200);
        assert_eq!(statuses(&world, &["three", "one"]).await, "1 held");
        world.release("h2").await.expect(200);
        world.reserve("plain", "p", sale, "A", 1).await.expect(201);
        for id in ["h3", "h4", "plain"] {
            world.release(id).await.expect(200);
        }
        assert_eq!(statuses(&world, &["three"]).await, "held");
        // The units that went straight to a waiter were never back in stock.
        let levels = story(&world, "stock.").await;
        assert_eq!(levels.iter().filter(|event| event.starts_with("replenished")).count(), 3, "{levels:?}");
        world.assert_audit_clean().await;
    }
}

#[tokio::test]
async fn no_newcomer_or_late_confirm_takes_an_overdue_hold_from_a_waiter() {
    for (jumper, refusal) in [("newcomer", "sold_out"), ("late", "expired")] {
        let world = World::without_workers().await;
        open(&world, 1, json!({})).await;
        enter(&world, "late").await.expect(201);
        waitlist(&world, "waiter", Some("drop"), 1).await.expect(202);
        world.age_holds(1000).await;
        match jumper {
            "late" => world.confirm("late", Some("pay")).await.refused(409, refusal),
            _ => enter(&world, jumper).await.refused(409, refusal),
        };
        assert_eq!(statuses(&world, &["late", "waiter"]).await, "expired held");
        world.assert_audit_clean().await;
    }
}

#[tokio::test]
async fn a_paused_queue_keeps_its_units_from_late_confirms() {
    let world = World::without_workers().await;
    open(&world, 2, json!({})).await;
    for id in ["late-1", "late-2"] {
        enter(&world, id).await.expect(201);
    }
    waitlist(&world, "waiter", Some("drop"), 1).await.expect(202);
    steer(&world, "drop", "pause").await.expect(200);
    world.age_holds(1000).await;
    maintain(&world).await;
    assert_eq!(statuses(&world, &["waiter"]).await, "1");
    world.confirm("late-1", None).await.expect(200);
    world.confirm("late-2", None).await.refused(409, "expired");
    steer(&world, "drop", "resume").await.expect(200);
    assert_eq!(statuses(&world, &["waiter"]).await, "held");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_locked_waiter_keeps_its_unit_and_holds_up_nobody_behind() {
    let world = World::without_workers().await;
    open(&world, 1, json!({})).await;
    enter(&world, "holder").await.expect(201);
    for id in ["first", "second"] {
        waitlist(&world, id, Some("drop"), 1).await.expect(202);
    }
    let gate = Gate::after(&world, &locks::reservation("first")).await;
    world.release("holder").await.expect(200);
    assert_eq!(world.sql.call("reserve('new', 'new', 'A', sale => 'drop')").await["outcome"], "busy");
    world.stock("A", 1).await;
    put_sale(&world, "drop", json!({"items": [{"sku": "A", "quantity": 2}]})).await.expect(200);
    assert_eq!(statuses(&world, &["first", "second"]).await, "1 held");

    gate.0.run("rollback").await;
    enter(&world, "new").await.refused(409, "sold_out");
    assert_eq!(statuses(&world, &["first"]).await, "held");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_queue_that_is_far_behind_yields_to_no_sale_and_blocks_no_caller() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    let enqueue = "select count(*) from generate_series(0, 1) part, earmark.reserve_many((
                       select jsonb_agg(jsonb_build_object('id', n, 'buyer', n, 'lines', '[{\"sku\": \"A\"}]'::jsonb))
                       from generate_series(part * 800, part * 800 + 799) n), waitlist => true)";
    assert_eq!(world.sql.value(enqueue).await, 1600);
    assert_eq!(story(&world, "reservation.").await[..2], ["held 0", "queued 1"]);
    world.stock("A", 1600).await;
    put_sale(&world, "drop", json!({"items": [{"sku": "A", "quantity": 2}]})).await.refused(409, "insufficient_stock");
    assert_eq!(world.sql.call("reserve('new', 'new', 'A')").await["state"], "held");
    until_count(&world, "held", 1601).await;
}

#[tokio::test]
async fn new_units_pay_a_shortfall_before_a_waiter() {
    let world = World::without_workers().await;
    world.stock("A", 2).await;
    world.reserve("holder", "h", None, "A", 2).await.expect(201);
    waitlist(&world, "waiter", None, 1).await.expect(202);
    world.api.post_once("/v1/items/A/counts", json!({"on_hand": 1})).await.expect(200);
    world.stock("A", 1).await;
    assert_eq!(statuses(&world, &["waiter"]).await, "1");
    world.stock("A", 1).await;
    assert_eq!(statuses(&world, &["waiter"]).await, "held");
    assert_eq!(world.figures("A").await, [3, 0, 0, 3, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_waiter_who_names_a_location_waits_for_that_one() {
    let world = World::without_workers().await;
    world.api.put("/v1/locations/east", json!({})).await.expect(201);
    world.stock("A", 1).await;
    world.reserve("holder", "h", None, "A", 1).await.expect(201);
    let east = json!({"id": "east", "buyer": "e", "lines": [{"sku": "A", "location": "east"}], "waitlist": true});
    assert_eq!(world.api.post(RESERVE, east.clone()).await.expect(202)["lines"][0]["location"], "east");
    waitlist(&world, "any", None, 2).await.expect(202);
    world.release("holder").await.expect(200);
    assert_eq!(statuses(&world, &["east", "any"]).await, "1 2");
    world.api.post_once("/v1/items/A/adjustments", json!({"delta": 2, "location": "east"})).await.expect(200);
    assert_eq!(statuses(&world, &["east", "any"]).await, "held held");
    assert_eq!(read(&world, "any").await["lines"].as_array().unwrap().len(), 2);
    assert!(world.api.post(RESERVE, east).await.replayed() && waitlist(&world, "any", None, 2).await.replayed());
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_caller_with_an_old_snapshot_cannot_free_a_unit_past_a_new_waiter() {
    let world = World::without_workers().await;
    open(&world, 1, json!({})).await;
    enter(&world, "holder").await.expect(201);
    let old = world.database.session().await;
    old.run("begin isolation level repeatable read; select earmark.get_reservation('holder')").await;
    waitlist(&world, "waiter", Some("drop"), 1).await.expect(202);
    assert_eq!(old.error("select earmark.release('holder')").await.0, "40001");
}

#[tokio::test]
async fn a_worker_that_is_killed_in_mid_step_loses_nobody() {
    let world = World::without_workers().await;
    open(&world, 1100, json!({"mode": "queue"})).await;
    enter_many(&world, 1200).await;
    // The step has turned waiters into holds by the time that it meets this lock.
    let gate = Gate::after(&world, locks::STOCK).await;
    let mut worker = Process::spawn(Process::command(&world.database).arg("worker"));
    gate.until_met(1).await;
    worker.signal(Signal::SIGKILL);
    worker.wait().await;
    let others = "select count(pg_terminate_backend(pid)) from pg_stat_activity
                  where datname = current_database() and state = 'active' and wait_event_type in ('Lock', 'Client') and backend_type = 'client backend'";
    eventually("its backend has gone", async || (world.sql.value(others).await == 0).then_some(())).await;
    gate.0.run("rollback").await;
    assert_eq!(statuses(&world, &["w1", "w1200"]).await, "1 1200");

    let _next = Process::spawn(Process::command(&world.database).arg("worker"));
    until_count(&world, "held", 1100).await;
    assert_eq!(statuses(&world, &["w1", "w1100", "w1101", "w1200"]).await, "held held 1 100");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_request_that_may_wait_has_one_line() {
    let world = World::without_workers().await;
    world.stock("B", 5).await;
    open(&world, 5, json!({"mode": "queue", "limit_per_buyer": 3})).await;
    put_sale(&world, "drop", json!({"items": [{"sku": "B", "quantity": 2}]})).await.expect(200);
    let two = cart("o", "u", Some("drop"), &[("A", 1), ("B", 1)]);
    world.api.post(RESERVE, two).await.refused(400, "invalid_request");
    let twice = cart("o", "u", Some("drop"), &[("A", 1), ("A", 2)]);
    assert_eq!(world.api.post(RESERVE, twice).await.expect(202)["lines"][0]["quantity"], 3);

    world.stock("A", 1).await;
    let mut ordinary = cart("p", "u", None, &[("A", 1), ("B", 1)]);
    ordinary["waitlist"] = json!(true);
    world.api.post(RESERVE, ordinary).await.refused(400, "invalid_request");
}
