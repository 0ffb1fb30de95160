//! Metrics and trace context.

mod metrics;
pub mod scrape;
mod traces;

use crate::support::{Api, World};

/// A client with a new key, and that key's id.
pub async fn new_key(world: &World, role: &str, shop: &str) -> (Api, String) {
    let key = world.sql.call(&format!("create_key(role => '{role}', shop => '{shop}')")).await["data"].take();
    (world.api.with_key(key["key"].as_str().unwrap()), key["id"].as_str().unwrap().to_owned())
}
