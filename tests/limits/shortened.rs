//! Limits past which a call succeeds, and does or lists only a part.

use serde_json::{Value, json};

use super::page::row;
use crate::support::World;
use crate::support::internals::damage;

const RELEASED: &str = "Holds that one call releases";
const IDS: &str = "Ids listed by `limit_reached`";
pub const LIMITS: [&str; 2] = [RELEASED, IDS];

/// Holds one unit of `A` in the sale for each of the orders from 1 to `count`.
async fn hold(world: &World, sale: &str, buyer: &str, count: i64) {
    let request =
        format!(r#"jsonb_build_object('id', '{sale}-' || n, 'buyer', {buyer}, 'lines', '[{{"sku": "A"}}]'::jsonb)"#);
    let batches = format!("select jsonb_agg({request}) from generate_series(1, {count}) n group by n / 500");
    world
        .sql
        .run(&format!("select count(*) from ({batches}) b (requests), earmark.reserve_many(b.requests, '{sale}')"))
        .await;
}

#[tokio::test]
async fn a_call_does_as_much_as_its_limit_and_says_what_is_left() {
    let world = World::without_workers().await;

    let most = row(IDS).most();
    world.sale("few", "A", most + 2).await;
    world.api.put("/v1/sales/few", json!({"limit_per_buyer": most + 1})).await.expect(200);
    hold(&world, "few", "'ann'", most + 1).await;
    let over_http = world.reserve("more", "ann", Some("few"), "A", 1).await.refused(409, "limit_reached");
    let from_sql = world.sql.call("reserve('more', 'ann', 'A', sale => 'few')").await;
    let listed = |refusal: Value| refusal["reservations"].as_array().unwrap().len() as i64;
    assert_eq!([over_http, from_sql].map(listed), [most; 2]);

    let most = row(RELEASED).most();
    world.sale("many", "A", most + 1).await;
    hold(&world, "many", "n", most + 1).await;
    assert_eq!(world.sql.call("release_all('many')").await["data"], json!({"released": most, "more": true}));
    let rest = world.api.post("/v1/releases", json!({"sale": "many"})).await.expect(200);
    assert_eq!(rest, json!({"released": 1, "more": false}));
}

#[tokio::test]
async fn a_buyers_reservations_and_an_audits_findings_are_cut_short() {
    let world = World::without_workers().await;
    let (listed, found) =
        (row("Reservations listed with a buyer").most(), row("Findings of one sort in an audit").most());
    let count = listed.max(found) + 1;
    world.stock("A", count).await;
    let request = r#"jsonb_build_object('id', n, 'buyer', 'ann', 'lines', '[{"sku": "A"}]'::jsonb)"#;
    let batches = format!("select jsonb_agg({request}) from generate_series(1, {count}) n group by n / 500");
    world.sql.run(&format!("select count(*) from ({batches}) b (requests), earmark.reserve_many(b.requests)")).await;

    let sizes = "select jsonb_build_array(data -> 'reservation_count', jsonb_array_length(data -> 'reservations'))
                 from earmark.get_buyer('ann')";
    assert_eq!(world.sql.value(sizes).await, json!([count, listed]));
    world.sql.run(damage::NO_DEADLINES).await;
    assert_eq!(world.sql.value("select count(*) from earmark.audit()").await, found);
}
