use std::path::Path;

use bytes::{Buf, Bytes};
use earmark::internals::{Embedded, migrate};
use serde_json::{Map, Value, json};

use super::steps::{hold_many, run_retention};
use crate::support::internals::{clock, stored};
use crate::support::{Database, Session, eventually};

/// Takes the slot's changes, as Debezium asks for them, and decodes the rows. Anything but an insert fails.
async fn inserts(sql: &Session) -> Vec<Value> {
    fn name(message: &mut Bytes) -> String {
        let text = message.split_to(message.iter().position(|byte| *byte == 0).unwrap());
        message.advance(1);
        String::from_utf8(text.into()).unwrap()
    }

    let query = "select data from pg_logical_slot_get_binary_changes('debezium', null, null,
                                                                     'proto_version', '1', 'publication_names', 'earmark_events')";
    let (mut columns, mut rows) = (Vec::new(), Vec::new());
    for row in sql.0.query_typed(query, &[]).await.unwrap() {
        let mut message = Bytes::from(row.get::<_, Vec<u8>>(0));
        match message.get_u8() {
            b'B' | b'C' => {}
            b'R' => {
                message.advance(4);
                assert_eq!([name(&mut message), name(&mut message)], ["earmark_core", "captured_events"]);
                message.advance(1);
                columns.clear();
                for _ in 0..message.get_u16() {
                    message.advance(1);
                    columns.push(name(&mut message));
                    message.advance(8);
                }
            }
            b'I' => {
                message.advance(7);
                let mut fields = Map::new();
                for column in &columns {
                    assert_eq!(message.get_u8(), b't');
                    let length = message.get_u32() as usize;
                    fields.insert(column.clone(), str::from_utf8(&message.split_to(length)).unwrap().into());
                }
                rows.push(fields.into());
            }
            other => panic!("a message of kind {}", other as char),
        }
    }
    rows
}

#[tokio::test]
async fn events_reach_logical_replication_only_while_capture_is_on() {
    let folder = tempfile::tempdir_in(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
    let server = Embedded::start_with(&folder.path().join("postgres"), &[("wal_level", "logical")]).await.unwrap();
    migrate(&server.target()).await.unwrap();
    let sql = Session::open(&server.target()).await;
    let stored = async || sql.value("select count(*) from earmark_core.captured_events").await;
    sql.run("select earmark.put_item(sku => 'A'); select earmark.adjust(key => 'k', sku => 'A', delta => 100)").await;
    sql.run("call earmark.maintain()").await;
    assert_eq!(stored().await, 0);
    let before = sql.value("select max(position) from earmark.events").await;

    assert_eq!(sql.call("start_capture()").await["outcome"], "ok");
    assert_eq!(sql.call("start_capture()").await["outcome"], "replayed");
    sql.run("select pg_create_logical_replication_slot('debezium', 'pgoutput')").await;
    hold_many(&sql, "o", 20, "repeat(md5(n::text), 400)").await;
    sql.run("begin; select earmark.release('o-2'); rollback").await;
    sql.run("select earmark.confirm('o-1'); select earmark.adjust(key => 'l', sku => 'A', delta => 1)").await;
    sql.run("call earmark.maintain()").await;

    let events = sql.rows(&format!("select event from earmark.read_events({before})")).await;
    let rows = inserts(&sql).await;
    assert_eq!((rows.len(), events.len()), (22, 22));
    for (row, event) in rows.iter().zip(events.iter().map(|row| &row["event"])) {
        assert_eq!([&row["id"], &row["aggregateid"], &row["type"]], [&event["id"], &event["subject"], &event["type"]]);
        assert_eq!(row["aggregatetype"], if event["subject"] == "A" { "stock" } else { "reservation" });
        assert_eq!(&serde_json::from_str::<Value>(row["payload"].as_str().unwrap()).unwrap(), event);
    }

    // A subscriber that comes late copies what is there, then streams, as a connector does.
    let copy = subscribe(&server, &sql).await;
    sql.call("release('o-3')").await;
    sql.run("call earmark.maintain()").await;
    let copied = "select count(*) from earmark_core.captured_events";
    eventually("the subscriber has them all", async || (copy.value(copied).await == 23).then_some(())).await;
    copy.run("drop subscription copy").await;
    assert_eq!(inserts(&sql).await.len(), 1);

    clock::age(&sql, clock::EVENTS, "31 days").await;
    run_retention(&sql).await;
    assert_eq!((stored().await, inserts(&sql).await), (json!(0), vec![]));

    sql.call("release('o-4')").await;
    sql.run("call earmark.maintain()").await;
    let stopped = sql.call("stop_capture()").await;
    assert_eq!(stopped["outcome"], "ok");
    assert!(stopped["data"]["slots"].as_array().unwrap().contains(&json!("debezium")));
    sql.call("release('o-5')").await;
    sql.run("call earmark.maintain()").await;
    assert_eq!((stored().await, sql.value("select count(*) from pg_publication").await), (json!(0), json!(0)));
    assert_eq!(sql.call("stop_capture()").await["outcome"], "replayed");
    server.stop().await;
}

async fn subscribe(server: &Embedded, source: &Session) -> Session {
    source.run("create database copy").await;
    // Within one server, CREATE SUBSCRIPTION would wait for itself if it made the slot.
    source.run("select pg_create_logical_replication_slot('copy', 'pgoutput')").await;
    let copy = Session::open(&server.target().with_database("copy")).await;
    copy.run(
        "create schema earmark_core;
         create table earmark_core.captured_events (shop text, position bigint, id text primary key, aggregatetype text,
                                                    aggregateid text, type text, payload json)",
    )
    .await;
    let url = server.target().url().replace('\'', "''");
    copy.run(&format!(
        "create subscription copy connection '{url}' publication earmark_events with (create_slot = false)"
    ))
    .await;
    copy
}

#[tokio::test]
async fn capture_starts_only_on_a_server_that_can_serve_it() {
    let database = Database::new().await;
    let sql = database.session().await;
    let is_logical = sql.value("select current_setting('wal_level') = 'logical'").await == true;
    let answer = sql.call("start_capture()").await;
    assert_eq!(answer["outcome"], if is_logical { "ok" } else { "wrong_state" });
    assert_eq!(stored::is_capturing(&sql).await, is_logical);
}
