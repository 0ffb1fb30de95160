//! Everything at once: two processes, the workers and SQL callers, on a few items.

use std::collections::HashMap;

use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::steps::*;
use crate::support::{Api, World};

const SKUS: [&str; 3] = ["A", "B", "C"];

/// Plays random steps, and answers the ids that it was told are paid.
async fn play(world: &World, api: &Api, seed: u64) -> Vec<String> {
    let sql = world.database.session().await;
    let mut random = StdRng::seed_from_u64(seed);
    let mut paid = Vec::new();
    for _ in 0..80 {
        let number = random.random_range(0..200);
        let (id, buyer, sale) =
            (format!("o-{number}"), format!("u-{}", number % 40), (number % 3 > 0).then_some("drop"));
        let lines = json!([{"sku": SKUS[number / 3 % 3]}, {"sku": SKUS[number / 9 % 3]}]);
        let (step, sku) = (random.random_range(0..20), SKUS[random.random_range(0..3)]);
        let from_sql = async |call: String| sql.call(&call).await["outcome"].as_str().unwrap().to_owned();
        let post = async |path: &str, body| outcome(&api.post(path, body).await).to_owned();

        let outcome = match step {
            0..7 => {
                post(RESERVE, json!({"id": id, "buyer": buyer, "sale": sale, "lines": lines, "hold_seconds": 1})).await
            }
            7..9 => {
                let sale = sale.map_or("null", |_| "'drop'");
                from_sql(format!("reserve('{id}', '{buyer}', lines => '{lines}', sale => {sale}, hold_seconds => 1)"))
                    .await
            }
            9..12 => post(&format!("{RESERVE}/{id}/confirm"), json!({"payment": id})).await,
            12 => from_sql(format!("confirm('{id}', '{id}')")).await,
            13..15 => post(&format!("{RESERVE}/{id}/release"), json!({})).await,
            15 => from_sql(format!("release('{id}')")).await,
            16 => post(if number < 20 { "/v1/sales/drop/pause" } else { "/v1/sales/drop/resume" }, json!({})).await,
            17 => {
                from_sql(format!("put_sale('drop', '{}')", json!([{"sku": sku, "quantity": 20 + number % 20}]))).await
            }
            18 => from_sql(format!("count(gen_random_uuid()::text, '{sku}', {})", 30 + number % 40)).await,
            _ => sql.0.batch_execute("call earmark.maintain()").await.map(|()| "ok".into()).unwrap(),
        };
        assert!(
            !["internal_error", "invalid_request", "idempotency_conflict"].contains(&&*outcome),
            "{step}: {outcome}"
        );
        if (9..13).contains(&step) && ["ok", "replayed"].contains(&&*outcome) {
            paid.push(id);
        }
    }
    paid
}

#[tokio::test]
async fn a_random_mix_keeps_every_promise() {
    let world = World::new().await;
    let (_process, other) = second_process(&world).await;
    for sku in SKUS {
        world.stock(sku, 50).await;
    }
    let items = SKUS.map(|sku| json!({"sku": sku, "quantity": 30}));
    put_sale(&world, "drop", json!({"items": items, "limit_per_buyer": 4})).await.expect(201);

    let mut paid = join_all((0..10).map(|n| play(&world, [&world.api, &other][n % 2], n as u64))).await.concat();
    paid.sort();
    paid.dedup();
    let confirmed = "select array_agg(id order by id) from earmark.reservations where state = 'confirmed'";
    assert_eq!(world.sql.value(confirmed).await, json!(paid));
    let refunded_too =
        "select count(*) from earmark.unmatched_payments join earmark.reservations using (shop, payment)";
    assert_eq!(world.sql.value(refunded_too).await, 0);

    let mut versions = HashMap::new();
    for event in world.events("reservation.").await {
        let version = versions.entry(event["subject"].to_string()).or_insert(0);
        *version += 1;
        assert_eq!(event["data"]["version"], *version, "{event}");
    }
    world.assert_audit_clean().await;
}
