use serde_json::{Value, json};

use super::steps::{hold_many, run_retention};
use crate::support::World;
use crate::support::internals::{calls, clock, damage, stored};

/// A shop that lets its keys go, since its orders stay as long as they do.
async fn world() -> World {
    let world = World::without_workers().await;
    world.sql.call("set_retention(key_days => 30)").await;
    world
}

/// The ids that are left after another year and more.
async fn a_year_on(world: &World) -> Value {
    clock::age(&world.sql, clock::RESERVATIONS, "366 days").await;
    clock::age(&world.sql, clock::ARRIVALS, "366 days").await;
    kept(world).await
}

async fn kept(world: &World) -> Value {
    run_retention(&world.sql).await;
    world.assert_audit_clean().await;
    world.sql.value("select coalesce(json_agg(id order by id), '[]') from earmark.reservations").await
}

async fn buy_and_ship(world: &World, id: &str, buyer: &str, sale: Option<&str>) {
    world.reserve(id, buyer, sale, "A", 1).await.expect(201);
    world.confirm(id, Some(id)).await.expect(200);
    world.api.post_once(&format!("/v1/reservations/{id}/fulfillments"), json!({})).await.expect(200);
}

async fn expire_holds(world: &World) {
    world.age_holds(1000).await;
    world.sql.run("call earmark.maintain()").await;
}

#[tokio::test]
async fn only_finished_reservations_go_and_unmatched_payments_stay() {
    let world = world().await;
    world.stock("A", 100).await;
    for id in ["expired", "released", "unmatched", "unshipped", "half-shipped", "refunded"] {
        world.reserve(id, "u", None, "A", 2).await.expect(201);
    }
    for id in ["unshipped", "half-shipped", "refunded"] {
        world.confirm(id, None).await.expect(200);
    }
    let one = json!({"lines": [{"sku": "A", "quantity": 1}]});
    world.api.post_once("/v1/reservations/half-shipped/fulfillments", one).await.expect(200);
    world.api.post_once("/v1/reservations/refunded/refunds", json!({})).await.expect(200);
    world.release("released").await.expect(200);
    world.release("unmatched").await.expect(200);
    world.confirm("unmatched", Some("pi_1")).await.refused(409, "wrong_state");
    world.sql.call("settle_payment('pi_1')").await;
    buy_and_ship(&world, "shipped", "u", None).await;
    expire_holds(&world).await;
    world.reserve("held", "u", None, "A", 1).await.expect(201);
    let figures = world.figures("A").await;

    assert_eq!(kept(&world).await.as_array().unwrap().len(), 8);
    world.sql.call("set_retention(reservation_days => null)").await;
    assert_eq!(a_year_on(&world).await.as_array().unwrap().len(), 8);
    world.sql.call("set_retention(reservation_days => 365)").await;
    assert_eq!(kept(&world).await, json!(["half-shipped", "held", "unmatched", "unshipped"]));
    assert_eq!(world.figures("A").await, figures);
    world.confirm("unmatched", Some("pi_1")).await.refused(409, "wrong_state");
    world.confirm("held", Some("pi_1")).await.refused(409, "wrong_state");
    assert!(!world.reserve("released", "other", None, "A", 1).await.replayed());
}

#[tokio::test]
async fn limits_hold_and_the_audit_and_repair_still_know_what_was_sold() {
    let world = world().await;
    world.sale("drop", "A", 10).await;
    for (id, buyer) in [("first-try", "ann"), ("gave-up", "bob")] {
        world.reserve(id, buyer, Some("drop"), "A", 1).await.expect(201);
        world.release(id).await.expect(200);
    }
    buy_and_ship(&world, "bought", "ann", Some("drop")).await;
    assert_eq!(a_year_on(&world).await, json!(["bought", "first-try", "gave-up"]));
    let refusal = world.reserve("again", "ann", Some("drop"), "A", 1).await.refused(409, "limit_reached");
    assert_eq!(refusal["reservations"], json!(["bought"]));
    buy_and_ship(&world, "came-back", "bob", Some("drop")).await;
    world.reserve("again", "bob", Some("drop"), "A", 1).await.refused(409, "limit_reached");

    world.api.post("/v1/sales/drop/end", json!({})).await.expect(200);
    assert_eq!(kept(&world).await, json!(["came-back"]));
    assert_eq!(a_year_on(&world).await, json!([]));
    for table in [stored::QUOTAS, stored::ARRIVALS] {
        assert_eq!(stored::count(&world.sql, table).await, 0, "{table:?}");
    }

    world.sql.run(&damage::phantom_sales(3)).await;
    assert_eq!(world.api.get("/v1/audit").await.expect(200)["ok"], false);
    world.api.post("/v1/audit/repair", json!({"dry_run": false})).await.expect(200);
    world.assert_audit_clean().await;
    assert_eq!(world.api.get("/v1/sales/drop").await.expect(200)["items"][0]["sold"], 2);
}

#[tokio::test]
async fn a_purchase_stays_while_a_late_payment_could_pass_the_limit() {
    let world = world().await;
    world.sale("drop", "A", 10).await;
    world.reserve("unpaid", "ann", Some("drop"), "A", 1).await.expect(201);
    expire_holds(&world).await;
    buy_and_ship(&world, "bought", "ann", Some("drop")).await;
    world.api.post("/v1/sales/drop/end", json!({})).await.expect(200);
    clock::backdate_last_change(&world.sql, "bought").await;
    assert_eq!(kept(&world).await, json!(["bought", "unpaid"]));
    world.confirm("unpaid", None).await.refused(409, "expired");
    assert_eq!(a_year_on(&world).await, json!([]));
}

#[tokio::test]
async fn a_pass_goes_in_steps_and_skips_what_is_locked() {
    let world = world().await;
    world.stock("A", 2000).await;
    for batch in ["a", "b"] {
        hold_many(&world.sql, batch, 600, "null").await;
    }
    expire_holds(&world).await;
    clock::age(&world.sql, clock::RESERVATION_CHANGES, "366 days").await;
    world.sql.run(&format!("select earmark.set_retention(); {}", calls::job_step("retention"))).await;
    assert_eq!(world.sql.value("select count(*) from earmark.reservations").await, 700);

    let payer = world.database.session().await;
    payer.run("begin; select earmark.confirm('b-7')").await;
    run_retention(&world.sql).await;
    payer.run("commit").await;
    assert_eq!(kept(&world).await, json!(["b-7"]));
}

#[tokio::test]
async fn events_outlast_their_reservation_unchanged_though_its_id_is_used_again() {
    let world = world().await;
    world.stock("A", 5).await;
    let reserve = async |buyer: &str| {
        let body = json!({"id": "o", "buyer": buyer, "lines": [{"sku": "A"}], "metadata": {"of": buyer}});
        world.api.post("/v1/reservations", body).await.expect(201);
    };
    reserve("ann").await;
    world.release("o").await.expect(200);
    world.events("").await;
    clock::age(&world.sql, clock::EVENTS, "366 days").await;
    clock::age(&world.sql, clock::RESERVATION_CHANGES, "366 days").await;
    let view = "select data from earmark.events where subject = 'o' order by position limit 2";
    let before = (world.events("reservation.").await, world.sql.rows(view).await);
    assert_eq!(before.0[1]["data"]["metadata"], json!({"of": "ann"}));

    world.sql.call("set_retention(event_days => null)").await;
    assert_eq!(kept(&world).await, json!([]));
    reserve("bob").await;
    let mut events = world.events("reservation.").await;
    assert_eq!(events.pop().unwrap()["data"]["buyer"], "bob");
    assert_eq!((events, world.sql.rows(view).await), before);

    world.sql.call("set_retention(event_days => 30)").await;
    run_retention(&world.sql).await;
    assert_eq!(stored::count(&world.sql, stored::REMOVED_RESERVATIONS).await, 0);
}

#[tokio::test]
async fn holds_per_buyer_is_not_reset_while_the_sale_lasts() {
    let world = world().await;
    world.sale("drop", "A", 10).await;
    world.api.put("/v1/sales/drop", json!({"holds_per_buyer": 2})).await.expect(200);
    for id in ["first", "second"] {
        world.reserve(id, "ann", Some("drop"), "A", 1).await.expect(201);
        world.release(id).await.expect(200);
    }
    a_year_on(&world).await;
    world.reserve("third", "ann", Some("drop"), "A", 1).await.refused(409, "limit_reached");
}
