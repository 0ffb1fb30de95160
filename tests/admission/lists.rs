//! Lists that page through the rows which batches leave.

use serde_json::{Value, json};

use super::amend;
use crate::support::World;

/// The ids on all pages, three to a page.
async fn paged(world: &World, path: &str) -> String {
    let (mut ids, mut after) = (Vec::new(), String::new());
    loop {
        let page = world.api.get(&format!("/v1/{path}limit=3&after={after}")).await.expect(200);
        ids.extend(page["data"].as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap().to_owned()));
        match page["next"].as_str() {
            Some(next) => after = next.to_owned(),
            None => return ids.join(" "),
        }
    }
}

#[tokio::test]
async fn a_sales_reservations_and_the_holds_come_oldest_first_and_each_once() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 8).await;
    world.stock("A", 20).await;
    for (ids, sale) in [("z y x w", "'drop'"), ("m", "null"), ("e d c b a", "'drop'")] {
        let requests: Value =
            ids.split(' ').map(|id| json!({"id": id, "buyer": id, "lines": [{"sku": "A"}]})).collect();
        world.sql.run(&format!("select earmark.reserve_many('{requests}', {sale}, waitlist => true)")).await;
    }
    world.confirm("x", None).await.expect(200);
    world.sql.call("extend('w', now() + '1 day')").await;
    amend(&world, "m", json!([{"sku": "A", "quantity": 2}])).await.expect(200);

    assert_eq!(paged(&world, "reservations?sale=drop&").await, "w x y z a b c d e");
    assert_eq!(paged(&world, "reservations?sale=drop&state=queued&").await, "a");
    assert_eq!(paged(&world, "reservations?state=held&").await, "w y z m b c d e");
    world.release("c").await.expect(200);
    assert_eq!(paged(&world, "reservations?sale=drop&state=held&").await, "w y z a b d e");
    let (_, message) = world.sql.error("select earmark.find_reservations(sale => 'drop', after => 'nothing')").await;
    assert_eq!(message, "invalid_request: after must be the id of a reservation");
}

#[tokio::test]
async fn orders_at_risk_come_each_once_over_the_pages() {
    let world = World::without_workers().await;
    world.stock("A", 20).await;
    for id in ["a", "b", "c", "d", "e", "f", "g", "h"] {
        world.reserve(id, id, None, "A", 1).await.expect(201);
    }
    amend(&world, "b", json!([{"sku": "A", "quantity": 3}])).await.expect(200);
    for id in ["h", "a", "g"] {
        world.confirm(id, None).await.expect(200);
    }
    world.release("e").await.expect(200);
    world.api.post_once("/v1/items/A/counts", json!({"on_hand": 1})).await.expect(200);
    assert_eq!(paged(&world, "items/A/at-risk?").await, "b f d c g a");
}
