//! The second step of each job in a shop: for support, finance, the warehouse and a sale's manager.

mod erasure;
mod erp;
mod exchanges;
mod orders;
mod removal;
mod report;
mod sale_items;
mod till;

use serde_json::{Value, json};

use crate::flash_sale::steps::{RESERVE, cart};
use crate::support::{Reply, World};

/// A paid order, whose payment is `pay-ID`.
async fn buy(world: &World, id: &str, buyer: &str, sale: Option<&str>, lines: &[(&str, i64)]) {
    world.api.post(RESERVE, cart(id, buyer, sale, lines)).await.expect(201);
    world.confirm(id, Some(&format!("pay-{id}"))).await.expect(200);
}

/// Ships, refunds, returns or exchanges, under a new key.
async fn step(world: &World, id: &str, step: &str, body: Value) -> Reply {
    world.api.post_once(&format!("{RESERVE}/{id}/{step}"), body).await
}

async fn exchange(world: &World, id: &str, from: &str, to: &str) -> Reply {
    step(world, id, "exchanges", json!({"from": [{"sku": from}], "to": [{"sku": to}]})).await
}

/// One field of each entry of a list.
async fn listed(world: &World, path: &str, field: &str) -> Vec<Value> {
    fields(&world.api.get(path).await.expect(200)["data"], field)
}

fn fields(entries: &Value, field: &str) -> Vec<Value> {
    entries.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

/// The database's time, for a body or a query.
async fn now(world: &World) -> String {
    let time = r#"select to_char(clock_timestamp() at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')"#;
    world.sql.value(time).await.as_str().unwrap().to_owned()
}

#[track_caller]
fn refused_for(reply: Reply, code: &str, cause: &str) {
    assert!(reply.code() == code && reply.body["detail"].as_str().unwrap().contains(cause), "{}", reply.body);
}
