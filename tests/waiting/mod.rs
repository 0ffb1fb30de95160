//! The queue in its three uses, and what else a sale can ask of a buyer.

mod buyers;
mod draws;
mod endings;
mod order;
mod random_queue;
mod watching;

use serde_json::{Value, json};

use crate::flash_sale::steps::{RESERVE, put_sale, unit};
use crate::support::{Reply, World, eventually};

/// The sale `drop`, of that many units of the item `A`, with these further settings.
async fn open(world: &World, units: i64, mut settings: Value) -> Value {
    world.stock("A", units).await;
    settings["items"] = json!([{"sku": "A", "quantity": units}]);
    put_sale(world, "drop", settings).await.expect(201)
}

/// Asks for one unit in `drop`, as a buyer who is named as the reservation is.
async fn enter(world: &World, id: &str) -> Reply {
    world.api.post(RESERVE, unit(id, Some("drop"), "A")).await
}

async fn waitlist(world: &World, id: &str, sale: Option<&str>, quantity: i64) -> Reply {
    let lines = json!([{"sku": "A", "quantity": quantity}]);
    world.api.post(RESERVE, json!({"id": id, "buyer": id, "sale": sale, "lines": lines, "waitlist": true})).await
}

async fn read(world: &World, id: &str) -> Value {
    world.api.get(&format!("{RESERVE}/{id}")).await.expect(200)
}

/// Each as its position, or else its state and any reason.
async fn statuses(world: &World, ids: &[&str]) -> String {
    let mut statuses = Vec::new();
    for id in ids {
        let found = read(world, id).await;
        statuses.push(match (found["position"].as_i64(), found["state"].as_str().unwrap(), found["reason"].as_str()) {
            (Some(position), "queued", None) => position.to_string(),
            (None, state, None) => state.to_owned(),
            (None, "rejected", Some(reason)) => reason.to_owned(),
            _ => panic!("{found}"),
        });
    }
    statuses.join(" ")
}

async fn maintain(world: &World) {
    world.sql.run("call earmark.maintain()").await;
}

async fn until_count(world: &World, state: &str, count: usize) {
    let query = format!("select count(*) from earmark.reservations where shop = 'default' and state = '{state}'");
    eventually(&format!("{count} are {state}"), async || (world.sql.value(&query).await == count).then_some(())).await;
}

/// Enters `w1`, `w2` and so on into `drop`, from SQL and a thousand to a call.
async fn enter_many(world: &World, count: usize) {
    let query = format!(
        "select count(*) from (select jsonb_agg(jsonb_build_object('id', 'w' || n, 'buyer', 'w' || n, 'lines', '[{{\"sku\": \"A\"}}]'::jsonb) order by n)
                               from generate_series(1, {count}) n group by (n - 1) / 1000 order by (n - 1) / 1000) b (requests),
                              earmark.reserve_many(b.requests, 'drop') r where r.state = 'queued'"
    );
    assert_eq!(world.sql.value(&query).await, count);
}
