//! What one request gets, and the order of the checks.

use chrono::DateTime;
use serde_json::{Value, json};

use super::steps::*;
use crate::support::World;

#[tokio::test]
async fn a_cart_is_summed_and_taken_whole_or_not_at_all() {
    let world = World::without_workers().await;
    world.stock("A", 3).await;
    world.stock("B", 1).await;

    let problem =
        world.api.post(RESERVE, cart("o", "u", None, &[("A", 2), ("B", 1), ("A", 2)])).await.refused(409, "sold_out");
    assert_eq!(problem["lines"], json!([{"sku": "A", "requested": 4, "available": 3, "held": 0}]));
    assert_eq!([world.figures("A").await, world.figures("B").await], [[3, 3, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0]]);
    world.api.get("/v1/reservations/o").await.refused(404, "not_found");

    let body = json!({"id": 1001, "buyer": "买家", "lines": [{"sku": "A"}, {"sku": "A"}], "metadata": {"k": [1, "é"]}});
    let held = world.api.post(RESERVE, body).await.expect(201);
    let expected = json!({
        "id": "1001", "state": "held", "buyer": "买家", "sale": null, "version": 1,
        "lines": [{"sku": "A", "location": "main", "quantity": 2, "fulfilled": 0, "refunded": 0, "returned": 0,
                   "sale": null, "item_metadata": null}],
        "created_at": held["created_at"], "expires_at": held["expires_at"], "confirmed_at": null, "payment": null,
        "metadata": {"k": [1, "é"]},
    });
    assert_eq!(held, expected);
    assert_eq!(world.api.get("/v1/reservations/1001").await.expect(200), expected);
    let time = |field: &Value| DateTime::parse_from_rfc3339(field.as_str().unwrap()).unwrap();
    assert_eq!((time(&held["expires_at"]) - time(&held["created_at"])).num_seconds(), 900);

    let problem = world.api.post(RESERVE, cart("o", "u", None, &[("B", 2), ("A", 2)])).await.refused(409, "sold_out");
    let short = json!([
        {"sku": "A", "requested": 2, "available": 1, "held": 2},
        {"sku": "B", "requested": 2, "available": 1, "held": 0},
    ]);
    assert_eq!(problem["lines"], short);

    // A form that was read before that sale saves its name and nothing else.
    assert_eq!(world.api.put("/v1/items/A", json!({"name": "Shoe"})).await.expect(200)["name"], "Shoe");
    world.api.put("/v1/items/A", json!({"name": "Boot", "available": 3})).await.refused(400, "invalid_request");
    assert_eq!(world.figures("A").await, [3, 1, 0, 2, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn checks_run_as_replay_names_state_limit_stock() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    world.stock("OUTSIDE", 1).await;
    world.reserve("won", "u", Some("drop"), "A", 1).await.expect(201);
    steer(&world, "drop", "pause").await.expect(200);

    // Each request would also fail every later check.
    assert!(world.reserve("won", "u", Some("drop"), "A", 1).await.replayed());
    world.reserve("won", "u", Some("nope"), "NOPE", 1).await.refused(422, "idempotency_conflict");
    world.reserve("o", "u", Some("nope"), "A", 1).await.refused(422, "unknown_sale");
    for sku in ["NOPE", "OUTSIDE", "a"] {
        world.api.post(RESERVE, cart("o", "u", Some("drop"), &[("A", 1), (sku, 1)])).await.refused(422, "unknown_item");
    }
    let elsewhere = json!({"id": "o", "buyer": "u", "sale": "drop", "lines": [{"sku": "A", "location": "moon"}]});
    world.api.post(RESERVE, elsewhere).await.refused(422, "unknown_location");
    world.reserve("o", "u", Some("drop"), "A", 1).await.refused(409, "sale_paused");
    steer(&world, "drop", "resume").await.expect(200);
    world.reserve("o", "u", Some("drop"), "A", 1).await.refused(409, "limit_reached");
    world.reserve("o", "v", Some("drop"), "A", 2).await.refused(409, "limit_reached");
    world.reserve("o", "v", Some("drop"), "A", 1).await.refused(409, "sold_out");

    // None of those refusals is remembered, and a release gives the limit back.
    world.release("won").await.expect(200);
    assert_eq!(outcome(&world.reserve("o", "u", Some("drop"), "A", 1).await), "ok");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_line_draws_on_the_first_location_with_enough_else_on_several() {
    let world = World::without_workers().await;
    world.stock("A", 2).await;
    for (location, priority, units) in [("near", 1, 1), ("far", 200, 5)] {
        world.api.put(&format!("/v1/locations/{location}"), json!({"priority": priority})).await.expect(201);
        world.api.post_once("/v1/items/A/adjustments", json!({"delta": units, "location": location})).await.expect(200);
    }
    for (id, quantity, expected) in
        [("o-1", 3, json!([["far", 3]])), ("o-2", 4, json!([["near", 1], ["main", 2], ["far", 1]]))]
    {
        let held = world.reserve(id, "u", None, "A", quantity).await.expect(201);
        let drawn = held["lines"].as_array().unwrap().iter().map(|line| json!([line["location"], line["quantity"]]));
        assert_eq!(drawn.collect::<Value>(), expected);
        assert!(world.reserve(id, "u", None, "A", quantity).await.replayed());
    }
    let named = json!({"id": "o-3", "buyer": "u", "lines": [{"sku": "A", "location": "near"}]});
    world.api.post(RESERVE, named).await.refused(409, "sold_out");
    world.assert_audit_clean().await;
}
