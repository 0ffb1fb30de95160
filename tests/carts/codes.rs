//! Access codes and presales.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{browser, cart_of};
use crate::day::{delete, in_hours};
use crate::flash_sale::steps::{
    RESERVE, amend, deadlocks, line, open_sale, outcome, pass, put_sale, rush, second_process, steer, tally, unit,
};
use crate::support::internals::clock;
use crate::support::{Reply, World};

const CODES: &str = "/v1/sales/drop/codes";

async fn shop(terms: Value, codes: Value) -> World {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A", "B"], 1000, terms).await;
    world.api.post_once(CODES, codes).await.expect(201);
    world
}

fn with_code(mut body: Value, code: &str) -> Value {
    body["code"] = code.into();
    body
}

async fn enter(world: &World, id: &str, code: &str) -> Reply {
    world.api.post(RESERVE, with_code(unit(id, Some("drop"), "A"), code)).await
}

async fn uses(world: &World) -> Value {
    world.api.get(CODES).await.expect(200)["data"][0]["uses"].take()
}

#[tokio::test]
async fn a_presale_takes_only_codes_and_the_sale_itself_needs_none() {
    let terms = json!({"presale_at": in_hours(1), "starts_at": in_hours(2)});
    let world = shop(terms, json!({"codes": ["Früh-Vogel 1"], "max_uses": 2})).await;
    enter(&world, "a", "Früh-Vogel 1").await.refused(409, "sale_not_started");
    pass(&world, "drop", "presale_at").await;
    assert_eq!(enter(&world, "a", " ").await.refused(409, "sale_not_started")["sale"], "drop");
    enter(&world, "a", "FRUHVOGEL1").await.refused(409, "code_invalid");
    enter(&world, "a", " FRÜH vogel\u{2011}１\n").await.expect(201);
    assert!(enter(&world, "a", "frühvogel1").await.replayed());
    assert_eq!(world.sql.call("reserve('b', 'b', 'A', sale => 'drop', code => 'FRÜHVOGEL1')").await["outcome"], "ok");
    assert_eq!(enter(&world, "c", "frühvogel1").await.refused(409, "code_used_up")["sale"], "drop");
    amend(&world, "a", json!([{"sku": "B"}])).await.expect(200);
    assert_eq!(uses(&world).await, 2);

    // Release and expiry give a use back, with no worker, and a late confirm needs one again.
    world.release("a").await.expect(200);
    enter(&world, "c", "frühvogel1").await.expect(201);
    clock::pass_deadline(&world.sql, "default", "b").await;
    world.api.post(RESERVE, with_code(unit("d", Some("drop"), "B"), "frühvogel1")).await.expect(201);
    world.confirm("b", None).await.refused(409, "expired");
    world.release("d").await.expect(200);
    world.confirm("b", None).await.expect(200);

    pass(&world, "drop", "starts_at").await;
    for (id, code) in [("e", "frühvogel1"), ("f", "wrong"), ("g", "")] {
        enter(&world, id, code).await.expect(201);
    }
    assert_eq!(uses(&world).await, 2);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn codes_are_made_listed_and_revoked() {
    let world = shop(json!({"code_required": true}), json!({"codes": ["0-OLD"], "expires_at": in_hours(-1)})).await;
    let made = world.api.post_keyed(CODES, "k", json!({"count": 250})).await.expect(201);
    let again = world.api.post_keyed(CODES, "k", json!({"count": 250})).await;
    assert!(again.replayed() && again.body == made);
    let code = |n: usize| made["codes"][n].as_str().unwrap();
    let (mut listed, mut after) = (Vec::new(), String::new());
    loop {
        let page = world.api.get(&format!("{CODES}?{after}")).await.expect(200);
        listed.extend(page["data"].as_array().unwrap().iter().map(|entry| entry["code"].clone()));
        let Some(next) = page["next"].as_str() else { break };
        after = format!("after={next}");
    }
    assert!(listed.len() == 251 && made["codes"].as_array().unwrap().iter().all(|code| listed.contains(code)));

    world.api.post(CODES, json!({"count": 1})).await.refused(400, "idempotency_key_required");
    for bad in [
        json!({}),
        json!({"count": 1, "codes": ["x"]}),
        json!({"codes": ["a-b", "AB"]}),
        json!({"codes": ["new", "0old"]}),
        json!({"codes": ["-"]}),
    ] {
        world.api.post_once(CODES, bad).await.refused(400, "invalid_request");
    }
    world.api.post(RESERVE, unit("a", Some("drop"), "A")).await.refused(409, "code_required");
    for wrong in ["0-OLD", "new"] {
        enter(&world, "a", wrong).await.refused(409, "code_invalid");
    }
    enter(&world, "a", code(0)).await.expect(201);
    for n in 0..2 {
        let revoked = delete(&world, &format!("{CODES}/{}", code(n).to_lowercase())).await.expect(200);
        assert!(revoked["revoked_at"].is_string() && revoked["uses"] == 1 - n, "{revoked}");
        enter(&world, "b", code(n)).await.refused(409, "code_invalid");
    }
    assert!(delete(&world, &format!("{CODES}/{}", code(0))).await.replayed());
    delete(&world, &format!("{CODES}/none")).await.refused(404, "not_found");
    world.confirm("a", None).await.expect(200);

    // Whoever reads the feed learns no code that still works.
    let feed = Value::from(world.events("").await).to_string();
    assert!((0..250).all(|n| !feed.contains(code(n))), "a code is in the feed");
    steer(&world, "drop", "end").await.expect(200);
    world.api.post_once(CODES, json!({"count": 1})).await.refused(409, "sale_ended");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn each_sale_that_needs_the_code_must_know_it_and_no_amendment_gets_in_without() {
    let world = shop(json!({"code_required": true}), json!({"codes": ["VIP"], "max_uses": 5})).await;
    open_sale(&world, "hats", &["HAT"], 5, json!({"code_required": true})).await;
    world.stock("SOCKS", 5).await;
    let (shoe, hat, socks) = (line("A", Some("drop"), 1), line("HAT", Some("hats"), 1), line("SOCKS", None, 1));
    let both = with_code(cart_of("o", "u", &[shoe.clone(), hat.clone()]), "vip");
    assert_eq!(world.api.post(RESERVE, both.clone()).await.refused(409, "code_invalid")["sale"], "hats");
    world.api.post_once("/v1/sales/hats/codes", json!({"codes": ["VIP"]})).await.expect(201);
    world.api.post(RESERVE, both).await.expect(201);

    world.api.post(RESERVE, cart_of("p", "v", std::slice::from_ref(&socks))).await.expect(201);
    amend(&world, "p", json!([hat, socks])).await.refused(409, "code_required");
    let with_hat = |code: &str| world.api.put("/v1/reservations/p/lines", json!({"lines": [hat], "code": code}));
    with_hat("vip").await.refused(409, "code_used_up");
    amend(&world, "o", json!([shoe])).await.expect(200);
    with_hat("vip").await.expect(200);
    amend(&world, "o", json!([shoe, hat])).await.refused(409, "code_used_up");
    let other = json!({"lines": [hat, shoe], "code": "other"});
    world.api.put("/v1/reservations/p/lines", other).await.refused(400, "invalid_request");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_waiter_has_a_use_until_it_is_rejected_and_is_served_in_the_presale() {
    let terms = json!({"mode": "queue", "presale_at": in_hours(-1), "starts_at": in_hours(1)});
    let world = shop(terms, json!({"codes": ["VIP"], "max_uses": 2})).await;
    put_sale(&world, "drop", json!({"items": [{"sku": "A", "quantity": 1}]})).await.expect(200);
    for id in ["first", "second"] {
        enter(&world, id, "vip").await.expect(202);
    }
    enter(&world, "third", "vip").await.refused(409, "code_used_up");
    world.sql.run("call earmark.maintain()").await;
    world.confirm("first", None).await.expect(200);
    assert_eq!((world.state("second").await, uses(&world).await), (json!("rejected"), json!(1)));
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn five_hundred_with_a_code_of_ten_uses_get_ten_holds() {
    let world = shop(json!({"code_required": true}), json!({"codes": ["TEN"], "max_uses": 10})).await;
    let (_second, other) = second_process(&world).await;
    for round in 0..2 {
        let requests =
            (0..500).map(|n| with_code(unit(&format!("{round}-{n}"), Some("drop"), ["A", "B"][n / 2 % 2]), "ten"));
        let outcomes = rush(&world, &other, &requests.collect::<Vec<_>>()).await;
        assert_eq!(tally(outcomes.iter().map(String::as_str)), "490 code_used_up, 10 ok", "round {round}");
        world.age_holds(1000).await;
    }
    assert_eq!(deadlocks(&world).await, 0);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_tokens_wrong_guesses_are_limited_however_many_come_at_once() {
    let world =
        shop(json!({"code_required": true, "limit_per_buyer": null}), json!({"codes": ["VIP"], "max_uses": 99})).await;
    let (honest, guesser) = (browser(&world, "honest", "drop").await, browser(&world, "guesser", "drop").await);
    let asking = |n: usize, code: &str| json!({"id": n, "lines": [{"sku": "A"}], "code": code});
    let guesses = join_all((0..40).map(|n| guesser.post(RESERVE, asking(n, &format!("guess-{n}"))))).await;
    assert_eq!(tally(guesses.iter().map(outcome)), "10 code_invalid, 30 rate_limited");
    assert_eq!(guesser.post(RESERVE, asking(99, "vip")).await.refused(429, "rate_limited")["policy"], "code");
    for n in 0..15 {
        honest.post(RESERVE, asking(n, "vip")).await.expect(201);
    }
    honest.get(CODES).await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_late_confirm_needs_no_code_once_the_sale_is_open_to_all() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A"], 9, json!({"presale_at": in_hours(-1), "starts_at": in_hours(1)})).await;
    world.api.post_once("/v1/sales/drop/codes", json!({"codes": ["VIP"], "max_uses": 2})).await.expect(201);
    for id in ["early", "late"] {
        enter(&world, id, "VIP").await.expect(201);
    }
    world.age_holds(3600).await;
    delete(&world, "/v1/sales/drop/codes/VIP").await.expect(200);
    world.confirm("early", Some("p-1")).await.refused(409, "expired");
    put_sale(&world, "drop", json!({"presale_at": null, "starts_at": null})).await.expect(200);
    world.confirm("late", Some("p-2")).await.expect(200);
    world.assert_audit_clean().await;
}
