//! Every write is safe to send again.

use futures_util::future::join_all;
use serde_json::json;

use super::steps::*;
use crate::support::World;

#[tokio::test]
async fn a_winner_gets_the_reservation_whenever_they_ask_again() {
    let world = World::without_workers().await;
    let (_process, other) = second_process(&world).await;
    world.sale("drop", "A", 1).await;
    let ask = async |api| insist(api, RESERVE, unit("o", Some("drop"), "A")).await;

    let duplicates = join_all((0..10).map(|n| ask([&world.api, &other][n % 2])));
    let duplicates = Gate::on_items(&world).await.race(2, "commit", duplicates).await;
    assert_eq!(tally(duplicates.iter().map(outcome)), "1 ok, 9 replayed");
    assert!(
        duplicates.iter().all(|duplicate| duplicate.status == 201 && duplicate.body == duplicates[0].body),
        "{duplicates:?}"
    );

    let replayed_state = async || {
        let reply = ask(&other).await;
        assert!(reply.replayed(), "{reply:?}");
        reply.expect(201)["state"].take()
    };
    assert_eq!(replayed_state().await, "held");
    world.age_holds(1000).await;
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(replayed_state().await, "expired");
    steer(&world, "drop", "end").await.expect(200);
    world.release("o").await.expect(200);
    assert_eq!(replayed_state().await, "released");
    assert_eq!(world.figures("A").await, [1, 1, 0, 0, 0, 0]);
    assert_eq!(story(&world, "reservation.").await, ["held o", "expired o", "released o"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_duplicate_waits_for_an_uncommitted_win_of_the_last_unit() {
    let world = World::without_workers().await;
    for (name, ends, ending, expected) in
        [("a", false, "commit", "replayed"), ("b", false, "rollback", "ok"), ("c", true, "commit", "replayed")]
    {
        world.sale(name, name, 1).await;
        let gate =
            Gate::after(&world, &format!("select earmark.reserve('{name}', '{name}', '{name}', sale => '{name}')"))
                .await;
        if ends {
            pass(&world, name, "ends_at").await;
        }
        let duplicate = gate.race(1, ending, insist(&world.api, RESERVE, unit(name, Some(name), name))).await;
        assert_eq!((duplicate.status, outcome(&duplicate)), (201, expected), "{name}");
    }
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn the_same_id_must_mean_the_same() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    world.stock("A", 5).await;
    world.stock("B", 5).await;
    let first = json!({"id": "7", "buyer": "u", "lines": [{"sku": "A", "quantity": 2}, {"sku": "B"}], "metadata": {"a": 1, "b": 2}});
    world.api.post(RESERVE, first.clone()).await.expect(201);

    for (field, value, expected) in [
        ("id", json!(7), "replayed"),
        ("lines", json!([{"quantity": 1, "sku": "B"}, {"sku": "A"}, {"sku": "A"}]), "replayed"),
        ("metadata", json!({"b": 2, "a": 1}), "replayed"),
        ("sale", json!(null), "replayed"),
        ("buyer", json!("v"), "idempotency_conflict"),
        ("sale", json!("drop"), "idempotency_conflict"),
        ("lines", json!([{"sku": "A", "quantity": 2}]), "idempotency_conflict"),
        ("lines", json!([{"sku": "A"}, {"sku": "B", "quantity": 2}]), "idempotency_conflict"),
        ("hold_seconds", json!(5), "idempotency_conflict"),
        ("metadata", json!({"a": 1}), "idempotency_conflict"),
    ] {
        let mut again = first.clone();
        again[field] = value;
        assert_eq!(outcome(&world.api.post(RESERVE, again.clone()).await), expected, "{again}");
    }

    let no_id = json!({"buyer": "u", "lines": [{"sku": "B"}]});
    world.api.post(RESERVE, no_id.clone()).await.refused(400, "idempotency_key_required");
    let held = world.api.post_keyed(RESERVE, "k", no_id.clone()).await.expect(201);
    assert_eq!(world.api.post_keyed(RESERVE, "\"k\"", no_id).await.expect(201), held);
    assert_eq!([world.figures("A").await, world.figures("B").await], [[10, 3, 5, 2, 0, 0], [5, 3, 0, 2, 0, 0]]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn an_adjustment_is_applied_once_for_its_key() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    let adjust =
        async |key, delta: i64| world.api.post_keyed("/v1/items/A/adjustments", key, json!({"delta": delta})).await;

    world.api.post("/v1/items/A/adjustments", json!({"delta": 1})).await.refused(400, "idempotency_key_required");
    adjust("take", -3).await.refused(409, "insufficient_stock");
    let gate = Gate::after(&world, "select earmark.adjust(key => 'po', sku => 'A', delta => 5)").await;
    assert_eq!(outcome(&gate.race(1, "commit", adjust("po", 5)).await), "replayed");
    adjust("po", 6).await.refused(422, "idempotency_conflict");
    assert_eq!(outcome(&adjust("take", -3).await), "ok");
    assert_eq!(adjust("\"po\"", 5).await.expect(200)["on_hand"], 3);
    world.assert_audit_clean().await;
}
