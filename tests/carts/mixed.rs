//! Carts that mix sales and ordinary stock.

use chrono::DateTime;
use serde_json::{Value, json};

use super::{browser, cart_of, each, reserve, settle};
use crate::day::in_hours;
use crate::flash_sale::steps::{
    Gate, RESERVE, amend, cart, deadlocks, insist, line, open_sale, put_sale, rush, second_process, steer, tally,
};
use crate::support::World;
use crate::support::internals::clock;

fn shoe() -> Value {
    line("SHOE", Some("drop"), 1)
}

fn socks(quantity: i64) -> Value {
    line("SOCKS", None, quantity)
}

async fn shop(drop: Value) -> World {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["SHOE"], 3, drop).await;
    open_sale(&world, "hats", &["HAT"], 3, json!({"hold_seconds": 60})).await;
    world.stock("SOCKS", 5).await;
    world
}

fn seconds_held(reservation: &Value) -> i64 {
    let time = |field: &str| DateTime::parse_from_rfc3339(reservation[field].as_str().unwrap()).unwrap();
    (time("expires_at") - time("created_at")).num_seconds()
}

async fn ids_in(world: &World, query: &str) -> Vec<Value> {
    let page = world.api.get(&format!("{RESERVE}?{query}")).await.expect(200);
    page["data"].as_array().unwrap().iter().map(|found| found["id"].clone()).collect()
}

#[tokio::test]
async fn each_sale_judges_its_own_lines_and_all_are_held_or_none() {
    let world = shop(json!({"hold_seconds": 3600})).await;
    let hat = line("HAT", Some("hats"), 1);
    let held = reserve(&world, "o", "u", &[socks(3), shoe()]).await.expect(201);
    assert_eq!((&held["sale"], each(&held, "sale"), seconds_held(&held)), (&Value::Null, json!(["drop", null]), 3600));
    let again = json!([{"sku": "SOCKS", "quantity": 3}, shoe()]);
    assert_eq!(world.sql.call(&format!("reserve('o', 'u', lines => '{again}')")).await["outcome"], "replayed");
    reserve(&world, "o", "u", &[socks(3), line("SHOE", None, 1)]).await.refused(422, "idempotency_conflict");
    assert_eq!(each(&world.events("reservation.held").await[0]["data"], "sale"), json!(["drop", null]));

    let refusal = reserve(&world, "p", "u", &[hat.clone(), shoe()]).await.refused(409, "limit_reached");
    assert_eq!((&refusal["sale"], &refusal["reservations"]), (&json!("drop"), &json!(["o"])));
    world.reserve("p", "u", Some("drop"), "SHOE", 1).await.refused(409, "limit_reached");
    let refusal = reserve(&world, "p", "v", &[shoe(), socks(3)]).await.refused(409, "sold_out");
    assert_eq!((refusal.get("sale"), &refusal["lines"][0]["sku"]), (None, &json!("SOCKS")));
    steer(&world, "hats", "pause").await.expect(200);
    assert_eq!(reserve(&world, "p", "v", &[hat.clone(), shoe()]).await.refused(409, "sale_paused")["sale"], "hats");
    reserve(&world, "p", "v", &[line("SHOE", Some("none"), 1)]).await.refused(422, "unknown_sale");
    world
        .api
        .post(RESERVE, json!({"id": "p", "buyer": "v", "sale": "none", "lines": [socks(1)]}))
        .await
        .refused(422, "unknown_sale");
    assert_eq!([world.figures("SHOE").await[3], world.figures("HAT").await[3]], [1, 0]);

    steer(&world, "hats", "resume").await.expect(200);
    let body = json!({"id": "p", "buyer": "v", "sale": "drop", "lines": [{"sku": "SHOE"}, hat, socks(1)]});
    let held = world.api.post(RESERVE, body).await.expect(201);
    assert_eq!(
        (&held["sale"], each(&held, "sale"), seconds_held(&held)),
        (&json!("drop"), json!(["hats", "drop", null]), 60)
    );
    assert_eq!(ids_in(&world, "sale=drop").await, ["o", "p"]);
    for query in ["sale=hats", "sale=hats&state=held", "sale=hats&buyer=v", "buyer=v"] {
        assert_eq!(ids_in(&world, query).await, ["p"], "{query}");
    }
    assert_eq!(ids_in(&world, "").await, ["o", "p"]);
    assert_eq!(world.sql.value("select count(*) from earmark.reservations").await, 2);

    // With no worker, a lapsed cart frees its share of each sale.
    clock::pass_deadline(&world.sql, "default", "o").await;
    world.reserve("q", "u", Some("drop"), "SHOE", 1).await.expect(201);
    world.confirm("o", Some("late")).await.refused(409, "expired");
    assert_eq!(world.api.post("/v1/releases", json!({"sale": "hats"})).await.expect(200)["released"], 1);
    assert_eq!(world.figures("SOCKS").await, [5, 5, 0, 0, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn each_freed_unit_of_one_sku_goes_back_to_where_it_came_from() {
    let world = shop(json!({})).await;
    world.stock("SHOE", 2).await;
    let both = [shoe(), line("SHOE", None, 2)];
    reserve(&world, "o", "u", &both).await.expect(201);
    world.confirm("o", None).await.expect(200);
    let refunded = settle(&world, "o", "refunds", json!([shoe()])).await.expect(200);
    assert_eq!((each(&refunded, "sale"), each(&refunded, "refunded")), (json!([null, "drop"]), json!([0, 1])));
    settle(&world, "o", "refunds", json!([shoe()])).await.refused(409, "exceeds_purchase");
    settle(&world, "o", "refunds", json!([{"sku": "SHOE"}])).await.expect(200);
    assert_eq!(world.figures("SHOE").await, [5, 1, 3, 0, 1, 0]);
    assert_eq!(
        each(&json!({"lines": world.events("reservation.refunded").await[0]["data"]["changed_lines"]}), "sale"),
        json!(["drop"])
    );

    // After the end both lines draw on ordinary stock, which must have enough for the two.
    reserve(&world, "late", "v", &[shoe(), line("SHOE", None, 1)]).await.expect(201);
    world.age_holds(1000).await;
    steer(&world, "drop", "end").await.expect(200);
    world.sql.run("call earmark.maintain()").await;
    world.reserve("rival", "w", None, "SHOE", 3).await.expect(201);
    world.confirm("late", None).await.refused(409, "expired");
    world.release("rival").await.expect(200);
    world.confirm("late", None).await.expect(200);
    assert_eq!(world.api.get("/v1/sales/drop").await.expect(200)["items"][0]["sold"], 1);
    settle(&world, "late", "fulfillments", json!([{"sku": "SHOE", "quantity": 2}])).await.expect(200);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_winner_adds_socks_and_no_amendment_gets_round_a_draw_or_a_queue() {
    let world = shop(json!({"mode": "draw", "draws_at": in_hours(1)})).await;
    reserve(&world, "cheat", "c", &[shoe(), socks(1)]).await.refused(400, "invalid_request");
    assert_eq!(reserve(&world, "winner", "w", &[shoe()]).await.expect(202)["position"], 1);
    assert_eq!(world.sql.call(&format!("reserve('second', 's', lines => '[{}]')", shoe())).await["position"], 2);
    reserve(&world, "cheat", "c", &[socks(1)]).await.expect(201);
    let in_the_sale = json!({"id": "inside", "buyer": "i", "sale": "drop", "lines": [socks(1)]});
    world.api.post(RESERVE, in_the_sale).await.expect(201);
    for terms in [json!({}), json!({"draws_at": in_hours(0)}), json!({"mode": "queue"})] {
        put_sale(&world, "drop", terms).await.expect(200);
        for id in ["cheat", "inside"] {
            assert_eq!(amend(&world, id, json!([shoe(), socks(1)])).await.refused(409, "wrong_state")["sale"], "drop");
        }
    }

    amend(&world, "winner", json!([shoe(), socks(2)])).await.expect(200);
    // A line of a sale brings that sale's hold time, and its limit.
    let hat = |quantity| line("HAT", Some("hats"), quantity);
    amend(&world, "winner", json!([shoe(), hat(2)])).await.refused(409, "limit_reached");
    assert!(seconds_held(&amend(&world, "winner", json!([shoe(), hat(1)])).await.expect(200)) < 600);
    assert_eq!(ids_in(&world, "sale=hats").await, ["winner"]);
    world.reserve("more", "w", Some("hats"), "HAT", 1).await.refused(409, "limit_reached");
    amend(&world, "winner", json!([socks(1)])).await.expect(200);
    assert!(ids_in(&world, "sale=hats").await.is_empty());
    world.reserve("more", "w", Some("hats"), "HAT", 1).await.expect(201);
    amend(&world, "winner", json!([shoe()])).await.refused(409, "wrong_state");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_token_reaches_no_other_sale_and_no_ordinary_stock() {
    let world = shop(json!({})).await;
    let buyer = browser(&world, "u", "drop").await;
    for other in [socks(1), line("HAT", Some("hats"), 1), line("SHOE", None, 1)] {
        buyer.post(RESERVE, json!({"id": "o", "lines": [{"sku": "SHOE"}, other]})).await.refused(403, "forbidden");
        buyer.post(RESERVE, json!({"id": "o", "sale": null, "lines": [other]})).await.refused(403, "forbidden");
    }
    buyer.post(RESERVE, json!({"id": "o", "lines": [{"sku": "SOCKS"}]})).await.refused(422, "unknown_item");
    let held = buyer.post(RESERVE, json!({"id": "o", "lines": [shoe()]})).await.expect(201);
    let path = format!("{RESERVE}/{}/lines", held["id"].as_str().unwrap());
    buyer.put(&path, json!({"lines": [socks(1)]})).await.refused(403, "forbidden");

    // It lists only what it may read: carts whose own sale is its own.
    world.release(held["id"].as_str().unwrap()).await.expect(200);
    reserve(&world, "by-the-shop", "u", &[shoe(), socks(1)]).await.expect(201);
    buyer.get(&format!("{RESERVE}/by-the-shop")).await.refused(404, "not_found");
    assert_eq!(buyer.get(RESERVE).await.expect(200)["data"].as_array().unwrap().len(), 1);
    assert_eq!(world.figures("SOCKS").await[3], 1);
}

#[tokio::test]
async fn a_first_hold_and_a_line_from_another_cart_cannot_both_take_a_limit() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["SHOE", "BOOT"], 50, json!({})).await;
    let request = |is_own: bool, id: &str, buyer: &str, sku: &str| match is_own {
        true => cart(id, buyer, Some("drop"), &[(sku, 1)]),
        false => cart_of(id, buyer, &[line(sku, Some("drop"), 1)]),
    };
    for n in 0..8 {
        // The two share their buyer, or else an identity.
        let (buyer, card) = (format!("u{n}"), format!("card{n}"));
        let first = request(n % 2 == 0, "", "", "SHOE");
        let call = format!(
            "select earmark.reserve('a{n}', '{buyer}', sale => nullif('{}', ''), lines => '{}', identities => '{{{card}}}')",
            first["sale"].as_str().unwrap_or_default(),
            first["lines"]
        );
        let mut rival = request(n / 2 % 2 == 0, &format!("b{n}"), if n < 4 { &buyer } else { "other" }, "BOOT");
        rival["identities"] = if n < 4 { json!([]) } else { json!([card]) };
        let gate = Gate::after(&world, &call).await;
        gate.race(1, "commit", insist(&world.api, RESERVE, rival)).await.refused(409, "limit_reached");
    }
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn carts_that_name_two_sales_in_either_order_never_deadlock_or_half_succeed() {
    let world = World::without_workers().await;
    let (_second, other) = second_process(&world).await;
    open_sale(&world, "one", &["A", "Z"], 40, json!({"limit_per_buyer": 2})).await;
    open_sale(&world, "two", &["A", "Z"], 30, json!({"limit_per_buyer": 2})).await;
    let requests = (0..300).map(|n| {
        let [first, second] = if n % 2 == 0 { ["one", "two"] } else { ["two", "one"] };
        let mut body =
            cart_of(&format!("o{n}"), &format!("u{}", n / 3), &[line("A", Some(first), 1), line("Z", Some(second), 1)]);
        body["sale"] = json!([Some(first), Some(second), None][n % 3]);
        body
    });
    let outcomes = rush(&world, &other, &requests.collect::<Vec<_>>()).await;
    let summary = tally(outcomes.iter().map(String::as_str));
    assert!(outcomes.iter().all(|code| ["ok", "sold_out", "limit_reached"].contains(&&**code)), "{summary}");
    assert_eq!(outcomes.iter().filter(|code| *code == "ok").count(), 60, "{summary}");
    assert_eq!([world.figures("A").await, world.figures("Z").await], [[70, 0, 10, 60, 0, 0]; 2]);
    let most = "select max(n) from (select count(*) as n from earmark.reservations group by buyer) b";
    assert!(world.sql.value(most).await.as_i64().unwrap() <= 2);
    assert_eq!(deadlocks(&world).await, 0);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn retention_removes_a_mixed_cart_once_all_of_its_sales_have_ended() {
    let world = shop(json!({})).await;
    let mut body = cart_of("o", "u", &[shoe(), line("HAT", Some("hats"), 1), socks(1)]);
    body["identities"] = json!(["card"]);
    world.api.post(RESERVE, body).await.expect(201);
    world.sql.run("select earmark.confirm('o'), earmark.fulfill('ship', 'o')").await;
    clock::backdate_last_change(&world.sql, "o").await;
    for (days, sale, left) in [(1, "drop", 1), (2, "hats", 0)] {
        steer(&world, sale, "end").await.expect(200);
        world.sql.run("call earmark.maintain()").await;
        world.sql.call(&format!("set_retention(key_days => {days}, reservation_days => {days})")).await;
        world.sql.run("call earmark.maintain()").await;
        assert_eq!(world.sql.value("select count(*) from earmark.reservations").await, left);
    }
    let rows = "select (select count(*) from earmark_core.reservations) + (select count(*) from earmark_core.quotas)
                     + (select count(*) from earmark_core.identity_uses) + (select count(*) from earmark_core.arrivals)";
    assert_eq!(world.sql.value(rows).await, 0);
    world.assert_audit_clean().await;
}
