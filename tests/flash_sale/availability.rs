//! Reads of what is left, which a crowd repeats.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Reply, World, eventually};

#[tokio::test]
async fn many_items_come_in_one_call_and_lists_are_paged() {
    let world = World::without_workers().await;
    world.sql.run("select earmark.put_item('sku-' || n) from generate_series(100, 349) n").await;
    let skus =
        |page: &Value| page["data"].as_array().unwrap().iter().map(|item| item["sku"].clone()).collect::<Vec<_>>();
    let all: Vec<Value> = (100..350).map(|n| json!(format!("sku-{n}"))).collect();

    let query: String = (100..350).rev().map(|n| format!("&sku=sku-{n}")).collect();
    let page = world.api.get(&format!("/v1/items?sku=nope&sku=sku-100{query}")).await.expect(200);
    assert_eq!((skus(&page), &page["next"]), (all.clone(), &Value::Null));

    let (mut listed, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        let page = world.api.get(&format!("/v1/items?limit=125&after={cursor}")).await.expect(200);
        assert_eq!(skus(&page).len(), 125);
        listed.extend(skus(&page));
        after = page["next"].as_str().map(str::to_owned);
    }
    assert_eq!(listed, all);
}

#[tokio::test]
async fn reads_are_cached_briefly_and_can_be_revalidated() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 50).await;
    for (n, path) in ["/v1/items/A", "/v1/items?sku=A", "/v1/sales/drop"].into_iter().enumerate() {
        let unless =
            async |etag: &str| Reply::to(world.api.request(Method::GET, path).header("if-none-match", etag)).await;
        let etag = |reply: &Reply| reply.headers["etag"].to_str().unwrap().to_owned();
        let first = unless("\"none\"").await;
        assert!(first.headers["cache-control"].to_str().unwrap().contains("private"));
        let same = unless(&format!("\"other\", W/{}", etag(&first))).await;
        assert_eq!((same.status, same.bytes.len(), etag(&same)), (304, 0, etag(&first)));

        // A write that this process knows nothing of shows at once with no-cache, and soon without.
        world.sql.call(&format!("reserve('sql-{n}', 'sql-{n}', 'A', sale => 'drop')")).await;
        let fresh = world.api.get(path).await;
        assert_ne!(fresh.body, first.body);
        eventually("the cache has let go", async || (unless(&etag(&fresh)).await.status == 304).then_some(())).await;

        world.reserve(path, path, Some("drop"), "A", 1).await.expect(201);
        assert_eq!(unless(&etag(&fresh)).await.status, 200);
    }
}
