//! A fault of ours is an internal error with its cause in the log, and never `busy`.

use serde_json::json;

use crate::flash_sale::steps::{RESERVE, cart, put_sale};
use crate::support::internals::{damage, stubs};
use crate::support::{Reply, World, eventually};

async fn assert_logged(world: &World, reply: Reply, cause: &str) {
    let id = reply.headers["x-request-id"].to_str().unwrap().to_owned();
    reply.refused(500, "internal_error");
    let is_logged = || world.process.printed().lines().any(|line| line.contains(&id) && line.contains(cause));
    eventually("the cause is in the log", async || is_logged().then_some(())).await;
}

#[tokio::test]
async fn a_broken_constraint_is_no_lost_race() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    for id in ["held", "overdue"] {
        world.reserve(id, id, None, "A", 1).await.expect(201);
    }
    stubs::pin_held_units(&world.sql, 2).await;
    for call in ["reserve('o', 'u', 'A')", "confirm('held')", r#"amend('held', '[{"sku": "A", "quantity": 2}]')"#] {
        let (state, message) = world.sql.error(&format!("select earmark.{call}")).await;
        assert!(state == "23514" && message.contains("planted"), "{call}: {state} {message}");
    }
    assert_logged(&world, world.reserve("o", "u", None, "A", 1).await, "planted").await;

    stubs::unpin_held_units(&world.sql).await;
    stubs::forbid_second_reservations(&world.sql).await;
    assert_logged(&world, world.reserve("o", "held", None, "A", 1).await, "planted").await;
    assert!(world.sql.error("select earmark.reserve('o', 'held', 'A')").await.1.contains("planted"));
}

#[tokio::test]
async fn figures_that_disagree_are_no_lost_race() {
    let world = World::without_workers().await;
    for sku in ["A", "B"] {
        world.stock(sku, 5).await;
    }
    let items = json!([{"sku": "A", "quantity": 5}, {"sku": "B", "quantity": 5}]);
    put_sale(&world, "drop", json!({"items": items, "limit_per_buyer": 2})).await.expect(201);
    world.sql.run(damage::NOTHING_SET_ASIDE).await;
    for lines in [&[("A", 1)][..], &[("A", 1), ("B", 1)]] {
        let reply = world.api.post(RESERVE, cart("o", "u", Some("drop"), lines)).await;
        assert_logged(&world, reply, "never_negative").await;
    }
}

#[tokio::test]
async fn an_answer_that_cannot_be_read_is_no_outage() {
    let world = World::without_workers().await;
    stubs::garble_confirms(&world.sql).await;
    assert_logged(&world, world.confirm("o", None).await, "cannot be read").await;
}

#[tokio::test]
async fn a_data_exception_is_our_fault_and_a_full_disk_is_named() {
    let world = World::without_workers().await;
    let plant = async |body: &str| {
        stubs::replace(&world.sql, stubs::ACCESS_CHECK, body).await;
        world.api.put("/v1/items/A", json!({})).await
    };
    assert_logged(&world, plant("perform 1 / 0").await, "division by zero").await;

    let full = plant("raise disk_full using message = 'could not extend file'").await.refused(503, "busy");
    assert!(!full["detail"].as_str().unwrap().contains("extend"));
    let is_logged = || world.process.printed().contains("the database's disk is full: could not extend file");
    eventually("the cause is in the log", async || is_logged().then_some(())).await;
    assert!(!world.process.printed().contains("cannot be reached"));
}
