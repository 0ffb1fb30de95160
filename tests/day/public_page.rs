//! What anyone may read of a public sale.

use std::io::Read;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::flash_sale::steps::{open_sale, put_sale};
use crate::support::internals::stubs;
use crate::support::{Reply, World, eventually};

const PAGE: &str = "/v1/public/default/sales/drop";

async fn ask(world: &World, method: Method, path: &str, headers: &[(&'static str, &str)]) -> Reply {
    let (client, request) = world.api.request(method, path).build_split();
    let mut request = request.unwrap();
    request.headers_mut().clear();
    request.headers_mut().extend(
        headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect::<reqwest::header::HeaderMap>(),
    );
    Reply::to(reqwest::RequestBuilder::from_parts(client, request)).await
}

#[tokio::test]
async fn it_has_each_items_status_and_no_count() {
    let world = World::without_workers().await;
    let terms =
        json!({"public": true, "limit_per_buyer": null, "metadata": "Drop", "each": {"group": "g", "metadata": 89}});
    open_sale(&world, "drop", &["A", "B", "C", "SEAT"], 3, terms).await;
    world.api.put("/v1/items/PAIR", json!({"components": [{"sku": "SEAT", "quantity": 2}]})).await.expect(201);
    put_sale(&world, "drop", json!({"kits": ["PAIR"], "items": [{"sku": "SEAT", "component_only": true}]}))
        .await
        .expect(200);
    for (sku, units, is_paid) in [("A", 2, true), ("B", 3, false), ("C", 3, true), ("PAIR", 1, true)] {
        world.reserve(sku, "u", Some("drop"), sku, units).await.expect(201);
        if is_paid {
            world.confirm(sku, None).await.expect(200);
        }
    }
    let page = ask(&world, Method::GET, PAGE, &[]).await.expect(200);
    let item = |sku, percent, status| json!({"sku": sku, "group": "g", "metadata": 89, "sold_percent": percent, "status": status});
    let pair = json!({"sku": "PAIR", "group": null, "metadata": null, "sold_percent": 66, "status": "sold_out"});
    assert_eq!(
        page["items"],
        json!([item("A", 66, "available"), item("B", 0, "all_held"), item("C", 100, "sold_out"), pair])
    );
    assert_eq!([&page["state"], &page["metadata"]], ["open", "Drop"]);
    assert_eq!(world.sql.call("get_public_sale('drop')").await["data"]["items"], page["items"]);
}

#[tokio::test]
async fn any_origin_may_read_and_cache_it_whatever_the_guards() {
    for flags in [&[][..], &["--cors-origins", "https://shop.example", "--key-rate-limit", "1000/1"]] {
        let world = World::with(flags).await;
        open_sale(&world, "drop", &["A"], 3, json!({"public": true})).await;
        let origin = ("origin", "https://elsewhere.example");
        let plain = ask(&world, Method::GET, PAGE, &[origin, ("accept-encoding", "br, gzip;q=0")]).await;
        assert_eq!(
            [&plain.headers["cache-control"], &plain.headers["access-control-allow-origin"]],
            ["public, max-age=1", "*"]
        );
        assert!(plain.headers.get_all("vary").iter().any(|value| value == "accept-encoding"), "{plain:?}");

        let packed = ask(
            &world,
            Method::GET,
            &format!("{PAGE}?t=1"),
            &[("accept-encoding", "br, GZIP"), ("authorization", "Bearer a.b.c")],
        )
        .await;
        let mut unpacked = String::new();
        flate2::read::GzDecoder::new(&*packed.bytes).read_to_string(&mut unpacked).unwrap();
        assert_eq!(
            (&packed.headers["content-encoding"], unpacked.parse::<Value>().unwrap()),
            (&"gzip".parse().unwrap(), plain.body)
        );
        let etag = plain.headers["etag"].to_str().unwrap();
        assert_eq!(ask(&world, Method::GET, PAGE, &[("if-none-match", etag)]).await.status, 304);
        let asking =
            [origin, ("access-control-request-method", "GET"), ("access-control-request-headers", "if-none-match")];
        assert!(ask(&world, Method::OPTIONS, PAGE, &asking).await.headers.contains_key("access-control-allow-origin"));
    }
}

#[tokio::test]
async fn a_sale_that_is_not_public_reads_as_one_that_is_not_there_and_costs_no_read() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A"], 3, json!({})).await;
    let private = ask(&world, Method::GET, PAGE, &[]).await.refused(404, "not_found");
    put_sale(&world, "drop", json!({"public": true})).await.expect(200);
    ask(&world, Method::GET, PAGE, &[]).await.expect(200);
    world.sql.call("put_sale('drop', public => false)").await;
    eventually("the page is gone", async || (ask(&world, Method::GET, PAGE, &[]).await.status == 404).then_some(()))
        .await;

    stubs::break_reads_of_sales(&world.sql).await;
    let paths: Vec<_> = (0..50).map(|n| format!("/v1/public/{}/sales/{n}", ["default", "other"][n % 2])).collect();
    for reply in join_all(paths.iter().map(|path| ask(&world, Method::GET, path, &[]))).await {
        assert_eq!(reply.refused(404, "not_found")["detail"], private["detail"]);
    }
}

#[tokio::test]
async fn what_cannot_be_bought_or_come_back_is_sold_out() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A", "B"], 1, json!({"public": true})).await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    let statuses = "select jsonb_path_query_array(data, '$.items[*].status') from earmark.get_public_sale('drop')";
    world.sql.call("put_item('B', stopped => true)").await;
    assert_eq!(world.sql.value(statuses).await, json!(["all_held", "sold_out"]));
    world.sql.call("end_sale('drop')").await;
    assert_eq!(world.sql.value(statuses).await, json!(["sold_out", "sold_out"]));
}
