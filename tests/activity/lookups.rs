//! The key, health, searches and the ledger from its end.

use serde_json::{Value, json};

use super::list;
use crate::support::internals::filler;
use crate::support::{Api, World};

/// Each page of a list.
async fn pages(api: &Api, first: &str) -> Vec<Vec<Value>> {
    let (mut pages, mut path) = (Vec::new(), first.to_owned());
    loop {
        let page = api.get(&path).await.expect(200);
        pages.push(page["data"].as_array().unwrap().clone());
        let Some(next) = page["next"].as_str() else { return pages };
        path = format!("{first}&after={next}");
    }
}

async fn skus(api: &Api, path: &str) -> Value {
    let pages = pages(api, path).await;
    pages.iter().map(|page| page.iter().map(|item| item["sku"].clone()).collect::<Value>()).collect()
}

#[tokio::test]
async fn a_key_learns_what_it_is_and_sees_only_its_own_shop() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 2).await;
    world.reserve("o", "ann", Some("drop"), "A", 1).await.expect(201);
    world.api.post_once("/v1/items/A/counts", json!({"on_hand": 0})).await.expect(200);
    world.age_holds(1000).await;
    world.sql.call("create_shop('other')").await;
    let key = world.sql.call("create_key('read', 'till/2', shop => 'other')").await["data"].take();
    let other = world.api.with_key(key["key"].as_str().unwrap());

    let mut me = other.get("/v1/me").await.expect(200);
    assert!(me["now"].take().as_str().unwrap().ends_with('Z'));
    assert_eq!(me, json!({"shop": "other", "id": key["id"], "name": "till/2", "role": "read", "now": null}));
    assert_eq!(world.api.get("/v1/me").await.expect(200)["role"], "admin");
    world.api.with_key("wrong").get("/v1/me").await.refused(401, "unauthorized");

    let health = world.api.get("/v1/health").await.expect(200);
    assert_eq!([&health["overdue_holds"], &health["short_items"]], [1, 1]);
    assert!(health["expiry_lag_seconds"].as_f64().unwrap() >= 100.0, "{health}");
    assert_eq!(skus(&world.api, "/v1/shortfalls?limit=1").await, json!([["A"]]));

    assert_eq!(other.get("/v1/health").await.expect(200)["short_items"], 0);
    for path in ["/v1/shortfalls", "/v1/items?q=A"] {
        assert_eq!(skus(&other, path).await, json!([[]]));
    }
    for path in ["/v1/sales/drop/history", "/v1/sales/drop/outcomes"] {
        other.get(path).await.refused(404, "not_found");
    }
}

#[tokio::test]
async fn a_search_takes_its_text_literally_and_reads_a_bounded_stretch() {
    let world = World::without_workers().await;
    for (sku, name) in [("MUG-1", "Cup"), ("a_b", "50% off"), ("cup-2", "Blue mug"), ("z", "Big Mug")] {
        world.api.put(&format!("/v1/items/{sku}"), json!({"name": name})).await.expect(201);
    }
    for (query, found) in [
        ("q=mUg&limit=2", json!([["MUG-1", "cup-2"], ["z"]])),
        ("q=mug&limit=3", json!([["MUG-1", "cup-2", "z"]])),
        ("q=%25", json!([["a_b"]])),
        ("q=_", json!([["a_b"]])),
        ("q=nothing", json!([[]])),
    ] {
        assert_eq!(skus(&world.api, &format!("/v1/items?{query}")).await, found, "{query}");
    }
    assert_eq!(list(&world.api, "/v1/items?q=big").await, [world.api.get("/v1/items/z").await.expect(200)]);
    world.api.get("/v1/items?q=a&sku=z").await.refused(400, "invalid_request");

    // With these, cup-2 is the last item of the first stretch.
    world.sql.run(&filler::items(49_997)).await;
    assert_eq!(skus(&world.api, "/v1/items?q=mug").await, json!([["MUG-1", "cup-2"], ["z"]]));
}

#[tokio::test]
async fn the_ledger_reads_from_its_end_too() {
    let world = World::without_workers().await;
    world.stock("A", 9).await;
    world.stock("B", 9).await;
    let requests = ["x", "y", "z"].map(|id| json!({"id": id, "buyer": id, "lines": [{"sku": "A"}, {"sku": "B"}]}));
    world.sql.run(&format!("select earmark.reserve_many('{}')", json!(requests))).await;
    world.confirm("y", None).await.expect(200);
    for (path, entries) in [("/v1/items/A/ledger", 5), ("/v1/reservations/y/ledger", 4)] {
        let mut newest_first = pages(&world.api, &format!("{path}?newest_first=true&limit=2")).await.concat();
        newest_first.reverse();
        assert_eq!((newest_first.len(), newest_first), (entries, list(&world.api, path).await));
    }
}

#[tokio::test]
async fn a_search_ignores_case_in_every_alphabet() {
    let world = World::without_workers().await;
    world.sql.call("import_counts('{ÖL-2,B,C,D}', '{1,1,1,1}', names => '{null,СТОЛ,ΟΔΌΣ,Łódź 100%}')").await;
    for (needle, sku) in [("öl", "ÖL-2"), ("стол", "B"), ("οδός", "C"), ("ŁÓDŹ", "D"), ("%", "D")] {
        let found = world.sql.call(&format!("search_items('{needle}')")).await["data"]["items"].take();
        assert_eq!(found.as_array().unwrap().iter().map(|item| &item["sku"]).collect::<Vec<_>>(), [sku], "{needle}");
    }
}
