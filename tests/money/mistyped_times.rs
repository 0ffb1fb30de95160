//! A mistyped year neither ends a sale for good nor uses up its name.

use chrono::{SubsecRound, Utc};
use serde_json::{Value, json};

use crate::flash_sale::steps::{pass, put_sale, steer, story};
use crate::support::World;

const PAST: &str = "2020-01-31T00:00:00Z";
const FUTURE: &str = "2999-01-31T00:00:00Z";

/// A new sale of four of the ten units of `A`.
async fn with_sale(mut terms: Value) -> (World, Value) {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    terms["items"] = json!([{"sku": "A", "quantity": 4}]);
    let sale = put_sale(&world, "drop", terms).await.expect(201);
    (world, sale)
}

#[tokio::test]
async fn an_end_before_the_sale_was_made_is_refused_and_now_ends_it() {
    let (world, _) = with_sale(json!({"mode": "queue"})).await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(202);
    let problem = put_sale(&world, "drop", json!({"ends_at": PAST})).await.refused(400, "invalid_request");
    assert!(problem["detail"].as_str().unwrap().contains("ends_at"), "{problem}");
    assert_eq!(world.state("o").await, "queued");

    let now = json!({"ends_at": Utc::now().trunc_subsecs(0)});
    for _ in 0..2 {
        assert_eq!(put_sale(&world, "drop", now.clone()).await.expect(200)["state"], "ended");
    }
    put_sale(&world, "drop", json!({"ends_at": FUTURE})).await.refused(409, "sale_ended");
    let made = r#"select earmark.put_sale('brief', '[{"sku": "A", "quantity": 1}]')"#;
    world.sql.run(&format!("{made}; select earmark.put_sale('brief', ends_at => now())")).await;
    assert_eq!(world.sql.call("get_sale('brief')").await["state"], "ended");
}

#[tokio::test]
async fn a_sale_that_took_no_request_opens_again_with_its_units() {
    let (world, sale) = with_sale(json!({"ends_at": PAST})).await;
    assert_eq!(sale["state"], "ended");
    world.reserve("o", "u", Some("drop"), "A", 1).await.refused(409, "sale_ended");
    let sale = put_sale(&world, "drop", json!({"ends_at": FUTURE})).await.expect(200);
    assert_eq!((&sale["state"], &sale["ended_at"]), (&json!("open"), &Value::Null));
    assert_eq!(["quantity", "available", "handed_back"].map(|figure| &sale["items"][0][figure]), [4, 4, 0]);

    // The clock ends it this time, and nothing has handed its units back yet.
    pass(&world, "drop", "ends_at").await;
    put_sale(&world, "drop", json!({"ends_at": null})).await.expect(200);
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    world.release("o").await.expect(200);
    assert_eq!(world.figures("A").await, [10, 6, 4, 0, 0, 0]);
    assert_eq!(
        story(&world, "sale.").await,
        ["opened drop", "ended drop", "changed drop", "opened drop", "ended drop", "changed drop", "opened drop"]
    );
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn it_opens_again_only_with_units_that_are_still_there() {
    let (world, _) = with_sale(json!({"ends_at": PAST})).await;
    world.reserve("o", "u", None, "A", 8).await.expect(201);
    put_sale(&world, "drop", json!({"ends_at": FUTURE})).await.refused(409, "insufficient_stock");
    assert_eq!(world.sql.call("get_sale('drop')").await["state"], "ended");
    put_sale(&world, "drop", json!({"ends_at": FUTURE, "items": [{"sku": "A", "quantity": 2}]})).await.expect(200);
    assert_eq!(world.figures("A").await, [10, 0, 2, 8, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn an_end_that_was_asked_for_stays_final() {
    let (world, _) = with_sale(json!({"ends_at": FUTURE})).await;
    steer(&world, "drop", "end").await.expect(200);
    put_sale(&world, "drop", json!({"ends_at": null})).await.refused(409, "sale_ended");
}

#[tokio::test]
async fn a_draw_among_nobody_is_held_again_under_a_new_seed() {
    let early = "2020-01-01T00:00:00Z";
    for ends_at in [None, Some(PAST)] {
        let (world, slip) = with_sale(json!({"mode": "draw", "draws_at": early, "ends_at": ends_at})).await;
        let terms = json!({"draws_at": "2999-01-01T00:00:00Z", "ends_at": FUTURE});
        let draw = put_sale(&world, "drop", terms).await.expect(200)["draw"].take();
        assert_eq!([&draw["seed"], &draw["drawn_at"], &draw["entries"]], [&Value::Null; 3]);
        assert_eq!(draw["seed_hash"] != slip["draw"]["seed_hash"], slip["draw"]["seed"].is_string());
        world.reserve("o", "u", Some("drop"), "A", 1).await.expect(202);
        pass(&world, "drop", "draws_at").await;
        world.sql.run("call earmark.maintain()").await;
        assert_eq!(world.state("o").await, "held");
    }
}
