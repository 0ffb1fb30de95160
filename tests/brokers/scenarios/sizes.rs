//! Events that are larger than a broker takes.

use serde_json::{Value, json};

use crate::servers::Server;
use crate::site::{assert_arrived, assert_reported, caught_up, sell, until, world};
use crate::support::World;

/// Opens a sale of so many items, each with metadata of this size that cannot be compressed.
async fn open_sale(world: &World, items: u32, metadata_bytes: u32) {
    let noise = format!("select string_agg(md5(n || '-' || k), '') from generate_series(1, {metadata_bytes} / 32) k");
    let item =
        format!("jsonb_build_object('sku', 'SKU-' || n, 'quantity', 5, 'metadata', json_build_object('m', ({noise})))");
    let skus = format!("array(select 'SKU-' || n from generate_series(1, {items}) n)");
    assert_eq!(
        world.sql.call(&format!("import_counts({skus}, array_fill(9::bigint, array[{items}]))")).await["outcome"],
        "ok"
    );
    for first in (1..=items).step_by(1000) {
        let part = format!("select jsonb_agg({item}) from generate_series({first}, least({first} + 999, {items})) n");
        let sale = world.sql.call(&format!("put_sale(sale => 'big', items => ({part}))")).await;
        assert_eq!(sale["outcome"], "ok", "{}", sale["detail"]);
    }
}

/// What arrives of a sale's event that does not fit.
async fn abridged(world: &World, whole: &Value) -> Value {
    let position: u64 = whole["sequence"].as_str().unwrap().parse().unwrap();
    let (mut event, dataref) = (whole.clone(), format!("/v1/events?after={}&limit=1", position - 1));
    assert!(world.api.get(&dataref).await.expect(200)["data"][0] == *whole);
    event["data"].as_object_mut().unwrap().retain(|field, _| !["items", "before", "after"].contains(&field.as_str()));
    event["dataref"] = dataref.into();
    event
}

fn is_of_a_sale(event: &Value) -> bool {
    event["type"].as_str().unwrap().starts_with("earmark.sale.")
}

pub async fn an_oversized_event_holds_up_only_its_subject(server: &impl Server, advice: &str) -> World {
    let world = world(server.settings("oversized")).await;
    open_sale(&world, 80, 4000).await;
    // In one commit, so that the large event is sent amid small ones.
    let lines: Value = (1..=80).map(|n| json!({"sku": format!("SKU-{n}")})).collect();
    let small = |name| {
        format!("select earmark.reserve(id => '{name}' || n, buyer => 'u', sku => 'A') from generate_series(1, 20) n")
    };
    let large = format!("select earmark.reserve(id => 'large', buyer => 'u', sale => 'big', lines => '{lines}')");
    world.sql.run(&format!("{}; {large}; {}", small("p-"), small("q-"))).await;
    world.confirm("large", None).await.expect(200);
    sell(&world, 0..10).await;

    world.events("").await;
    until(&world, "lag = 0 and retrying = 2 and last_error like 'event % is too large, at % bytes: %'").await;
    assert_reported(&world, advice).await;
    world
}

pub async fn an_oversized_event_arrives_once_the_limit_is_raised<S: Server>(server: &S, world: World) {
    assert_eq!(world.sql.call(&format!("resume_broker('{}')", S::NAME)).await["outcome"], "ok");
    let mut expected = caught_up(&world).await;
    let opened = expected.iter_mut().find(|event| is_of_a_sale(event)).unwrap();
    *opened = abridged(&world, opened).await;
    assert_arrived(server, "oversized", &expected).await;
}

pub async fn a_sale_of_ten_thousand_items_passes_the_default_limit<S: Server>(server: &S) {
    let types = format!("EARMARK_{}_TYPES", S::NAME.to_uppercase()).leak();
    let settings = [server.settings("large"), vec![(types, "sale.paused,sale.resumed,reservation.*".into())]];
    let world = world(settings.concat()).await;
    open_sale(&world, 10_000, 160).await;
    world.sql.run("select earmark.pause_sale('big'); select earmark.resume_sale('big')").await;
    world.reserve("after", "u", Some("big"), "SKU-9999", 1).await.expect(201);
    let held = "select count(*) from earmark.events where subject = 'after'";
    until(&world, &format!("lag = 0 and retrying = 0 and ({held}) = 1")).await;

    let page = world.api.get("/v1/events?type=sale.paused&limit=1").await.expect(200);
    let paused = &page["data"][0];
    assert!(paused["data"]["items"].as_array().unwrap().len() == 10_000 && paused.to_string().len() > 3 << 20);
    let arrived = server.read("large", 3).await;
    let of_sale: Vec<_> = arrived.iter().filter(|event| is_of_a_sale(event)).collect();
    assert!(*of_sale[0] == *paused || *of_sale[0] == abridged(&world, paused).await);
    assert_eq!(of_sale.last().unwrap()["type"], "earmark.sale.resumed");
    assert!(arrived.iter().any(|event| event["subject"] == "after"));
}
