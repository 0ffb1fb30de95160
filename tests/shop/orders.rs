//! Finding an order, and what has happened to it.

use serde_json::{Value, json};

use super::{buy, exchange, fields, listed, now};
use crate::day::in_hours;
use crate::flash_sale::steps::{RESERVE, amend, open_sale, unit};
use crate::support::World;

/// The ids of a list, which is read two at a time.
async fn ids(world: &World, query: &str) -> String {
    let (mut ids, mut after) = (Vec::new(), String::new());
    loop {
        let page = world.api.get(&format!("{RESERVE}?{query}&limit=2&after={after}")).await.expect(200);
        ids.extend(fields(&page["data"], "id"));
        match page["next"].as_str() {
            Some(next) => after = next.to_owned(),
            None => return ids.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
        }
    }
}

#[tokio::test]
async fn orders_are_listed_by_item_and_by_time() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A", "B"], 9, json!({})).await;
    open_sale(&world, "draw", &["A"], 1, json!({"mode": "draw", "draws_at": in_hours(1)})).await;
    world.stock("A", 9).await;
    world.api.put("/v1/items/KIT", json!({"components": [{"sku": "A"}]})).await.expect(201);
    buy(&world, "z", "u", Some("drop"), &[("A", 1)]).await;
    buy(&world, "y", "v", Some("drop"), &[("B", 1)]).await;
    world.api.post(RESERVE, unit("x", Some("drop"), "B")).await.expect(201);
    let middle = now(&world).await;
    world.api.post(RESERVE, unit("w", None, "A")).await.expect(201);
    world.api.post(RESERVE, unit("v", Some("draw"), "A")).await.expect(202);
    world.api.post(RESERVE, unit("u", None, "KIT")).await.expect(201);
    amend(&world, "x", json!([{"sku": "A"}])).await.expect(200);
    exchange(&world, "z", "A", "B").await.expect(200);

    for (query, expected) in [
        ("newest_first=true".into(), "u v w x y z"),
        ("sku=A".into(), "x w v u"),
        ("sku=A&newest_first=true".into(), "u v w x"),
        ("sku=B".into(), "z y"),
        ("sku=KIT".into(), "u"),
        ("sku=A&sale=drop".into(), "x"),
        ("sku=A&state=held".into(), "x w u"),
        ("sku=B&buyer=v".into(), "y"),
        ("sku=none".into(), ""),
        ("state=confirmed&newest_first=true".into(), "y z"),
        (format!("since={middle}"), "w v u"),
        (format!("until={middle}"), "z y x"),
        (format!("until={middle}&sku=A&newest_first=true"), "x"),
    ] {
        let query: String = query;
        assert_eq!(ids(&world, &query).await, expected, "{query}");
    }
    let confirmed = listed(&world, "/v1/reservations?newest_first=true", "confirmed_at").await;
    assert_eq!(confirmed.iter().map(Value::is_string).collect::<Vec<_>>(), [false, false, false, false, true, true]);
}

#[tokio::test]
async fn a_refused_payment_is_found_with_its_orders() {
    let world = World::without_workers().await;
    world.stock("A", 9).await;
    buy(&world, "bought", "u", None, &[("A", 1)]).await;
    for id in ["gone-1", "gone-2"] {
        world.api.post(RESERVE, unit(id, None, "A")).await.expect(201);
        world.release(id).await.expect(200);
        world.confirm(id, Some("pay-bought")).await.refused(409, "wrong_state");
    }
    world.confirm("gone-2", Some("other")).await.refused(409, "wrong_state");
    assert_eq!(ids(&world, "payment=pay-bought").await, "bought gone-1 gone-2");
    assert_eq!(listed(&world, "/v1/unmatched-payments?payment=pay-bought", "reservation").await, ["gone-1", "gone-2"]);
    assert_eq!(listed(&world, "/v1/unmatched-payments?reservation=gone-2", "payment").await, ["other", "pay-bought"]);
}

#[tokio::test]
async fn what_moved_no_units_is_on_record_too() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.api.post(RESERVE, unit("o", None, "A")).await.expect(201);
    world.api.post("/v1/reservations/o/extend", json!({"expires_at": in_hours(1)})).await.expect(200);
    world.age_holds(7200).await;
    world.sql.run("call earmark.maintain()").await;
    world.api.post("/v1/reservations/o/release", json!({"reason": "cart emptied"})).await.expect(200);
    let changes = world.api.get("/v1/reservations/o/changes").await.expect(200)["data"].take();
    assert_eq!(fields(&changes, "kind"), ["extend", "release"]);
    assert!(changes[0]["expires_at"].is_string() && changes[1]["reason"] == "cart emptied", "{changes}");
    assert!(changes[1]["actor"].as_str().unwrap().starts_with("key:"));
    assert_eq!(listed(&world, "/v1/reservations/o/ledger", "kind").await, ["hold", "expire"]);
}
