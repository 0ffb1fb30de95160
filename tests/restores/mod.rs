//! A database that goes back in time repeats nothing, and says so.

mod catching_up;
mod copies;
mod durability;
mod files;
mod lost_writes;
mod replacing;

use serde_json::{Value, json};

use crate::support::Api;

async fn open_sale(api: &Api, sale: &str, terms: Value) {
    api.put(&format!("/v1/items/{sale}-item"), json!({})).await.expect(201);
    api.post_once(&format!("/v1/items/{sale}-item/adjustments"), json!({"delta": 50})).await.expect(200);
    let mut body = json!({"items": [{"sku": format!("{sale}-item"), "quantity": 5}]});
    body.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
    api.put(&format!("/v1/sales/{sale}"), body).await.expect(201);
}

async fn reserve(api: &Api, id: &str, sale: &str) -> crate::support::Reply {
    let lines = json!([{"sku": format!("{sale}-item")}]);
    api.post("/v1/reservations", json!({"id": id, "buyer": id, "sale": sale, "lines": lines})).await
}

async fn sale_state(api: &Api, sale: &str) -> Value {
    api.get(&format!("/v1/sales/{sale}")).await.expect(200)["state"].take()
}

async fn feed(api: &Api) -> Vec<Value> {
    serde_json::from_value(api.get("/v1/events?limit=1000").await.expect(200)["data"].take()).unwrap()
}

fn of_type<'a>(events: &'a [Value], name: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == format!("earmark.{name}")).collect()
}
