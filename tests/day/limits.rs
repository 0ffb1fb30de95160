//! Limits on a product's sizes together, and over several sales.

use serde_json::{Value, json};

use super::delete;
use crate::flash_sale::steps::{
    Gate, RESERVE, amend, cart, deadlocks, insist, open_sale, pass, put_sale, rush, second_process, steer, story, tally,
};
use crate::support::World;
use crate::support::internals::{clock, damage};

const SALES: [&str; 3] = ["morning", "noon", "evening"];

/// Three sales, each of three sizes of a shoe and of a hat, under a daily limit.
async fn day(world: &World, daily: i64) {
    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": daily})).await.expect(201);
    for sale in SALES {
        let terms =
            json!({"limit_per_buyer": null, "limit_per_group": 1, "limits": ["daily"], "each": {"group": "shoe"}});
        open_sale(world, sale, &["S", "M", "L"], 500, terms).await;
        world.stock("HAT", 500).await;
        put_sale(world, sale, json!({"items": [{"sku": "HAT", "quantity": 500}]})).await.expect(200);
    }
}

#[tokio::test]
async fn a_group_is_one_product_in_any_size() {
    let world = World::without_workers().await;
    day(&world, 100).await;
    world.reserve("small", "u", Some("morning"), "S", 1).await.expect(201);
    let refusal = world.reserve("medium", "u", Some("morning"), "M", 1).await.refused(409, "limit_reached");
    assert_eq!([&refusal["group"], &refusal["sale"], &refusal["reservations"][0]], ["shoe", "morning", "small"]);
    assert_eq!(world.sql.call("reserve('large', 'u', 'L', sale => 'morning')").await["group"], "shoe");
    let both = cart("both", "v", Some("morning"), &[("S", 1), ("M", 1)]);
    assert_eq!(world.api.post(RESERVE, both).await.refused(409, "limit_reached")["group"], "shoe");

    // An item without a group has no such limit, and a size can be swapped.
    world.reserve("hats", "u", Some("morning"), "HAT", 5).await.expect(201);
    amend(&world, "small", json!([{"sku": "L"}])).await.expect(200);
    amend(&world, "hats", json!([{"sku": "HAT"}, {"sku": "M"}])).await.refused(409, "limit_reached");
    world.age_holds(1000).await;
    world.reserve("medium", "u", Some("morning"), "M", 1).await.expect(201);
    world.confirm("small", Some("late")).await.refused(409, "expired");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_named_limit_counts_buyers_and_identities_over_its_sales() {
    let world = World::without_workers().await;
    day(&world, 3).await;
    let hats = |id: &str, buyer: &str, sale: &str, quantity: i64| {
        let mut body = cart(id, buyer, Some(sale), &[("HAT", quantity)]);
        body["identities"] = json!(["card"]);
        world.api.post(RESERVE, body)
    };
    hats("a", "u", "morning", 2).await.expect(201);
    world.confirm("a", Some("pay")).await.expect(200);
    steer(&world, "morning", "end").await.expect(200);
    hats("b", "u", "noon", 1).await.expect(201);
    let refusal = hats("c", "u", "evening", 1).await.refused(409, "limit_reached");
    assert_eq!((&refusal["limit"], &refusal["reservations"]), (&json!("daily"), &json!(["a", "b"])));
    let refusal = hats("c", "v", "evening", 1).await.refused(409, "limit_reached");
    assert_eq!([&refusal["limit"], &refusal["identity"]], ["daily", "card"]);
    assert_eq!(world.sql.call("reserve('c', 'u', 'S', sale => 'evening')").await["limit"], "daily");

    // A lapsed hold frees its share, with no worker, and a late confirm needs it again.
    clock::pass_deadline(&world.sql, "default", "b").await;
    hats("c", "u", "evening", 1).await.expect(201);
    world.confirm("b", Some("late")).await.refused(409, "expired");
    let refund = json!({"lines": [{"sku": "HAT"}], "restore_limit": true});
    world.api.post_once("/v1/reservations/a/refunds", refund).await.expect(200);
    hats("d", "u", "noon", 1).await.expect(201);
    hats("e", "u", "noon", 1).await.refused(409, "limit_reached");
    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": 4})).await.expect(200);
    hats("e", "u", "noon", 1).await.expect(201);

    // Lowered, it takes nothing from anyone, and a cart can still shrink.
    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": 1})).await.expect(200);
    amend(&world, "e", json!([{"sku": "S"}])).await.refused(409, "limit_reached");
    world.release("e").await.expect(200);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_sale_joins_before_its_first_request_and_a_deleted_limit_starts_afresh() {
    let world = World::without_workers().await;
    day(&world, 1).await;
    open_sale(&world, "extra", &["S"], 5, json!({})).await;
    world.reserve("early", "u", Some("extra"), "S", 1).await.expect(201);
    put_sale(&world, "extra", json!({"limits": ["daily"]})).await.refused(409, "wrong_state");
    put_sale(&world, "noon", json!({"limits": ["weekly"]})).await.refused(422, "unknown_limit");
    let listed = world.api.get("/v1/limits").await.expect(200)["data"].take();
    assert_eq!(listed, json!([{"name": "daily", "limit_per_buyer": 1, "sales": ["evening", "morning", "noon"]}]));

    world.reserve("old", "u", Some("morning"), "S", 1).await.expect(201);
    delete(&world, "/v1/limits/daily").await.refused(409, "wrong_state");
    steer(&world, "morning", "end").await.expect(200);
    for sale in ["noon", "evening"] {
        assert_eq!(put_sale(&world, sale, json!({"limits": []})).await.expect(200)["limits"], json!([]));
    }
    delete(&world, "/v1/limits/daily").await.expect(200);
    world.api.get("/v1/limits/daily").await.refused(404, "not_found");

    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": 1})).await.expect(201);
    put_sale(&world, "noon", json!({"limits": ["daily"]})).await.expect(200);
    world.reserve("new", "u", Some("noon"), "S", 1).await.expect(201);
    world.release("old").await.expect(200);
    world.reserve("more", "u", Some("noon"), "HAT", 1).await.refused(409, "limit_reached");
    assert_eq!(story(&world, "limit.").await, ["changed daily"; 3]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn buyers_who_send_every_size_to_every_sale_at_once_end_at_the_limits() {
    const BUYERS: usize = 25;
    let world = World::without_workers().await;
    let (_second, other) = second_process(&world).await;
    day(&world, 2).await;
    let mut requests = Vec::new();
    for buyer in 0..BUYERS {
        for (sale, size) in SALES.iter().flat_map(|sale| ["S", "M", "L"].map(|size| (sale, size))) {
            requests.push(cart(&format!("{buyer}-{sale}-{size}"), &buyer.to_string(), Some(sale), &[(size, 1)]));
        }
    }
    let outcomes = rush(&world, &other, &requests).await;
    assert_eq!(tally(outcomes.iter().map(String::as_str)), format!("{} limit_reached, {} ok", 7 * BUYERS, 2 * BUYERS));
    let shares = "select count(*) as holds, count(distinct sale) as sales from earmark.reservations group by buyer";
    assert_eq!(world.sql.rows(shares).await, vec![json!({"holds": 2, "sales": 2}); BUYERS]);
    assert_eq!(deadlocks(&world).await, 0);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn two_sales_of_other_items_cannot_both_give_the_last_of_a_limit() {
    let world = World::without_workers().await;
    day(&world, 2).await;
    world.reserve("earlier", "old", Some("evening"), "HAT", 1).await.expect(201);
    // One buyer has a counter already, and the other has none.
    for (buyer, units) in [("old", 1), ("new", 2)] {
        let gate =
            Gate::after(&world, &format!("select earmark.reserve('a-{buyer}', '{buyer}', 'HAT', {units}, 'morning')"))
                .await;
        let rival = insist(&world.api, RESERVE, cart(&format!("b-{buyer}"), buyer, Some("noon"), &[("S", 1)]));
        assert_eq!(gate.race(1, "commit", rival).await.refused(409, "limit_reached")["limit"], "daily");
    }
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn retention_keeps_a_purchase_while_its_limit_has_a_live_sale() {
    let world = World::without_workers().await;
    day(&world, 1).await;
    world.reserve("paid", "u", Some("morning"), "S", 1).await.expect(201);
    world.sql.run("select earmark.confirm('paid'), earmark.fulfill('ship', 'paid'), earmark.end_sale('morning')").await;
    clock::backdate_last_change(&world.sql, "paid").await;
    let prune = async || -> Value {
        world.sql.run("call earmark.maintain()").await;
        world.sql.call("set_retention(key_days => 1, reservation_days => 1)").await;
        world.sql.run("call earmark.maintain()").await;
        world.sql.value("select count(*) from earmark.reservations").await
    };
    assert_eq!(prune().await, 1);
    world.reserve("again", "u", Some("noon"), "S", 1).await.refused(409, "limit_reached");
    world
        .sql
        .run("select earmark.end_sale('noon'), earmark.end_sale('evening'), earmark.set_retention(key_days => 2)")
        .await;
    assert_eq!(prune().await, 0);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_sale_that_is_reopened_joins_its_limits_afresh() {
    let world = World::without_workers().await;
    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": 1})).await.expect(201);
    open_sale(&world, "drop", &["A"], 5, json!({"limits": ["daily"], "limit_per_buyer": 9})).await;
    pass(&world, "drop", "ends_at").await;
    delete(&world, "/v1/limits/daily").await.expect(200);
    put_sale(&world, "drop", json!({"ends_at": null})).await.refused(422, "unknown_limit");
    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": 1})).await.expect(201);
    put_sale(&world, "drop", json!({"ends_at": null})).await.expect(200);
    world.reserve("two", "u", Some("drop"), "A", 2).await.refused(409, "limit_reached");
}

#[tokio::test]
async fn the_audit_finds_a_counter_that_has_the_wrong_items() {
    let world = World::without_workers().await;
    day(&world, 9).await;
    for sku in ["HAT", "S"] {
        world.reserve(sku, "u", Some("noon"), sku, 1).await.expect(201);
    }
    world.sql.run(damage::QUOTAS_OF_OTHER_ITEMS).await;
    assert_eq!(world.sql.value("select kind from earmark.audit()").await, "buyer_vs_reservations");
    world.sql.call("repair(dry_run => false)").await;
    world.reserve("M", "u", Some("noon"), "M", 1).await.refused(409, "limit_reached");
    world.assert_audit_clean().await;
}
