//! The carts that real stores have: lines of several sales, kits and access codes.

mod codes;
mod kits;
mod mixed;

use serde_json::{Value, json};

use crate::flash_sale::steps::RESERVE;
use crate::support::{Api, Reply, World};

/// A cart without a sale of its own.
fn cart_of(id: &str, buyer: &str, lines: &[Value]) -> Value {
    json!({"id": id, "buyer": buyer, "lines": lines})
}

async fn reserve(world: &World, id: &str, buyer: &str, lines: &[Value]) -> Reply {
    world.api.post(RESERVE, cart_of(id, buyer, lines)).await
}

async fn settle(world: &World, id: &str, step: &str, lines: Value) -> Reply {
    world.api.post_once(&format!("{RESERVE}/{id}/{step}"), json!({"lines": lines})).await
}

async fn browser(world: &World, buyer: &str, sale: &str) -> Api {
    let token = world.api.post("/v1/buyer-tokens", json!({"buyer": buyer, "sale": sale})).await.expect(201);
    world.api.with_key(token["token"].as_str().unwrap())
}

/// One field of each line.
fn each(reservation: &Value, field: &str) -> Value {
    reservation["lines"].as_array().unwrap().iter().map(|line| line[field].clone()).collect()
}
