//! A batch that stores its holds before it locks their item, against all that can happen in between.

use futures_util::future::join_all;
use serde_json::json;

use crate::flash_sale::steps::{Gate, RESERVE, cart, insist, outcome, second_process, tally, unit};
use crate::support::internals::{calls, clock, locks, stubs};
use crate::support::{World, eventually};

/// A batch as the API sends it, but which waits for its lock for as long as that takes.
fn lock_last(id: &str) -> String {
    calls::reserve_batch(id, id, "drop", &["A"])
}

async fn until_one_waits(world: &World) {
    eventually("a session waits for a lock", async || world.sql.sees_a_lock_wait().await.then_some(())).await;
}

#[tokio::test]
async fn whatever_changes_before_the_lock_undoes_the_holds() {
    let world = World::without_workers().await;
    let batch = world.database.session().await;
    world.sale("drop", "A", 1).await;
    world.sql.call("put_sale('drop', limit_per_buyer => 2)").await;
    batch.run("set default_transaction_isolation = 'read committed'").await;
    for (change, undo) in [
        ("select earmark.reserve('rival', 'rival', 'A', sale => 'drop')", "select earmark.release('rival')"),
        ("select earmark.pause_sale('drop')", "select earmark.resume_sale('drop')"),
        ("select earmark.put_sale('drop', mode => 'queue')", "select earmark.put_sale('drop', mode => 'instant')"),
        ("select earmark.put_item('A', stopped => true)", "select earmark.put_item('A', stopped => false)"),
        ("select earmark.block_buyer('o')", "select earmark.unblock_buyer('o')"),
        ("select earmark.reserve('w', 'w', 'A', 2, 'drop', waitlist => true)", "select earmark.release('w')"),
    ] {
        let gate = Gate::on_items(&world).await;
        let meanwhile = async {
            until_one_waits(&world).await;
            gate.0.run(&format!("{change}; commit")).await;
        };
        let (error, ()) = tokio::join!(async { batch.error(&lock_last("o")).await }, meanwhile);
        assert_eq!(error.0, "EM002", "{change}");
        world.sql.run(undo).await;
    }
    batch.run(&lock_last("o")).await;
    assert_eq!(world.figures("A").await, [1, 0, 0, 1, 0, 0]);

    // The clock ends the sale. On a slow machine it may do so before the batch has read it.
    world.release("o").await.expect(200);
    eventually("a batch waits through the end", async || {
        world.sql.run(&clock::sale_time("drop", "ends_at", "clock_timestamp() + '1 second'")).await;
        let gate = Gate::on_items(&world).await;
        let call = lock_last("late");
        let (done, ()) = tokio::join!(batch.0.batch_execute(&call), gate.0.run("select pg_sleep(1.1); commit"));
        done.err().filter(|error| error.code().is_some_and(|code| code.code() == "EM002")).map(drop)
    })
    .await;
    assert_eq!(world.figures("A").await, [1, 0, 1, 0, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_cart_whose_units_go_before_the_lock_takes_none() {
    let world = World::without_workers().await;
    for sku in ["A", "B"] {
        world.stock(sku, 2).await;
    }
    let items = json!([{"sku": "A", "quantity": 1}, {"sku": "B", "quantity": 1}]);
    world.api.put("/v1/sales/drop", json!({"items": items, "limit_per_buyer": 2})).await.expect(201);
    let batch = world.database.session().await;
    batch.run("set default_transaction_isolation = 'read committed'").await;
    for sale in ["drop", "null"] {
        let call = calls::reserve_batch("o", "u", sale, &["A", "B"]);
        let gate = Gate::on_items(&world).await;
        let meanwhile = async {
            until_one_waits(&world).await;
            gate.0
                .run(&format!("select earmark.reserve('{sale}', 'v', 'B', sale => nullif('{sale}', 'null')); commit"))
                .await;
        };
        assert_eq!(tokio::join!(batch.error(&call), meanwhile).0.0, "EM002");
    }
    assert_eq!([world.figures("A").await, world.figures("B").await], [[2, 1, 1, 0, 0, 0], [2, 0, 0, 2, 0, 0]]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_batch_that_has_the_id_gives_way_to_a_caller_who_has_the_item() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 100).await;
    let gate = Gate::on_items(&world).await;
    let ending = "select earmark.reserve('o', 'o', 'A', sale => 'drop'); commit";
    let reply = gate.race(1, ending, insist(&world.api, RESERVE, unit("o", Some("drop"), "A"))).await;
    assert_eq!(outcome(&reply), "replayed");
    assert_eq!(world.figures("A").await, [100, 0, 99, 1, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn double_clicks_over_two_processes_and_sql_hold_once() {
    const BUYERS: usize = 150;
    let world = World::without_workers().await;
    let (_second, other) = second_process(&world).await;
    world.sale("drop", "A", 10_000).await;
    let clicks = (0..BUYERS * 4).map(async |n| {
        // Each buyer sends one id to both processes, and then another.
        let body = cart(&format!("o-{}", n / 2), &format!("u-{}", n / 4), Some("drop"), &[("A", 1)]);
        outcome(&insist([&world.api, &other][n % 2], RESERVE, body).await).to_owned()
    });
    let from_sql = async {
        let mut outcomes = Vec::new();
        for n in (0..BUYERS).rev().step_by(3) {
            let row = world.sql.call(&format!("reserve('o-{}', 'u-{n}', 'A', sale => 'drop')", 2 * n)).await;
            outcomes.push(row["outcome"].as_str().unwrap().to_owned());
        }
        outcomes
    };
    let (clicks, from_sql) = tokio::join!(join_all(clicks), from_sql);
    let outcomes = || clicks.iter().chain(&from_sql).map(String::as_str);
    let count = |code: &str| outcomes().filter(|outcome| *outcome == code).count();
    assert_eq!(count("ok"), BUYERS, "{}", tally(outcomes()));
    assert_eq!(count("replayed") + count("limit_reached"), BUYERS * 3 + from_sql.len(), "{}", tally(outcomes()));
    assert_eq!(world.sql.value("select count(distinct buyer) from earmark.reservations").await, json!(BUYERS));
    assert_eq!(world.figures("A").await[3], BUYERS as i64);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_buyers_first_hold_and_a_second_cannot_both_take_the_last_of_a_limit() {
    let world = World::without_workers().await;
    for sku in ["A", "B"] {
        world.stock(sku, 10).await;
    }
    let items = json!([{"sku": "A", "quantity": 10}, {"sku": "B", "quantity": 10}]);
    world.api.put("/v1/sales/drop", json!({"items": items, "limit_per_buyer": 2})).await.expect(201);
    world.reserve("first", "u", Some("drop"), "A", 1).await.expect(201);

    let gate = Gate::after(&world, r#"select earmark.amend('first', '[{"sku": "A", "quantity": 2}]')"#).await;
    let second = gate.race(1, "commit", insist(&world.api, RESERVE, cart("second", "u", Some("drop"), &[("B", 1)])));
    assert_eq!(second.await.refused(409, "limit_reached")["reservations"], json!(["first"]));
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_cart_in_sql_takes_its_items_in_order_though_the_later_one_has_a_queue_to_serve() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.stock("B", 1).await;
    world.sql.call("reserve('first', 'first', 'B')").await;
    assert_eq!(world.sql.call("reserve('waiter', 'waiter', 'B', waitlist => true)").await["state"], "queued");
    clock::age(&world.sql, clock::QUEUES_DUE, "1 year").await;

    let (gate, caller) = (Gate::after(&world, &locks::item("A")).await, world.database.session().await);
    let meanwhile = async {
        until_one_waits(&world).await;
        let free = world.sql.rows(&locks::item_if_free("B")).await;
        gate.0.run("commit").await;
        free.len()
    };
    let cart = r#"reserve('cart', 'cart', lines => '[{"sku": "A"}, {"sku": "B"}]')"#;
    let (answer, free) = tokio::join!(caller.call(cart), meanwhile);
    assert_eq!((&answer["outcome"], free), (&json!("sold_out"), 1));
}

#[tokio::test]
async fn a_batch_that_has_its_items_waits_for_no_earlier_one_that_has_come_to_have_units() {
    let world = World::without_workers().await;
    world.stock("B", 1).await;
    batch_while_a_gets_units(&world).await;
    assert_eq!(world.sql.value("select array_agg(id) from earmark.reservations").await, json!(["b"]));
}

#[tokio::test]
async fn a_batch_whose_item_is_kept_for_a_waiter_waits_for_no_earlier_one_either() {
    let world = World::without_workers().await;
    world.stock("B", 1).await;
    world.sql.call("reserve('first', 'first', 'B')").await;
    world.sql.call("reserve('waiter', 'waiter', 'B', waitlist => true)").await;
    // A waiter that someone has locked cannot be served, so its queue stays due.
    let _on_waiter = Gate::after(&world, &locks::reservation("waiter")).await;
    world.sql.call("release('first')").await;
    batch_while_a_gets_units(&world).await;
    assert_eq!(world.sql.value("select count(*) from earmark.reservations where id in ('a', 'b')").await, 0);
}

/// While a batch for A and B waits for B, someone stocks A and then keeps it locked.
async fn batch_while_a_gets_units(world: &World) {
    world.sql.call("put_item('A')").await;
    let (on_b, caller) = (Gate::after(world, &locks::item("B")).await, world.database.session().await);
    caller.run("set default_transaction_isolation = 'read committed'; set lock_timeout = '20s'").await;
    let meanwhile = async {
        until_one_waits(world).await;
        world.sql.call("adjust('delivery', 'A', 1)").await;
        let on_a = Gate::after(world, &locks::item("A")).await;
        on_b.0.run("commit").await;
        on_a
    };
    let batch = calls::reserve_batch_of_two("a", "b");
    tokio::join!(caller.run(&batch), meanwhile);
}

/// Postgres sleeps by the wall clock, so a pause lasts as much longer as that goes back.
#[tokio::test]
async fn a_reserve_in_sql_has_no_item_while_it_pauses_between_tries() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.sql.call("reserve('first', 'first', 'A')").await;
    assert_eq!(world.sql.call("reserve('waiter', 'waiter', 'A', waitlist => true)").await["state"], "queued");
    let (gate, caller) = (Gate::after(&world, &locks::reservation("waiter")).await, world.database.session().await);
    world.sql.call("release('first')").await;
    stubs::pause_by(&world.sql, &locks::reservation("waiter")).await;

    let meanwhile = async {
        until_one_waits(&world).await;
        let free = world.sql.rows(&locks::item_if_free("A")).await;
        gate.0.run("commit").await;
        free.len()
    };
    let (answer, free) = tokio::join!(caller.call("reserve('late', 'late', 'A')"), meanwhile);
    assert_eq!((&answer["outcome"], free), (&json!("sold_out"), 1));
    assert_eq!(world.sql.call("get_reservation('waiter')").await["state"], "held");
}

#[tokio::test]
async fn a_reserve_in_sql_serves_a_backlog_once_though_its_last_waiter_is_locked() {
    let world = World::without_workers().await;
    world.stock("A", 6).await;
    world.sql.call("reserve('first', 'first', 'A', 6)").await;
    for waiter in 1..=6 {
        world.sql.call(&format!("reserve('w{waiter}', 'w{waiter}', 'A', waitlist => true)")).await;
    }
    stubs::serve_one_waiter_per_step(&world.sql).await;
    stubs::pause_by(&world.sql, "select 'it tried again'::integer").await;
    let _gate = Gate::after(&world, &locks::reservation("w6")).await;
    world.sql.call("release('first')").await;
    assert_eq!(world.sql.call("get_reservation('w3')").await["state"], "queued");

    assert_eq!(world.sql.call("reserve('late', 'late', 'A')").await["outcome"], "busy");
    assert_eq!(world.sql.call("get_reservation('w5')").await["state"], "held");
}
