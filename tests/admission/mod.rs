//! The same rules for every way in, and the batches around them.

mod after_the_end;
mod blocked;
mod deadlines;
mod errors;
mod fast_path;
mod lists;
mod lock_orders;
mod refusals;
mod settlements;

use serde_json::{Value, json};

use crate::flash_sale::steps::amend;
use crate::support::World;

async fn stock_at(world: &World, sku: &str, location: &str, units: i64) {
    assert!(world.api.put(&format!("/v1/locations/{location}"), json!({})).await.status < 300);
    let body = json!({"delta": units, "location": location});
    world.api.post_once(&format!("/v1/items/{sku}/adjustments"), body).await.expect(200);
}

/// Each unmatched payment with its code.
async fn unmatched(world: &World) -> Value {
    world.sql.value("select coalesce(json_object_agg(payment, code), '{}') from earmark.unmatched_payments").await
}
