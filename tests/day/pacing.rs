//! Queues whose waiters become holds no faster than the checkout can take them, or that wait for refunds.

use serde_json::{Value, json};

use super::in_hours;
use crate::flash_sale::steps::{Gate, RESERVE, amend, open_sale, put_sale, steer, unit};
use crate::support::internals::{calls, clock};
use crate::support::{Process, World, eventually};

const SKUS: [&str; 3] = ["A", "B", "C"];

/// Enters `w0`, `w1` and so on, one after the other. Half ask for A.
async fn enter(world: &World, numbers: std::ops::Range<usize>) -> Value {
    let mut last = Value::Null;
    for n in numbers {
        last = world
            .api
            .post(RESERVE, unit(&format!("w{n}"), Some("drop"), ["A", "B", "A", "C"][n % 4]))
            .await
            .expect(202);
    }
    last
}

/// The holds in the order in which they were made, each with its time in seconds.
async fn holds(world: &World) -> Vec<(String, f64)> {
    let query =
        "select id, extract(epoch from expires_at) as at from earmark.reservations where state = 'held' order by 2";
    let rows = world.sql.rows(query).await;
    rows.iter().map(|row| (row["id"].as_str().unwrap().to_owned(), row["at"].as_f64().unwrap())).collect()
}

async fn held_numbers(world: &World) -> Vec<usize> {
    let mut numbers: Vec<usize> = holds(world).await.iter().map(|(id, _)| id[1..].parse().unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

/// No stretch of time has more holds than the rate allows in it and in `slack` seconds more.
fn assert_paced(holds: &[(String, f64)], rate: f64, slack: f64) {
    for (i, (_, from)) in holds.iter().enumerate() {
        for (count, (_, to)) in (1..).zip(&holds[i..]) {
            assert!(f64::from(count) <= rate * (to - from + slack) + 2.0, "{count} holds in {} s", to - from);
        }
    }
}

async fn maintain_after_a_second(world: &World) {
    clock::age_paces(&world.sql, "1 hour").await;
    world.sql.run("call earmark.maintain()").await;
}

#[tokio::test]
async fn maintain_serves_a_seconds_worth_oldest_first_over_all_items() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &SKUS, 50, json!({"mode": "queue", "admit_per_second": 5})).await;
    assert_eq!(enter(&world, 0..1).await["estimated_wait_seconds"], 1);
    enter(&world, 1..40).await;
    // However long it has been, there is no burst.
    for served in [5, 10] {
        maintain_after_a_second(&world).await;
        assert_eq!(held_numbers(&world).await, Vec::from_iter(0..served));
    }
    let last = world.api.get("/v1/reservations/w39").await.expect(200);
    assert_eq!((&last["position"], &last["estimated_wait_seconds"]), (&json!(8), &json!(6)));
    assert_eq!(world.sql.call("get_reservation('w39')").await["estimated_wait_seconds"], 6);

    // Neither freed units, nor a newcomer, nor a change of the sale serve anyone out of turn.
    world.release("w0").await.expect(200);
    enter(&world, 40..41).await;
    world.sql.call("reserve('w41', 'w41', 'B', sale => 'drop')").await;
    put_sale(&world, "drop", json!({"admit_per_second": 8})).await.expect(200);
    assert_eq!(held_numbers(&world).await, Vec::from_iter(1..10));
    maintain_after_a_second(&world).await;
    assert_eq!(held_numbers(&world).await, Vec::from_iter(1..18));

    put_sale(&world, "drop", json!({"mode": "instant"})).await.refused(400, "invalid_request");
    put_sale(&world, "drop", json!({"admit_per_second": null})).await.expect(200);
    assert_eq!(held_numbers(&world).await, Vec::from_iter(1..42));
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn two_workers_keep_the_pace_through_a_pause_and_a_restart() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &SKUS, 200, json!({"mode": "queue", "admit_per_second": 40})).await;
    enter(&world, 0..160).await;
    let start = || [(); 2].map(|()| Process::spawn(Process::command(&world.database).arg("worker")));
    let until = async |count: usize| {
        eventually("more are held", async || (holds(&world).await.len() >= count).then_some(())).await;
    };
    let workers = start();
    until(30).await;
    steer(&world, "drop", "pause").await.expect(200);
    clock::age_paces(&world.sql, "1 hour").await;
    steer(&world, "drop", "resume").await.expect(200);
    until(70).await;
    drop(workers);
    let numbers = held_numbers(&world).await;
    assert_eq!(numbers, Vec::from_iter(0..numbers.len()));
    clock::age_paces(&world.sql, "1 hour").await;
    let _workers = start();
    until(160).await;
    // A step that is held up, and then the next, may each have a quarter of a second's worth.
    assert_paced(&holds(&world).await, 40.0, 0.8);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_draws_winners_are_paced_in_the_drawn_order() {
    let world = World::without_workers().await;
    let terms = json!({"mode": "draw", "draws_at": in_hours(1), "admit_per_second": 6});
    open_sale(&world, "drop", &SKUS, 50, terms).await;
    assert!(enter(&world, 0..30).await["estimated_wait_seconds"].as_i64().unwrap() > 3000);
    // The last of B's eight has those of the other items ahead too.
    maintain_after_a_second(&world).await;
    let wait =
        async |id| world.api.get(&format!("/v1/reservations/{id}")).await.body["estimated_wait_seconds"].as_i64();
    assert!(wait("w29").await.unwrap() - wait("w1").await.unwrap() >= 3);
    put_sale(&world, "drop", json!({"draws_at": in_hours(0)})).await.expect(200);
    enter(&world, 30..34).await;
    assert!(holds(&world).await.is_empty());
    for served in [6, 12] {
        maintain_after_a_second(&world).await;
        let drawn = world.sql.rows(&format!("select id from earmark.draw_entries('drop', 0, {served})")).await;
        let mut drawn: Vec<usize> = drawn.iter().map(|row| row["id"].as_str().unwrap()[1..].parse().unwrap()).collect();
        drawn.sort_unstable();
        assert_eq!(held_numbers(&world).await, drawn);
    }
}

#[tokio::test]
async fn the_turns_go_to_waiters_who_can_be_served() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &SKUS, 3, json!({"mode": "queue", "admit_per_second": 4})).await;
    world.sql.call("block_buyer('nobody')").await;
    enter(&world, 0..16).await;
    world.sql.call("block_buyer('w0')").await;
    let gate = Gate::after(&world, "select earmark.adjust('stuck', 'B', 1)").await;
    maintain_after_a_second(&world).await;
    let served = held_numbers(&world).await;
    assert!(served.len() >= 4 && served.iter().all(|n| *n != 0 && n % 4 != 1), "{served:?}");
    gate.0.run("commit").await;
    // The units that B's waiters have yet to be given are not for an amendment.
    amend(&world, "w2", json!([{"sku": "B"}])).await.refused(409, "sold_out");
    for _ in 0..2 {
        clock::age_paces(&world.sql, "1 hour").await;
        world.sql.run(&calls::job_step("pacing")).await;
        maintain_after_a_second(&world).await;
    }
    assert_eq!(held_numbers(&world).await, [1, 2, 3, 4, 5, 6, 7, 9, 11]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn waiters_stay_for_refunds_until_the_end() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A"], 1, json!({"mode": "queue", "wait_for_refunds": true})).await;
    let enter = async |id: &str| world.api.post(RESERVE, unit(id, Some("drop"), "A")).await;
    for id in ["first", "second"] {
        enter(id).await.expect(202);
    }
    world.sql.run("call earmark.maintain()").await;
    world.confirm("first", None).await.expect(200);
    assert_eq!(enter("third").await.expect(202)["position"], 2);
    world.api.post_once("/v1/reservations/first/refunds", json!({})).await.expect(200);
    world.confirm("second", None).await.expect(200);
    assert_eq!(world.state("third").await, "queued");

    put_sale(&world, "drop", json!({"wait_for_refunds": false})).await.expect(200);
    assert_eq!(world.api.get("/v1/reservations/third").await.expect(200)["reason"], "sold_out");
    enter("fourth").await.refused(409, "sold_out");
    put_sale(&world, "drop", json!({"wait_for_refunds": true})).await.expect(200);
    enter("fourth").await.expect(202);
    steer(&world, "drop", "end").await.expect(200);
    assert_eq!(world.api.get("/v1/reservations/fourth").await.expect(200)["reason"], "sale_ended");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn no_wait_is_estimated_while_no_unit_is_free() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A"], 1, json!({"mode": "queue", "admit_per_second": 100})).await;
    for id in ["first", "second"] {
        world.reserve(id, id, Some("drop"), "A", 1).await.expect(202);
    }
    let wait = async || world.api.get("/v1/reservations/second").await.expect(200)["estimated_wait_seconds"].take();
    assert_eq!(wait().await, 1);
    clock::age_paces(&world.sql, "1 second").await;
    world.sql.run("call earmark.maintain()").await;
    assert_eq!((world.state("first").await, wait().await), (json!("held"), json!(null)));
}
