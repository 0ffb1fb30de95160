//! Paid units that are swapped for others.

use futures_util::future::join_all;
use serde_json::json;

use super::{buy, exchange, fields, listed, refused_for, step};
use crate::access::snapshot::snapshot;
use crate::flash_sale::steps::{Gate, deadlocks, open_sale, outcome, put_sale, second_process, steer, tally};
use crate::support::World;

#[tokio::test]
async fn a_size_is_exchanged_under_a_limit_of_one() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["M", "L"], 2, json!({"each": {"group": "shoe"}, "limit_per_group": 1})).await;
    buy(&world, "o", "u", Some("drop"), &[("M", 1)]).await;
    let body = json!({"from": [{"sku": "M"}], "to": [{"sku": "L"}], "reason": "too small"});
    let order = world.api.post_keyed("/v1/reservations/o/exchanges", "k", body.clone()).await.expect(200);
    assert_eq!((&order["state"], fields(&order["lines"], "sku")), (&json!("confirmed"), vec![json!("L")]));
    assert_eq!([world.figures("M").await, world.figures("L").await], [[2, 0, 2, 0, 0, 0], [2, 0, 1, 0, 1, 0]]);
    let repeat = world.api.post_keyed("/v1/reservations/o/exchanges", "k", body).await;
    assert!(repeat.replayed() && repeat.body == order, "{repeat:?}");

    let [event] = world.events("reservation.exchanged").await.try_into().unwrap();
    let data = &event["data"];
    assert_eq!([&data["from"][0]["sku"], &data["to"][0]["sku"], &data["reason"]], ["M", "L", "too small"]);
    assert_eq!(listed(&world, "/v1/reservations/o/ledger", "kind").await, ["hold", "confirm", "exchange", "exchange"]);
    world.reserve("more", "u", Some("drop"), "M", 1).await.refused(409, "limit_reached");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_refused_one_changes_nothing() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["M", "L", "XL"], 2, json!({"limit_per_buyer": 2})).await;
    buy(&world, "o", "u", Some("drop"), &[("M", 2)]).await;
    buy(&world, "rival", "v", Some("drop"), &[("XL", 2)]).await;
    world.reserve("held", "w", Some("drop"), "L", 1).await.expect(201);
    step(&world, "o", "fulfillments", json!({"lines": [{"sku": "M"}]})).await.expect(200);
    let before = snapshot(&world.sql, "default").await;
    let one = |sku| json!([{"sku": sku}]);
    for (id, from, to, code) in [
        ("o", one("M"), one("XL"), "sold_out"),
        ("o", one("M"), json!([{"sku": "L"}, {"sku": "M"}]), "limit_reached"),
        ("o", json!([{"sku": "M", "quantity": 2}]), one("L"), "exceeds_purchase"),
        ("o", one("L"), one("M"), "exceeds_purchase"),
        ("o", one("M"), one("none"), "unknown_item"),
        ("o", one("M"), json!([]), "invalid_request"),
        ("held", one("L"), one("M"), "wrong_state"),
        ("none", one("L"), one("M"), "not_found"),
    ] {
        let refusal = step(&world, id, "exchanges", json!({"from": from, "to": to})).await;
        assert_eq!(refusal.code(), code, "{from} for {to}: {}", refusal.body);
    }
    assert_eq!(snapshot(&world.sql, "default").await, before);

    let order = exchange(&world, "o", "M", "L").await.expect(200);
    assert_eq!([fields(&order["lines"], "quantity"), fields(&order["lines"], "fulfilled")], [[1, 1], [0, 1]]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn after_the_end_the_new_units_are_ordinary_stock() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["M", "L"], 1, json!({})).await;
    buy(&world, "o", "u", Some("drop"), &[("M", 1)]).await;
    steer(&world, "drop", "end").await.expect(200);
    let order = exchange(&world, "o", "M", "L").await.expect(200);
    assert_eq!(fields(&order["lines"], "sale"), [json!(null)]);
    assert_eq!([world.figures("M").await, world.figures("L").await], [[1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 1, 0]]);
    step(&world, "o", "fulfillments", json!({})).await.expect(200);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn it_passes_no_waiter_and_what_it_frees_goes_to_one() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["M", "L"], 1, json!({"mode": "queue", "wait_for_refunds": true})).await;
    world.reserve("o", "u", Some("drop"), "M", 1).await.expect(202);
    world.reserve("next", "v", Some("drop"), "M", 1).await.expect(202);
    world.sql.run("call earmark.maintain()").await;
    world.confirm("o", None).await.expect(200);
    exchange(&world, "o", "M", "L").await.expect(200);
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(world.state("next").await, "held");

    world.reserve("last", "w", Some("drop"), "M", 1).await.expect(202);
    put_sale(&world, "drop", json!({"admit_per_second": 1})).await.expect(200);
    steer(&world, "drop", "pause").await.expect(200);
    world.release("next").await.expect(200);
    assert!(exchange(&world, "o", "L", "M").await.status == 409);

    open_sale(&world, "raffle", &["R"], 1, json!({"mode": "draw", "draws_at": crate::day::in_hours(1)})).await;
    let into_the_draw = json!({"from": [{"sku": "L"}], "to": [{"sku": "R", "sale": "raffle"}]});
    refused_for(step(&world, "o", "exchanges", into_the_draw).await, "wrong_state", "raffle");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn many_at_once_in_both_directions_neither_oversell_nor_deadlock() {
    let world = World::without_workers().await;
    let (_process, other) = second_process(&world).await;
    open_sale(&world, "drop", &["M", "L", "XL"], 13, json!({})).await;
    for n in 0..20 {
        buy(&world, &format!("o-{n}"), &format!("u-{n}"), Some("drop"), &[(["M", "L"][n % 2], 1)]).await;
    }
    let all = async |from: [&str; 2], to: [&str; 2]| {
        let replies = join_all((0..20).map(async |n| {
            let body = json!({"from": [{"sku": from[n % 2]}], "to": [{"sku": to[n % 2]}]});
            let (path, key) = (format!("/v1/reservations/o-{n}/exchanges"), format!("{to:?}-{n}"));
            loop {
                let reply = [&world.api, &other][n / 2 % 2].post_keyed(&path, &key, body.clone()).await;
                if reply.code() != "busy" {
                    break reply;
                }
            }
        }));
        tally(replies.await.iter().map(outcome))
    };
    let top_up = json!({"items": [{"sku": "M", "quantity": 20}, {"sku": "L", "quantity": 20}]});
    tokio::join!(world.stock("M", 7), world.stock("L", 7));
    put_sale(&world, "drop", top_up).await.expect(200);
    assert_eq!(all(["M", "L"], ["L", "M"]).await, "20 ok");
    assert_eq!(all(["L", "M"], ["XL", "XL"]).await, "13 ok, 7 sold_out");
    assert_eq!((world.figures("XL").await, deadlocks(&world).await), ([13, 0, 0, 0, 13, 0], json!(0)));
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_limit_is_restored_with_a_return_or_afterwards() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["M"], 9, json!({})).await;
    let restore = async |id: &str| world.api.post(&format!("/v1/reservations/{id}/restore-limit"), json!({})).await;
    buy(&world, "first", "u", Some("drop"), &[("M", 1)]).await;
    assert!(restore("first").await.replayed());
    step(&world, "first", "refunds", json!({})).await.expect(200);
    world.reserve("second", "u", Some("drop"), "M", 1).await.refused(409, "limit_reached");
    assert!(!restore("first").await.replayed() && restore("first").await.replayed());
    assert_eq!(listed(&world, "/v1/reservations/first/changes", "kind").await, ["restore_limit"]);

    buy(&world, "second", "u", Some("drop"), &[("M", 1)]).await;
    step(&world, "second", "fulfillments", json!({})).await.expect(200);
    step(&world, "second", "returns", json!({"restore_limit": true})).await.expect(200);
    assert!(restore("second").await.replayed());
    world.reserve("third", "u", Some("drop"), "M", 1).await.expect(201);
    world.reserve("fourth", "u", Some("drop"), "M", 1).await.refused(409, "limit_reached");
    restore("third").await.refused(409, "wrong_state");
    assert_eq!(world.events("reservation.limit_restored").await.len(), 1);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn after_the_end_it_frees_no_named_limit() {
    let world = World::without_workers().await;
    world.api.put("/v1/limits/daily", json!({"limit_per_buyer": 2})).await.expect(201);
    let terms = json!({"limits": ["daily"], "limit_per_buyer": null});
    open_sale(&world, "morning", &["M", "L"], 9, terms.clone()).await;
    open_sale(&world, "noon", &["N"], 9, terms).await;
    open_sale(&world, "other", &["M"], 1, json!({})).await;
    buy(&world, "o", "u", Some("morning"), &[("M", 2)]).await;
    for sale in ["morning", "other"] {
        steer(&world, sale, "end").await.expect(200);
    }
    let foreign = json!({"from": [{"sku": "M"}], "to": [{"sku": "M", "sale": "other"}]});
    step(&world, "o", "exchanges", foreign).await.refused(409, "sale_ended");
    for (from, to) in [("M", "L"), ("M", "L"), ("L", "M")] {
        exchange(&world, "o", from, to).await.expect(200);
        assert_eq!(
            world.reserve("more", "u", Some("noon"), "N", 1).await.refused(409, "limit_reached")["limit"],
            "daily"
        );
        world.assert_audit_clean().await;
    }
    step(&world, "o", "refunds", json!({"lines": [{"sku": "M"}], "restore_limit": true})).await.expect(200);
    world.reserve("more", "u", Some("noon"), "N", 2).await.refused(409, "limit_reached");
    world.assert_audit_clean().await;
    step(&world, "o", "refunds", json!({})).await.expect(200);
    world.api.post("/v1/reservations/o/restore-limit", json!({})).await.expect(200);
    world.reserve("more", "u", Some("noon"), "N", 2).await.expect(201);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn one_that_waits_for_the_sales_end_takes_ordinary_stock() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["M", "L"], 2, json!({})).await;
    buy(&world, "o", "u", Some("drop"), &[("M", 1)]).await;
    let ending = Gate::after(&world, "select earmark.end_sale('drop')").await;
    let order = ending.race(1, "commit", exchange(&world, "o", "M", "L")).await.expect(200);
    assert_eq!(fields(&order["lines"], "sale"), [json!(null)]);
    world.assert_audit_clean().await;
}
