//! Kits, and capacity that several tickets share.

use serde_json::{Value, json};

use super::{cart_of, each, reserve, settle};
use crate::flash_sale::steps::{
    RESERVE, amend, cart, deadlocks, line, open_sale, put_sale, rush, second_process, unit,
};
use crate::support::{Reply, World};

async fn put_kit(world: &World, sku: &str, parts: &[(&str, i64)]) -> Reply {
    let components: Vec<Value> =
        parts.iter().map(|(sku, quantity)| json!({"sku": sku, "quantity": quantity})).collect();
    world.api.put(&format!("/v1/items/{sku}"), json!({"components": components})).await
}

/// `SET` is a shoe and two laces.
async fn shop() -> World {
    let world = World::without_workers().await;
    world.stock("SHOE", 5).await;
    world.stock("LACE", 7).await;
    put_kit(&world, "SET", &[("SHOE", 1), ("LACE", 2)]).await.expect(201);
    world
}

/// Adults, children and couples share the seats of the sale `show`.
async fn hall(world: &World, seats: i64, terms: Value) {
    open_sale(world, "show", &["SEAT"], seats, terms).await;
    for (kit, seats) in [("ADULT", 1), ("CHILD", 1), ("COUPLE", 2), ("STAFF", 1)] {
        put_kit(world, kit, &[("SEAT", seats)]).await.expect(201);
    }
    let items = json!([{"sku": "SEAT", "component_only": true}, {"sku": "CHILD", "metadata": {"price": 5}}]);
    put_sale(world, "show", json!({"kits": ["ADULT", "CHILD", "COUPLE"], "items": items})).await.expect(200);
}

fn part(sku: &str, location: &str, quantity: i64) -> Value {
    json!({"sku": sku, "location": location, "quantity": quantity})
}

#[tokio::test]
async fn a_kit_has_no_units_of_its_own() {
    let world = shop().await;
    let kit = world.api.get("/v1/items/SET").await.expect(200);
    assert_eq!((&kit["available"], &kit["on_hand"]), (&json!(3), &json!(0)));
    assert_eq!(kit["components"], json!([{"sku": "LACE", "quantity": 2}, {"sku": "SHOE", "quantity": 1}]));
    assert_eq!(world.sql.value("select available from earmark.kits").await, 3);
    world.sql.run("select earmark.put_item('EMPTY'), earmark.put_item('SOLE'), earmark.put_location('east')").await;
    put_kit(&world, "WITH-SOLE", &[("SOLE", 1)]).await.expect(201);
    put_sale(&world, "drop", json!({"items": [{"sku": "EMPTY", "quantity": 0}]})).await.expect(201);

    let import = world.api.request(reqwest::Method::POST, "/v1/imports?dry_run=true").body("sku,quantity\nSET,4");
    for (refusal, cause) in [
        (world.api.post_once("/v1/items/SET/adjustments", json!({"delta": 1})).await, "is a kit"),
        (world.api.post_once("/v1/items/SET/adjustments", json!({"delta": -1})).await, "is a kit"),
        (world.api.post_once("/v1/items/SET/counts", json!({"on_hand": 0})).await, "is a kit"),
        (
            world.api.post_once("/v1/items/SET/transfers", json!({"quantity": 1, "from": "main", "to": "east"})).await,
            "is a kit",
        ),
        (Reply::to(import).await, "is a kit"),
        (put_sale(&world, "drop", json!({"items": [{"sku": "SET", "quantity": 1}]})).await, "list it in kits"),
        (put_sale(&world, "drop", json!({"kits": ["SET"]})).await, "not among the sale's items"),
        (put_kit(&world, "SHOE", &[("EMPTY", 1)]).await, "is a component of"),
        (put_kit(&world, "SOLE", &[("SHOE", 1)]).await, "is a component of"),
        (put_kit(&world, "EMPTY", &[("SHOE", 1)]).await, "is an item of the sale"),
        (put_kit(&world, "BOX", &[("SET", 1)]).await, "within a kit"),
        (put_kit(&world, "BOX", &[("BOX", 1)]).await, "within a kit"),
        (put_kit(&world, "BOX", &[("SHOE", 0)]).await, "quantity must be"),
    ] {
        let refusal = refusal.refused(400, "invalid_request");
        assert!(refusal["detail"].as_str().unwrap().contains(cause), "{refusal}");
    }
    world.stock("HAT", 1).await;
    assert!(
        put_kit(&world, "HAT", &[("SHOE", 1)]).await.refused(400, "invalid_request").to_string().contains("has units")
    );
    put_kit(&world, "BOX", &[("NONE", 1)]).await.refused(422, "unknown_item");
    world.api.get("/v1/items/BOX").await.refused(404, "not_found");

    // An export leaves it out, and so can be imported again.
    let export = world.api.get("/v1/exports").await.bytes;
    Reply::to(world.api.request(reqwest::Method::POST, "/v1/imports").body(export)).await.expect(200);
    assert_eq!(put_kit(&world, "SET", &[]).await.expect(200)["components"], Value::Null);
    world.stock("SET", 1).await;
}

#[tokio::test]
async fn a_kit_is_held_shipped_and_taken_back_as_it_was_made_up() {
    let world = shop().await;
    let refusal =
        reserve(&world, "o", "u", &[line("SET", None, 3), line("LACE", None, 2)]).await.refused(409, "sold_out");
    assert_eq!(refusal["lines"], json!([{"sku": "SET", "requested": 3, "available": 2, "held": 1}]));
    let held = reserve(&world, "o", "u", &[line("SET", None, 3), line("LACE", None, 1)]).await.expect(201);
    assert_eq!((each(&held, "sku"), each(&held, "quantity")), (json!(["LACE", "SET"]), json!([1, 3])));
    assert_eq!(each(&held, "components"), json!([null, [part("LACE", "main", 6), part("SHOE", "main", 3)]]));
    assert_eq!(world.sql.call("get_reservation('o')").await["lines"], held["lines"]);
    assert_eq!(world.events("reservation.held").await[0]["data"]["lines"], held["lines"]);
    assert_eq!(world.sql.value("select data -> 'lines' from earmark.events where subject = 'o'").await, held["lines"]);

    put_kit(&world, "SET", &[("SHOE", 2)]).await.expect(200);
    assert!(reserve(&world, "o", "u", &[line("SET", None, 3), line("LACE", None, 1)]).await.replayed());
    amend(&world, "o", json!([{"sku": "SET", "quantity": 3}])).await.expect(200);
    world.age_holds(1000).await;
    world.confirm("o", None).await.expect(200);
    assert_eq!([world.figures("SHOE").await, world.figures("LACE").await], [[5, 2, 0, 0, 3, 0], [7, 1, 0, 0, 6, 0]]);

    settle(&world, "o", "fulfillments", json!([{"sku": "SHOE"}])).await.refused(409, "exceeds_purchase");
    settle(&world, "o", "fulfillments", json!([{"sku": "SET", "quantity": 2}])).await.expect(200);
    settle(&world, "o", "refunds", Value::Null).await.expect(200);
    let order = settle(&world, "o", "returns", json!([{"sku": "SET"}])).await.expect(200);
    assert_eq!(
        ["quantity", "fulfilled", "refunded", "returned"].map(|figure| &order["lines"][0][figure]),
        [3, 2, 1, 1]
    );
    assert_eq!([world.figures("SHOE").await, world.figures("LACE").await], [[4, 4, 0, 0, 0, 0], [5, 5, 0, 0, 0, 0]]);
    let changed = world.events("reservation.fulfilled").await[0]["data"]["changed_lines"].take();
    assert_eq!(changed, json!([{"sku": "SET", "location": "main", "quantity": 2, "sale": null}]));
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn its_components_may_lie_apart_and_a_stop_of_either_refuses_it() {
    let world = shop().await;
    world.sql.run("select earmark.put_location('east', 200), earmark.transfer('k', 'LACE', 4, 'main', 'east')").await;
    for sku in ["SET", "LACE"] {
        world.api.put(&format!("/v1/items/{sku}"), json!({"stopped": true})).await.expect(200);
        world.reserve("o", "u", None, "SET", 1).await.refused(409, "sale_paused");
        world.api.put(&format!("/v1/items/{sku}"), json!({"stopped": false})).await.expect(200);
    }
    reserve(&world, "o", "u", &[json!({"sku": "SET", "location": "east"})]).await.refused(409, "sold_out");
    let held = world.reserve("o", "u", None, "SET", 3).await.expect(201);
    let parts = [part("LACE", "main", 3), part("LACE", "east", 3), part("SHOE", "main", 3)];
    assert_eq!((each(&held, "location"), each(&held, "components")), (json!([null]), json!([parts])));
    world.confirm("o", None).await.expect(200);
    for shipped in 1..=3 {
        let order = settle(&world, "o", "fulfillments", json!([{"sku": "SET"}])).await.expect(200);
        assert_eq!(each(&order, "fulfilled"), json!([shipped]));
    }
    assert_eq!(world.figures("LACE").await, [1, 1, 0, 0, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn tickets_share_a_halls_seats_and_each_counts_as_one() {
    let world = World::without_workers().await;
    hall(&world, 6, json!({"limit_per_buyer": 2})).await;
    for sku in ["SEAT", "STAFF"] {
        world.reserve("o", "u", Some("show"), sku, 1).await.refused(422, "unknown_item");
    }
    let held = world.api.post(RESERVE, cart("o", "u", Some("show"), &[("COUPLE", 1), ("CHILD", 1)])).await.expect(201);
    assert_eq!(each(&held, "item_metadata"), json!([{"price": 5}, null]));
    world.reserve("p", "u", Some("show"), "ADULT", 1).await.refused(409, "limit_reached");
    amend(&world, "o", json!([{"sku": "SEAT"}])).await.refused(422, "unknown_item");
    amend(&world, "o", json!([{"sku": "COUPLE", "quantity": 2}])).await.expect(200);
    let sale = world.api.get("/v1/sales/show").await.expect(200);
    assert_eq!(sale["kits"], json!(["ADULT", "CHILD", "COUPLE"]));
    assert_eq!(each(&json!({"lines": sale["kit_terms"]}), "available"), json!([2, 2, 1]));
    world.reserve("q", "v", Some("show"), "ADULT", 2).await.expect(201);
    assert_eq!(world.reserve("r", "w", Some("show"), "CHILD", 1).await.refused(409, "sold_out")["lines"][0]["held"], 6);

    // One that is no longer listed can still be lowered and paid for.
    put_sale(&world, "show", json!({"kits": ["CHILD"]})).await.expect(200);
    amend(&world, "o", json!([{"sku": "COUPLE"}])).await.expect(200);
    amend(&world, "o", json!([{"sku": "COUPLE", "quantity": 2}])).await.refused(422, "unknown_item");
    world.age_holds(1000).await;
    world.confirm("o", None).await.expect(200);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn kits_of_one_component_wait_in_its_one_queue() {
    let world = shop().await;
    hall(&world, 3, json!({"mode": "queue"})).await;
    for (position, kit) in (1..).zip(["COUPLE", "CHILD", "ADULT"]) {
        let waiter = world.api.post(RESERVE, unit(kit, Some("show"), kit)).await.expect(202);
        assert_eq!(
            (&waiter["position"], each(&waiter, "sku"), each(&waiter, "quantity")),
            (&json!(position), json!([kit]), json!([1]))
        );
    }
    put_kit(&world, "COUPLE", &[("SEAT", 3)]).await.expect(200);
    world.sql.run("call earmark.maintain()").await;
    let couple = world.api.get("/v1/reservations/COUPLE").await.expect(200);
    assert_eq!(each(&couple, "components"), json!([[part("SEAT", "main", 2)]]));
    let (adult, _) = tokio::join!(world.api.get("/v1/reservations/ADULT?wait=60"), world.release("CHILD"));
    assert_eq!(adult.expect(200)["state"], "held");

    world.api.post(RESERVE, unit("recalled", Some("show"), "CHILD")).await.expect(202);
    world.api.post(RESERVE, unit("next", Some("show"), "ADULT")).await.expect(202);
    world.api.put("/v1/items/CHILD", json!({"stopped": true})).await.expect(200);
    world.release("ADULT").await.expect(200);
    assert_eq!([world.state("recalled").await, world.state("next").await], ["rejected", "held"]);

    let mut several = unit("several", None, "SET");
    several["waitlist"] = true.into();
    world.api.post(RESERVE, several).await.refused(400, "invalid_request");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn two_kits_and_a_bare_item_never_oversell_what_they_share() {
    let world = World::without_workers().await;
    let (_second, other) = second_process(&world).await;
    for (sku, units) in [("A", 1000), ("SHARED", 201), ("Z", 1000)] {
        world.stock(sku, units).await;
    }
    put_kit(&world, "LEFT", &[("A", 1), ("SHARED", 2)]).await.expect(201);
    put_kit(&world, "RIGHT", &[("SHARED", 1), ("Z", 3)]).await.expect(201);
    let requests =
        (0..400).map(|n| cart_of(&format!("o{n}"), "u", &[line(["LEFT", "RIGHT", "SHARED"][n % 3], None, 1)]));
    let outcomes = rush(&world, &other, &requests.collect::<Vec<_>>()).await;
    assert!(outcomes.iter().all(|code| code == "ok" || code == "sold_out"), "{outcomes:?}");
    assert_eq!(world.figures("SHARED").await, [201, 0, 0, 201, 0, 0]);
    let count = async |sku: &str| {
        let query = format!("select count(*) from earmark.reservations where lines -> 0 ->> 'sku' = '{sku}'");
        world.sql.value(&query).await.as_i64().unwrap()
    };
    let (left, right, bare) = (count("LEFT").await, count("RIGHT").await, count("SHARED").await);
    assert_eq!(
        [world.figures("A").await[3], world.figures("Z").await[3], 201],
        [left, 3 * right, 2 * left + right + bare]
    );
    assert_eq!(deadlocks(&world).await, 0);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_listed_kit_stays_one_and_its_waiters_go_when_it_is_taken_off_the_list() {
    let world = World::without_workers().await;
    world.stock("SEAT", 1).await;
    for kit in ["ADULT", "CHILD"] {
        world.api.put(&format!("/v1/items/{kit}"), json!({"components": [{"sku": "SEAT"}]})).await.expect(201);
    }
    let terms = json!({"items": [{"sku": "SEAT", "quantity": 1}], "kits": ["ADULT", "CHILD"], "mode": "queue"});
    put_sale(&world, "show", terms).await.expect(201);
    for kit in ["ADULT", "CHILD"] {
        world.reserve(kit, kit, Some("show"), kit, 1).await.expect(202);
    }
    world.api.put("/v1/items/CHILD", json!({"components": null})).await.refused(400, "invalid_request");
    put_sale(&world, "show", json!({"kits": ["ADULT"]})).await.expect(200);
    world.sql.run("call earmark.maintain()").await;
    world.release("ADULT").await.expect(200);
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(world.state("CHILD").await, "rejected");
    world.api.put("/v1/items/CHILD", json!({"components": null})).await.expect(200);
    world.assert_audit_clean().await;
}
