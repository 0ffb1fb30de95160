//! What a buyer token may learn and send.

use serde_json::json;

use super::token;
use crate::support::{Api, Reply, World};

#[tokio::test]
async fn a_token_sees_no_locations_and_shares_no_cached_answer_with_a_key() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let ann = world.api.with_key(&token(&world).await);
    let cached = async |api: &Api| Reply::to(api.request(reqwest::Method::GET, "/v1/sales/drop")).await.expect(200);
    for _ in 0..10 {
        let (mut whole, shown) = (cached(&world.api).await, cached(&ann).await);
        let locations = whole["items"][0].as_object_mut().unwrap().remove("locations");
        assert_eq!(locations.unwrap()[0]["available"], 5);
        assert_eq!(shown, whole);
    }
}

#[tokio::test]
async fn a_token_may_send_as_unset_what_it_may_not_set() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let ann = world.api.with_key(&token(&world).await);
    let mut cart = json!({
        "id": "o", "buyer": "ann", "sale": "drop", "waitlist": false, "proof": null, "hold_seconds": null,
        "identities": [], "metadata": [], "lines": [{"sku": "A", "quantity": 1, "location": null}],
    });
    ann.post("/v1/reservations", cart.clone()).await.refused(403, "forbidden");
    cart["metadata"].take();
    let held = ann.post("/v1/reservations", cart).await.expect(201);
    let release = format!("/v1/reservations/{}/release", held["id"].as_str().unwrap());
    ann.post(&release, json!({"reason": null})).await.expect(200);
}
