//! The ways out of a queue without units.

use serde_json::json;

use super::{enter, enter_many, maintain, open, read, statuses, until_count, waitlist};
use crate::flash_sale::steps::{Gate, pass, put_sale, steer};
use crate::support::World;
use crate::support::internals::{clock, damage, locks, stored};

async fn age_entries(world: &World, seconds: i64) {
    clock::age(&world.sql, clock::QUEUE_ENTRIES, &format!("{seconds} seconds")).await;
}

#[tokio::test]
async fn a_waiter_can_leave_and_those_behind_move_up() {
    let world = World::without_workers().await;
    open(&world, 1, json!({"mode": "queue"})).await;
    for id in ["a", "b", "c", "d"] {
        enter(&world, id).await.expect(202);
    }
    assert_eq!(world.release("b").await.expect(200)["state"], "released");
    assert!(world.release("b").await.replayed());
    assert_eq!(statuses(&world, &["a", "b", "c", "d"]).await, "1 released 2 3");
    assert_eq!(world.sql.call("release('a')").await["state"], "released");
    // The limit is back, and the place is not.
    assert_eq!(world.reserve("a-2", "a", Some("drop"), "A", 1).await.expect(202)["position"], 3);
    assert_eq!(world.api.post("/v1/releases", json!({"buyer": "c"})).await.expect(200)["released"], 1);
    maintain(&world).await;
    assert_eq!(statuses(&world, &["c", "d", "a-2"]).await, "released held 1");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn the_end_of_a_sale_rejects_its_waiters() {
    for by_clock in [false, true] {
        let world = World::without_workers().await;
        open(&world, 1, json!({})).await;
        enter(&world, "holder").await.expect(201);
        waitlist(&world, "waiter", Some("drop"), 1).await.expect(202);
        if by_clock {
            pass(&world, "drop", "ends_at").await;
            world.release("holder").await.expect(200);
        } else {
            steer(&world, "drop", "end").await.expect(200);
        }
        assert_eq!(statuses(&world, &["waiter"]).await, "sale_ended");
        assert_eq!(world.release("waiter").await.expect(200)["state"], "rejected");
        let events = world.events("reservation.rejected").await;
        assert_eq!((events.len(), &events[0]["data"]["reason"]), (1, &json!("sale_ended")));
        world.assert_audit_clean().await;
    }
}

#[tokio::test]
async fn what_a_sale_hands_back_goes_to_the_ordinary_waitlist() {
    let world = World::without_workers().await;
    open(&world, 1, json!({})).await;
    for id in ["first", "second"] {
        waitlist(&world, id, None, 1).await.expect(202);
    }
    steer(&world, "drop", "end").await.expect(200);
    assert_eq!(statuses(&world, &["first", "second"]).await, "held 1");
    world.confirm("first", None).await.expect(200);
    assert_eq!(statuses(&world, &["second"]).await, "sold_out");
    waitlist(&world, "third", None, 1).await.refused(409, "sold_out");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_long_queue_hears_of_the_sell_out_before_it_is_swept() {
    let world = World::without_workers().await;
    world.stock("B", 1).await;
    open(&world, 1, json!({"mode": "queue"})).await;
    put_sale(&world, "drop", json!({"items": [{"sku": "B", "quantity": 1}]})).await.expect(200);
    enter_many(&world, 2500).await;
    maintain(&world).await;
    assert_eq!(statuses(&world, &["w1", "w2500"]).await, "held 2499");
    world.confirm("w1", None).await.expect(200);

    assert_eq!(world.sql.value("select state from earmark.reservations where id = 'w2500'").await, "queued");
    let told = read(&world, "w2500").await;
    assert_eq!((&told["state"], &told["reason"]), (&json!("rejected"), &json!("sold_out")));
    assert_eq!(enter(&world, "w2500").await.expect(202), told);
    assert_eq!(world.release("w2500").await.expect(200), told);
    world.reserve("other", "w2499", Some("drop"), "B", 1).await.expect(202);
    world.assert_audit_clean().await;

    // Later units go to a new queue, and the sweep passes over what is locked.
    let gate = Gate::after(&world, &locks::reservation("w1500")).await;
    world.api.post_once("/v1/reservations/w1/refunds", json!({})).await.expect(200);
    assert_eq!(enter(&world, "new").await.expect(202)["position"], 1);
    maintain(&world).await;
    assert_eq!(statuses(&world, &["new", "other", "w1500"]).await, "held held sold_out");
    until_count(&world, "queued", 1).await;
    gate.0.run("rollback").await;
    maintain(&world).await;
    until_count(&world, "rejected", 2499).await;
    assert_eq!(read(&world, "w2500").await, told);
    assert_eq!(stored::count(&world.sql, stored::QUEUE_ENTRIES).await, 0);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn nobody_waits_longer_than_the_sale_says() {
    let world = World::without_workers().await;
    open(&world, 1, json!({"max_wait_seconds": 100})).await;
    enter(&world, "holder").await.expect(201);
    for id in ["old", "young"] {
        waitlist(&world, id, Some("drop"), 1).await.expect(202);
        age_entries(&world, 60).await;
    }
    put_sale(&world, "drop", json!({})).await.expect(200);
    world.release("holder").await.expect(200);
    assert_eq!(statuses(&world, &["old", "young"]).await, "waited_too_long held");

    put_sale(&world, "drop", json!({"max_wait_seconds": 1})).await.expect(200);
    waitlist(&world, "last", Some("drop"), 1).await.expect(202);
    world.sql.run("select pg_sleep(1)").await;
    maintain(&world).await;
    assert_eq!(statuses(&world, &["last"]).await, "waited_too_long");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_late_worker_costs_nobody_the_units_that_were_there() {
    for mode in [json!({"mode": "queue"}), json!({"mode": "draw", "draws_at": "2999-01-01T00:00:00Z"})] {
        let world = World::without_workers().await;
        open(&world, 600, mode.clone()).await;
        enter_many(&world, 602).await;
        clock::backdate_draws_and_waiters(&world.sql).await;
        maintain(&world).await;
        until_count(&world, "held", 600).await;
        until_count(&world, if mode["mode"] == "draw" { "queued" } else { "rejected" }, 2).await;
    }
}

#[tokio::test]
async fn a_rejection_keeps_its_reason_through_a_later_one() {
    let world = World::without_workers().await;
    open(&world, 1, json!({"mode": "queue"})).await;
    enter_many(&world, 3000).await;
    maintain(&world).await;
    world.confirm("w1", None).await.expect(200);
    world.api.post_once("/v1/reservations/w1/refunds", json!({})).await.expect(200);
    enter(&world, "new").await.expect(202);
    steer(&world, "drop", "end").await.expect(200);
    for _ in ["before the sweep", "and after"] {
        assert_eq!(statuses(&world, &["w3000", "new"]).await, "sold_out sale_ended");
        maintain(&world).await;
    }
    until_count(&world, "rejected", 3000).await;
}

#[tokio::test]
async fn a_full_queue_refuses_at_once_until_someone_leaves() {
    for (mode, status, code) in [("queue", 503, "busy"), ("instant", 409, "sold_out")] {
        let world = World::without_workers().await;
        open(&world, 1, json!({"max_waiting": 2})).await;
        enter(&world, "holder").await.expect(201);
        put_sale(&world, "drop", json!({"mode": mode})).await.expect(200);
        for id in ["a", "b"] {
            waitlist(&world, id, Some("drop"), 1).await.expect(202);
        }
        assert_eq!(waitlist(&world, "c", Some("drop"), 1).await.refused(status, code)["line_full"], true);
        world.release("a").await.expect(200);
        assert_eq!(waitlist(&world, "c", Some("drop"), 1).await.expect(202)["position"], 2);
    }
}

#[tokio::test]
async fn the_audit_finds_a_broken_queue_and_repair_rebuilds_it() {
    let world = World::without_workers().await;
    open(&world, 1, json!({"mode": "queue"})).await;
    for id in ["a", "b", "c", "d"] {
        enter(&world, id).await.expect(202);
    }
    world.release("c").await.expect(200);
    world.sql.run(damage::NO_QUEUES).await;
    assert_eq!(world.api.get("/v1/audit").await.expect(200)["findings"][0]["kind"], "queue_vs_reservations");
    world.api.post("/v1/audit/repair", json!({"dry_run": false})).await.expect(200);
    assert_eq!(statuses(&world, &["a", "b", "d"]).await, "held 1 2");
    maintain(&world).await;
    world.assert_audit_clean().await;
}
