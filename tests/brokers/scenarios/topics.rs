//! Where events go.

use serde_json::{Value, json};

use crate::servers::Server;
use crate::site::{assert_arrived, assert_reported, caught_up, sell, until, world};

pub async fn a_missing_topic_is_reported_and_not_made<S: Server>(server: &S, advice: &str) {
    let world = world(server.settings("missing")).await;
    sell(&world, 0..10).await;
    assert_reported(&world, advice).await;
    sell(&world, 10..20).await;
    // The whole endpoint rests, so that each event is not tried by itself. RabbitMQ's bindings go type by type.
    until(&world, &format!("last_delivered_at is null and (resumes_at is not null or {})", S::NAME == "rabbitmq"))
        .await;

    server.create(&["missing"]).await;
    assert_arrived(server, "missing", &caught_up(&world).await).await;
}

pub async fn any_name_can_be_a_shop_or_a_subject<S: Server>(server: &S) {
    let shop = format!("店 a/b {}", "é".repeat(100));
    let world = world(server.settings("names")).await;
    let long = "x".repeat(254);
    // With the shop `default`, the first two lie on either side of the longest message group.
    let ids = [&long[..55], &long[..56], &(long.clone() + "1"), &(long.clone() + "2"), &"🧦".repeat(255)];
    let ids = ids.into_iter().chain(["a b|c", "*.>", "\"%s\\", "Nats-Msg-Id: 1", "Nats-Expected-Stream: none"]);
    let requests: Value = ids.map(|id| json!({"id": id, "buyer": "u", "lines": [{"sku": "B"}]})).collect();
    assert_eq!(world.sql.call(&format!("create_shop('{shop}')")).await["outcome"], "ok");
    for shop in ["default", &shop] {
        let steps = format!(
            "select earmark.put_item(sku => 'B', shop => '{shop}');
             select earmark.adjust(key => 'k', sku => 'B', delta => 100, shop => '{shop}');
             select earmark.reserve_many(requests => '{requests}', shop => '{shop}');
             select earmark.confirm(id => r ->> 'id', shop => '{shop}') from json_array_elements('{requests}') r"
        );
        world.sql.run(&steps).await;
    }

    let confirmed = "select count(*) from earmark.events where type = 'earmark.reservation.confirmed'";
    let delivered = "select count(*) from earmark.endpoints where lag = 0 and retrying = 0";
    until(&world, &format!("({confirmed}) = 20 and ({delivered}) = 2 and id = '{}'", S::NAME)).await;
    let feeds = "select e.event from earmark.shops s, earmark.read_events(max_rows => 1000, shop => s.shop) e";
    let events: Vec<Value> = world.sql.rows(feeds).await.into_iter().map(|mut row| row["event"].take()).collect();
    assert!(assert_arrived(server, "names", &events).await < events.len() / 2, "events are sent twice");
}
