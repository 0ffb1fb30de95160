//! An idempotency key holds for ever, and for every call that takes one.

use reqwest::Method;
use serde_json::json;

use super::with_holds;
use crate::feed::steps::run_retention;
use crate::flash_sale::steps::Gate;
use crate::support::internals::clock;
use crate::support::{Reply, World};

async fn years_on(world: &World) {
    world.sql.run("call earmark.maintain()").await;
    clock::age(&world.sql, clock::IDEMPOTENCY_KEYS, "1000 days").await;
    clock::age(&world.sql, clock::RESERVATION_CHANGES, "1000 days").await;
    run_retention(&world.sql).await;
}

async fn amend(world: &World, key: &str, quantity: i64) -> Reply {
    let request = world.api.request(Method::PUT, "/v1/reservations/o/lines").header("idempotency-key", key);
    Reply::to(request.json(&json!({"lines": [{"sku": "A", "quantity": quantity}]}))).await
}

#[tokio::test]
async fn a_repeat_is_a_replay_years_later() {
    let world = with_holds(&["shipped", "refunded"]).await;
    for is_repeat in [false, true] {
        for path in [
            "items/A/adjustments",
            "reservations/shipped/confirm",
            "reservations/shipped/fulfillments",
            "reservations/refunded/confirm",
            "reservations/refunded/refunds",
        ] {
            let body = if path.starts_with("items") { json!({"delta": 100}) } else { json!({}) };
            let reply = world.api.post_keyed(&format!("/v1/{path}"), path, body).await;
            assert_eq!((reply.status, reply.replayed()), (200, is_repeat), "{path}");
        }
        years_on(&world).await;
    }
    assert_eq!(world.figures("A").await, [199, 199, 0, 0, 0, 0]);
}

#[tokio::test]
async fn an_order_stays_as_long_as_the_keys_of_its_shipments() {
    let world = with_holds(&["o"]).await;
    world.sql.run("select earmark.confirm('o'), earmark.fulfill('parcel', 'o')").await;
    world.sql.call("set_retention(key_days => 1500, reservation_days => 1)").await;
    years_on(&world).await;
    assert_eq!(world.sql.call("fulfill('parcel', 'o')").await["outcome"], "replayed");
    years_on(&world).await;
    assert_eq!(world.sql.value("select count(*) from earmark.reservations").await, 0);
}

#[tokio::test]
async fn a_late_repeat_of_an_amendment_does_not_undo_a_newer_one() {
    let world = with_holds(&["o"]).await;
    for (key, quantity) in [("same", 1), ("first", 2), ("second", 3)] {
        amend(&world, key, quantity).await.expect(200);
    }
    for (key, quantity) in [("same", 1), ("first", 2)] {
        let reply = amend(&world, key, quantity).await;
        assert_eq!((reply.replayed(), &reply.expect(200)["lines"][0]["quantity"]), (true, &json!(3)));
    }
    let in_sql = r#"amend('o', '[{"sku": "A", "quantity": 2}]', key => 'first')"#;
    assert_eq!(world.sql.call(in_sql).await["outcome"], "replayed");
    amend(&world, "first", 4).await.refused(422, "idempotency_conflict");

    assert_eq!(amend(&world, "big", 101).await.refused(409, "sold_out")["lines"][0]["sku"], "A");
    world.stock("A", 1).await;
    assert_eq!(amend(&world, "big", 101).await.expect(200)["lines"][0]["quantity"], 101);
}

#[tokio::test]
async fn a_late_repeat_of_a_bulk_release_leaves_newer_holds() {
    let world = with_holds(&["o"]).await;
    let release = async || world.api.post_keyed("/v1/releases", "clear", json!({"buyer": "o"})).await;
    assert_eq!(release().await.expect(200)["released"], 1);
    world.reserve("newer", "o", None, "A", 1).await.expect(201);
    years_on(&world).await;
    assert!(release().await.replayed());
    assert_eq!(world.state("newer").await, "held");
}

#[tokio::test]
async fn one_key_sent_at_once_to_a_refund_and_to_another_call_is_a_conflict() {
    let world = with_holds(&["o-0", "o-1"]).await;
    let rival = world.database.session().await;
    let others = ["adjust('k-0', 'A', 1)", r#"amend('o-1', '[{"sku": "A"}]', key => 'k-1')"#];
    for (n, other) in others.into_iter().enumerate() {
        world.confirm(&format!("o-{n}"), None).await.expect(200);
        // The refund is the first to wait for the item, and the other call comes while it waits.
        let gate = Gate::on_items(&world).await;
        let refund = format!("refund('k-{n}', 'o-{n}')");
        let (first, second) = tokio::join!(world.sql.call(&refund), async {
            gate.until_met(1).await;
            gate.race(2, "commit", rival.call(other)).await
        });
        assert_eq!([&first["outcome"], &second["outcome"]], ["ok", "idempotency_conflict"]);
    }
    world.assert_audit_clean().await;
}
