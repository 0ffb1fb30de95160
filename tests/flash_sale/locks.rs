//! Someone's open transaction, or a client that hangs up, troubles nobody else.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::future::{join_all, select_all};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::sleep;

use super::steps::*;
use crate::overload::client::Client;
use crate::overload::proxy::{HELD_UP, Proxy};
use crate::support::internals::{calls, clock, filler, locks, stored};
use crate::support::{ADMIN_KEY, World, eventually};

#[tokio::test]
async fn one_locked_item_stalls_no_other_item_and_no_event() {
    let world = World::new().await;
    world.sale("drop", "A", 9).await;
    world.stock("B", 30).await;
    put_sale(&world, "drop", json!({"items": [{"sku": "B", "quantity": 30}]})).await.expect(200);
    for (id, sku) in [("a-overdue", "A"), ("b-overdue", "B")] {
        world.reserve(id, id, Some("drop"), sku, 1).await.expect(201);
    }
    world.reserve("a-pays", "a-pays", Some("drop"), "A", 1).await.expect(201);
    let gate = Gate::after(&world, "select earmark.reserve('open', 'open', 'A', sale => 'drop')").await;
    world.sql.run(&clock::overdue_holds("%overdue")).await;

    // The gate stays shut throughout, and these share their batches with the ones that follow.
    let stuck = async {
        tokio::join!(
            world.reserve("a", "a", Some("drop"), "A", 1),
            world.confirm("a-pays", None),
            world.release("a-overdue"),
            world.api.post_once("/v1/items/A/adjustments", json!({"delta": 1})),
        )
    };
    let others = join_all((0..20).map(async |n| {
        let id = format!("b-{n}");
        world.reserve(&id, &id, Some("drop"), "B", 1).await.expect(201);
        if n % 2 == 0 { world.confirm(&id, None).await } else { world.release(&id).await }.expect(200);
    }));
    let (stuck, _) = tokio::join!(stuck, others);
    for reply in <[_; 4]>::from(stuck) {
        assert!(reply.headers.contains_key("retry-after"), "{reply:?}");
        reply.refused(503, "busy");
    }
    until_figures(&world, "B", [30, 0, 20, 0, 10, 0]).await;
    assert_eq!(world.events("reservation.").await.len(), 3 + 40 + 1);
    assert!(world.reserve("a-pays", "a-pays", Some("drop"), "A", 1).await.replayed());

    gate.0.run("commit").await;
    world.reserve("a", "a", Some("drop"), "A", 1).await.expect(201);
    until_figures(&world, "A", [9, 0, 6, 3, 0, 0]).await;
    world.assert_audit_clean().await;
}

/// A first wait ends after 50 ms. On Citus the wait is on a worker, so the statement's age stands for it.
async fn until_it_waits_its_turn(world: &World, function: &str) {
    let long_waits = format!(
        "select count(*) from pg_stat_activity a left join pg_locks l on l.pid = a.pid and not l.granted
         where a.datname = current_database() and a.state = 'active' and a.pid <> pg_backend_pid()
           and strpos(a.query, '{function}') > 0 and clock_timestamp() - interval '150 ms' >
               case when current_setting('citus.version', true) is null then l.waitstart else a.query_start end"
    );
    eventually("it waits its turn", async || (world.sql.value(&long_waits).await != 0).then_some(())).await;
}

#[tokio::test]
async fn a_confirm_waits_its_turn_at_an_item_that_a_long_batch_has() {
    let world = World::without_workers().await;
    world.stock("A", 10_000).await;
    let batch = world.database.session().await;
    // One statement, on Citus too, which keeps the item until the gate lets it have another.
    world.stock("B", 1).await;
    let long_batch = format!("begin isolation level read committed; {}; commit", locks::ITEMS);

    // After a second the long batch counts as an open transaction, for which nobody waits. So a slow machine may need
    // another round, but only a confirm that was seen to wait ends the test.
    let mut round = 0;
    eventually("a confirm waits its turn", async || {
        round += 1;
        let id = format!("o-{round}");
        world.reserve(&id, "u", None, "A", 1).await.expect(201);
        let gate = Gate::after(&world, &locks::item("B")).await;
        let pay = async {
            gate.until_met(1).await;
            let mut confirm = pin!(world.confirm(&id, None));
            let has_waited = tokio::select! {
                _ = &mut confirm => false,
                () = until_it_waits_its_turn(&world, "confirm_batch") => true,
            };
            gate.0.run("commit").await;
            if has_waited { Some(confirm.await.expect(200)) } else { None }
        };
        tokio::join!(batch.run(&long_batch), pay).1
    })
    .await;
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_single_write_waits_its_turn_at_a_hot_item_behind_an_old_transaction_that_only_waits() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    let (long_batch, waiter) = (world.database.session().await, world.database.session().await);
    let keep_a = format!("select pg_sleep(0.9) from ({}) locked", locks::item("A"));
    let wait_for_a = format!("{}; commit", locks::item("A"));
    long_batch.run("set default_transaction_isolation = 'read committed'").await;

    eventually("an adjustment waits its turn", async || {
        waiter.run("begin isolation level read committed; select pg_current_xact_id(), pg_sleep(1)").await;
        let adjust = async {
            let mut adjustment = pin!(world.api.post_once("/v1/items/A/adjustments", json!({"delta": 1})));
            tokio::select! {
                _ = &mut adjustment => None,
                () = until_it_waits_its_turn(&world, "earmark.adjust") => Some(adjustment.await.status),
            }
        };
        let line_up = async {
            sleep(Duration::from_millis(100)).await;
            tokio::join!(waiter.run(&wait_for_a), adjust).1
        };
        tokio::join!(long_batch.run(&keep_a), line_up).1.filter(|status| *status < 300)
    })
    .await;
}

#[tokio::test]
async fn an_item_that_a_young_statement_has_locked_in_a_savepoint_is_not_stuck_beside_one_that_is() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.stock("B", 1).await;
    let _on_b = Gate::after(&world, &locks::item("B")).await;
    let (caller, judge) = (world.database.session().await, world.database.admin_at_the_shop().await);
    caller.run("set default_transaction_isolation = 'read committed'").await;
    // A call takes its locks in a savepoint, so that it can refuse.
    let keep_a = "select pg_sleep(0.9) from earmark.adjust(gen_random_uuid()::text, 'A', 1)";

    eventually("only B is stuck", async || {
        let judged = async {
            sleep(Duration::from_millis(300)).await;
            calls::still_stuck(&judge, &["A", "B"]).await
        };
        (tokio::join!(caller.run(keep_a), judged).1 == json!(["B"])).then_some(())
    })
    .await;
}

#[tokio::test]
async fn writes_that_wait_for_one_item_leave_room_for_writes_to_others() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    // On a slow machine the writes to A may give up first, whatever room they leave.
    eventually("B is written before any write to A gives up", async || {
        let gate = Gate::after(&world, &locks::item("A")).await;
        let stuck = (0..45).map(|_| Box::pin(world.api.post_once("/v1/items/A/adjustments", json!({"delta": 1}))));
        let other = async {
            gate.until_met(2).await;
            world.api.put("/v1/items/B", json!({})).await.status
        };
        let status = tokio::select! {
            _ = select_all(stuck) => None,
            status = other => Some(status),
        };
        gate.0.run("commit").await;
        status.filter(|status| *status < 300)
    })
    .await;
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn taking_back_an_overdue_hold_locks_no_item_of_its_batch_neighbours() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.stock("B", 1).await;
    let batch = json!(["A", "B"].map(|sku| json!({"id": sku, "buyer": "u", "lines": [{"sku": sku}]})));
    world.sql.run(&format!("select earmark.reserve_many('{batch}')")).await;
    world.age_holds(1000).await;

    let gate = Gate::after(&world, "select earmark.reserve('a', 'v', 'A')").await;
    world.reserve("b", "v", None, "B", 1).await.expect(201);
    gate.0.run("commit").await;
    world.assert_audit_clean().await;
    world.sql.run("call earmark.maintain()").await;
    assert_eq!([world.figures("A").await, world.figures("B").await], [[1, 0, 0, 1, 0, 0]; 2]);
}

#[tokio::test]
async fn requests_that_waited_for_a_lock_keep_their_order() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    world.stock("B", 10).await;
    put_sale(&world, "drop", json!({"items": [{"sku": "B", "quantity": 10}]})).await.expect(200);
    let gate = Gate::after(&world, &locks::item("A")).await;

    let mut waiters = Vec::new();
    for n in 0..5 {
        let api = world.api.clone();
        waiters.push(tokio::spawn(async move { api.post(RESERVE, unit(&format!("a-{n}"), Some("drop"), "A")).await }));
        // Two round trips through the same lane, by which time the waiter has had its first try.
        for step in 0..2 {
            world.api.post(RESERVE, unit(&format!("b-{n}-{step}"), Some("drop"), "B")).await.expect(201);
        }
    }
    gate.0.run("commit").await;
    let replies = join_all(waiters).await;
    // On a very slow machine the earliest may have given up.
    let outcomes: Vec<&str> =
        replies.iter().map(|reply| outcome(reply.as_ref().unwrap())).skip_while(|outcome| *outcome == "busy").collect();
    assert!(outcomes[0] == "ok" && outcomes[1..].iter().all(|outcome| *outcome == "sold_out"), "{outcomes:?}");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn overdue_holds_of_a_locked_item_are_not_written_to_again_and_again() {
    let world = World::without_workers().await;
    world.stock("Z", 20).await;
    world.sql.run("select earmark.reserve('z-' || n, 'u', 'Z') from generate_series(1, 20) n").await;
    world.age_holds(1000).await;
    let gate = Gate::on_items(&world).await;

    let before = stored::hold_versions(&world.sql).await;
    world.sql.run("call earmark.maintain()").await;
    world.reserve("new", "v", None, "Z", 1).await.refused(503, "busy");
    assert_eq!(stored::hold_versions(&world.sql).await, before);
    gate.0.run("commit").await;
    world.reserve("new", "v", None, "Z", 1).await.expect(201);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn many_old_deadlines_do_not_hide_an_overdue_hold() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.sql.run(&filler::stale_deadlines(7)).await;
    world.reserve("overdue", "u", None, "A", 1).await.expect(201);
    world.age_holds(1000).await;
    assert_eq!(world.sql.call("reserve('next', 'v', 'A')").await["outcome"], "ok");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn the_feed_skips_no_late_commit() {
    let world = World::new().await;
    for sku in ["A", "B", "C"] {
        world.stock(sku, 5).await;
    }
    let start = world.events("").await.len();
    let late = Gate::after(&world, "select earmark.reserve('late', 'u', 'A')").await;
    let undone = Gate::after(&world, "select earmark.reserve('undone', 'u', 'B')").await;
    world.reserve("early", "u", None, "C", 1).await.expect(201);

    let mut after = start.to_string();
    for (position, expected) in [(start + 1, "early"), (start + 2, "late")] {
        let page = world.api.get(&format!("/v1/events?after={after}&wait=30")).await.expect(200);
        let [event] = &page["data"].as_array().unwrap()[..] else { panic!("{page}") };
        assert_eq!(event["subject"], expected);
        assert_eq!(event["sequence"].as_str().unwrap().parse(), Ok(position));
        after = page["next"].to_string().replace('"', "");
        if expected == "early" {
            undone.0.run("rollback").await;
            late.0.run("commit").await;
        }
    }
    assert_eq!(story(&world, "reservation.").await, ["held early", "held late"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn hang_ups_do_not_poison_a_pool_of_one() {
    let world = World::with(&["--pool-size", "1"]).await;
    world.stock("A", 100).await;
    for (path, body) in [(RESERVE, unit("gone", None, "A")), ("/v1/items/A/adjustments", json!({"delta": 1}))] {
        let gate = Gate::on_items(&world).await;
        let body = body.to_string();
        let request = format!(
            "POST {path} HTTP/1.1\r\nhost: earmark\r\nauthorization: Bearer {ADMIN_KEY}\r\nidempotency-key: gone\r\n\
             content-length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut clients = Vec::new();
        for cut in [0, 0, 0, 5] {
            let mut client = TcpStream::connect(world.api.url.trim_start_matches("http://")).await.unwrap();
            client.write_all(&request.as_bytes()[..request.len() - cut]).await.unwrap();
            clients.push(client);
        }
        gate.until_met(1).await;
        drop(clients);
        gate.0.run("commit").await;

        let id = format!("after-{}", path.len());
        world.reserve(&id, "u", None, "A", 1).await.expect(201);
        assert_eq!(world.sql.call(&format!("get_reservation('{id}')")).await["state"], "held");
    }
    let open = "select count(*) from pg_stat_activity where datname = current_database() and state like 'idle in%'";
    eventually("nothing idles in a transaction", async || (world.sql.value(open).await == 0).then_some(())).await;
    world.assert_audit_clean().await;
}

/// Otherwise clients that time out would have an overloaded Postgres start one cold backend after another.
#[tokio::test]
async fn a_hang_up_shortly_before_the_answer_costs_no_connection() {
    /// How long the pool lets an abandoned statement go on.
    const GRACE: Duration = Duration::from_secs(1);

    // Only the clock decides whether a round counts, and the first that counts is judged.
    let opened = eventually("a statement ends within the grace period", async || {
        let (world, proxy) = Proxy::world(&["--no-workers", "--pool-size", "1"]).await;
        world.stock("A", 1).await;
        // The proxy holds the statement up. A lock would not, since the API waits for one only briefly at a time.
        let mut client = Client::connect(&world).await;
        let head = "POST /v1/items/A/adjustments HTTP/1.1\r\nhost: earmark\r\ncontent-length: 11";
        let keys = format!("authorization: Bearer {ADMIN_KEY}\r\nidempotency-key: {HELD_UP}");
        client.send(&format!("{head}\r\n{keys}\r\n\r\n{}", json!({"delta": 1}))).await;
        proxy.until_holding(1).await;

        let (before, hung_up) = (proxy.accepted(), Instant::now());
        client.0.shutdown().await.unwrap();
        // The server closes its side once it has dropped the request.
        let was_dropped = client.until_closed().await.is_empty();
        proxy.let_through();
        world.api.get("/v1/items/A").await.expect(200);
        (was_dropped && hung_up.elapsed() < GRACE).then(|| proxy.accepted() - before)
    })
    .await;
    assert_eq!(opened, 0, "connections to the database were opened");
}

#[tokio::test]
async fn an_open_edit_of_tomorrows_sale_does_not_hold_up_todays() {
    let world = World::new().await;
    world.sale("today", "A", 9).await;
    for sku in ["A", "B"] {
        world.stock(sku, 10).await;
    }
    let items = json!([{"sku": "A", "quantity": 5}, {"sku": "B", "quantity": 5}]);
    put_sale(&world, "tomorrow", json!({"starts_at": "2999-01-01T00:00:00Z", "items": items})).await.expect(201);
    let edits = [
        "put_sale('tomorrow', limit_per_buyer => 3, starts_at => '2999-01-02Z', mode => 'queue')",
        r#"put_sale('tomorrow', '[{"sku": "A", "quantity": 5, "limit_per_buyer": 2}, {"sku": "B", "quantity": 7}]')"#,
        "pause_sale('tomorrow')",
    ];
    for (n, edit) in edits.into_iter().enumerate() {
        let gate = Gate::after(&world, "").await;
        assert_eq!(gate.0.call(edit).await["outcome"], "ok");
        let id = format!("o-{n}");
        world.reserve(&id, &id, Some("today"), "A", 1).await.expect(201);
        world.confirm(&id, None).await.expect(200);
        world.reserve(&format!("plain-{n}"), "u", None, "A", 1).await.expect(201);
        gate.0.run("commit").await;
    }
    assert_eq!(world.figures("B").await[2], 7);
    world.assert_audit_clean().await;
}
