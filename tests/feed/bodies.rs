use std::collections::BTreeSet;

use cloudevents::event::SpecVersion;
use cloudevents::{AttributesReader, Data};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tokio_postgres::types::Type;

use super::steps::{hold_many, position};
use crate::support::World;
use crate::support::internals::calls;

const ODD: &str = r#"鞋 "4\2", a: null"#;

/// Brings about an event of nearly every type, with names that need escaping.
async fn busy_shop() -> World {
    let world = World::without_workers().await;
    world.sale("drop", "S", 1).await;
    world.stock("A", 50).await;
    world.sql.call(&format!("put_item(sku => '{ODD}')")).await;
    world.sql.call(&format!("adjust(key => 'k', sku => '{ODD}', delta => 9)")).await;
    hold_many(&world.sql, "o", 6, "case when n % 2 = 0 then jsonb_build_object('n', n) end").await;
    let mixed = json!([
        {"id": "m-1", "buyer": "u", "lines": [{"sku": "A"}]},
        {"id": "m-2", "buyer": "u", "lines": [{"sku": "A", "quantity": 2}]},
        {"id": "m-3", "buyer": "u", "lines": [{"sku": ODD, "quantity": 2}]},
        {"id": ODD, "buyer": ODD, "lines": [{"sku": "A"}, {"sku": ODD}], "metadata": [ODD, "\n"]},
    ]);
    world.sql.run(&format!("select earmark.reserve_many('{mixed}')")).await;
    world.reserve("s-1", "u", Some("drop"), "S", 1).await.expect(201);
    world.confirm("m-2", Some(ODD)).await.expect(200);
    world.confirm("m-2", Some("second")).await.refused(409, "duplicate_payment");
    let one = json!({"lines": [{"sku": "A", "quantity": 1}]});
    for step in ["fulfillments", "refunds", "returns"] {
        world.api.post_once(&format!("/v1/reservations/m-2/{step}"), one.clone()).await.expect(200);
    }
    world.api.post("/v1/reservations/o-1/release", json!({"reason": ODD})).await.expect(200);
    world.api.put("/v1/reservations/o-2/lines", json!({"lines": [{"sku": "A", "quantity": 3}]})).await.expect(200);
    world.age_holds(1000).await;
    world.sql.run("call earmark.maintain()").await;
    world.confirm("o-3", None).await.expect(200);
    for step in ["pause", "resume", "end"] {
        world.api.post(&format!("/v1/sales/drop/{step}"), json!({})).await.expect(200);
    }
    world
}

#[tokio::test]
async fn the_cloudevents_sdk_reads_every_event_and_the_view_agrees() {
    let world = busy_shop().await;
    let events = world.events("").await;
    let rows = world.sql.rows("select * from earmark.events order by position").await;
    let from_sql = world.sql.rows("select event from earmark.read_events(max_rows => 1000)").await;
    assert_eq!((rows.len(), from_sql.len()), (events.len(), events.len()));

    let (mut ids, mut types) = (BTreeSet::new(), BTreeSet::new());
    for ((body, row), from_sql) in events.iter().zip(rows).zip(from_sql) {
        let event: cloudevents::Event = serde_json::from_value(body.clone()).unwrap();
        assert_eq!((event.specversion(), event.source().as_str()), (SpecVersion::V10, "/earmark/shops/default"));
        assert_eq!((json!(event.ty()), json!(event.subject())), (row["type"].clone(), row["subject"].clone()));
        assert_eq!(event.time(), Some(&row["at"].as_str().unwrap().parse().unwrap()));
        assert_eq!(
            event.extension("sequence").unwrap().to_string(),
            format!("{:020}", row["position"].as_i64().unwrap())
        );
        assert_eq!(event.data(), Some(&Data::Json(row["data"].clone())), "at {}", position(body));
        assert_eq!(&from_sql["event"], body);
        assert!(ids.insert(event.id().to_owned()));
        types.insert(event.ty().to_owned());
    }
    assert!(types.len() >= 16, "{types:?}");
    for name in types {
        let page = world.api.get(&format!("/v1/events?type={name}")).await.expect(200);
        assert_eq!(page["data"][0]["type"], name);
    }
}

#[tokio::test]
async fn metadata_comes_back_compact_and_digit_for_digit() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    let metadata =
        r#"{"a":19.90,"b":null,"c":[123456789012345678901234567890,0.10000000000000000001,null],"d":"x\": null, y"}"#;
    world.sql.call(&format!("reserve(id => 'o', buyer => 'u', sku => 'A', metadata => '{metadata}')")).await;
    let reply = world.api.get("/v1/events?subject=o").await;
    let text = str::from_utf8(&reply.bytes).unwrap();
    assert!(!text.split_once(metadata).expect(text).0.contains(' '), "{text}");
}

#[tokio::test]
async fn any_json_is_written_as_a_compact_serializer_would() {
    fn text(random: &mut SmallRng) -> String {
        let pieces = [": null", "null", "-0.0E-0", "\"", "\\", ", ", ": ", " ", "\n", "ull", "é", "\u{1}", "{"];
        (0..random.random_range(0..4)).map(|_| *pieces.choose(random).unwrap()).collect()
    }
    fn value(random: &mut SmallRng, depth: u32) -> Value {
        match random.random_range(0..if depth == 0 { 3 } else { 6 }) {
            0 => Value::Null,
            1 => random.random_range(-9..9).into(),
            2 => text(random).into(),
            3 => (0..random.random_range(0..3)).map(|_| value(random, depth - 1)).collect(),
            _ => (0..random.random_range(0..4)).map(|_| (text(random), value(random, depth - 1))).collect(),
        }
    }

    let database = crate::support::Database::new().await;
    let mut random = SmallRng::seed_from_u64(5);
    let values: Vec<Value> = (0..2000).map(|_| value(&mut random, 3)).collect();

    for row in
        database.session().await.0.query_typed(calls::COMPACT_JSON, &[(&values, Type::JSONB_ARRAY)]).await.unwrap()
    {
        assert_eq!(row.get::<_, &str>(0), row.get::<_, Value>(1).to_string());
    }
}
