//! Events that are larger than a broker takes.

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::servers::Server;
use crate::site::{assert_arrived, assert_reported, caught_up, sell, until, until_of, world};
use crate::support::{Database, Process, World};

const LARGE_SALES_TYPES: &str = "sale.paused,sale.resumed,reservation.held";

/// Opens a sale of so many items, each with metadata of this size that cannot be compressed.
async fn open_sale(world: &World, items: usize, metadata_bytes: usize) {
    let skus: Vec<String> = (1..=items).map(|n| format!("SKU-{n}")).collect();
    let import = format!("import_counts('{{{}}}', array_fill(9::bigint, array[{items}]))", skus.join(","));
    assert_eq!(world.sql.call(&import).await["outcome"], "ok");
    let noise = || hex::encode(rand::random_iter().take(metadata_bytes / 2).collect::<Vec<u8>>());
    for part in skus.chunks(1000) {
        let part: Value =
            part.iter().map(|sku| json!({"sku": sku, "quantity": 5, "metadata": {"m": noise()}})).collect();
        let sale = format!("select outcome from earmark.put_sale('big', '{part}', limit_per_buyer => null)");
        assert_eq!(world.sql.value(&sale).await, "ok");
    }
}

/// What arrives of a sale's event that does not fit.
fn abridged(whole: &Value) -> Value {
    let position: u64 = whole["sequence"].as_str().unwrap().parse().unwrap();
    let mut event = whole.clone();
    event["data"].as_object_mut().unwrap().remove("items").unwrap();
    event["dataref"] = format!("/v1/events?after={}&limit=1", position - 1).into();
    event
}

pub async fn an_oversized_event_holds_up_only_its_subject(server: &impl Server, advice: &str) -> World {
    let world = world(server.settings("oversized")).await;
    open_sale(&world, 80, 4000).await;
    // In one commit, so that the large event is sent amid small ones.
    let lines: Value = (1..=70).map(|n| json!({"sku": format!("SKU-{n}")})).collect();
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
    let opened = expected.iter_mut().find(|event| event["type"] == "earmark.sale.opened").unwrap();
    let whole = std::mem::replace(opened, abridged(opened));
    assert!(world.api.get(opened["dataref"].as_str().unwrap()).await.expect(200)["data"][0] == whole);
    assert_arrived(server, "oversized", &expected).await;
}

/// The sale takes seconds to make, so all brokers share it. Answers its `sale.paused`, `.resumed` and a later hold too.
async fn large_sale() -> (Database, Vec<Value>) {
    let world = World::without_workers().await;
    open_sale(&world, 10_000, 0).await;
    world.sql.run("select earmark.pause_sale('big'); select earmark.resume_sale('big')").await;
    world.reserve("after", "u", Some("big"), "SKU-9999", 1).await.expect(201);
    let (mut events, mut after) = (Vec::new(), "0".to_owned());
    while events.len() < 3 {
        let page = world.api.get(&format!("/v1/events?type={LARGE_SALES_TYPES}&after={after}")).await.expect(200);
        events.extend(page["data"].as_array().unwrap().clone());
        after = page["next"].as_str().unwrap().into();
    }
    assert!(events[0]["data"]["items"].as_array().unwrap().len() == 10_000 && events[0].to_string().len() > 3 << 20);
    (world.database, events)
}

pub async fn a_sale_of_ten_thousand_items_passes_the_default_limit<S: Server>(server: &S) {
    static SALE: OnceCell<(Database, Vec<Value>)> = OnceCell::const_new();
    let (database, events) = SALE.get_or_init(large_sale).await;
    let mut command = Process::command(database);
    command.args(["worker", &format!("--{}-types", S::NAME), LARGE_SALES_TYPES]).envs(server.settings("large"));
    let _worker = Process::spawn(&mut command);
    until_of(&database.session().await, &format!("id = '{}'", S::NAME), "lag = 0 and retrying = 0").await;

    let mut expected = events.clone();
    // NATS alone takes no more than a mebibyte, and does not compress.
    if S::NAME == "nats" {
        expected[..2].iter_mut().for_each(|event| *event = abridged(event));
    }
    assert_arrived(server, "large", &expected).await;
}
