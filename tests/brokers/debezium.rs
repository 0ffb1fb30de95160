//! The recipes of docs/change-capture.md, as they stand there, in Debezium's embedded engine.

use std::path::Path;
use std::process::Stdio;

use earmark::internals::{Embedded, migrate};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::servers::{Folder, Profile};
use crate::support::{Session, free_port};

const PAGE: &str = include_str!("../../docs/change-capture.md");
/// All that a parser on the way would change.
const METADATA: &str = r#"{"prices": [20, 19.9], "rate": 0.12345678901234567890, "none": null, "list": [], "é": "鞋"}"#;

fn blocks(language: &str) -> Vec<&'static str> {
    PAGE.split("```").filter_map(|part| part.strip_prefix(language)).collect()
}

/// For Kafka Connect, and for Debezium Server.
fn recipes(port: &str) -> [String; 2] {
    let [connect, server] = blocks("properties\n")[..] else { panic!("the page has two recipes") };
    let connect = connect
        .replace("hostname=…", "hostname=127.0.0.1")
        .replace("5432", port)
        .replace("dbname=…", "dbname=earmark")
        .replace('…', "secret");
    let source = connect.lines().take_while(|line| !line.starts_with("key.converter"));
    let source: String = source.map(|line| format!("debezium.source.{line}\n")).collect();
    [connect, format!("{source}{server}debezium.source.slot.name=second\n")]
}

async fn sell(sql: &Session, id: &str) {
    sql.call(&format!("reserve(id => '{id}', buyer => 'u', sku => 'A', metadata => '{METADATA}')")).await;
    sql.call(&format!("confirm('{id}')")).await;
    sql.run("call earmark.maintain()").await;
}

/// What the messages should be so far.
async fn messages(sql: &Session) -> Vec<Value> {
    sql.rows(
        "select 'earmark_' || aggregatetype as topic, aggregateid as key, payload::text as value, type, shop
         from earmark_core.captured_events order by position",
    )
    .await
}

#[tokio::test]
async fn each_event_passes_through_unchanged_and_in_order() {
    let (folder, port) = (Folder::under(Path::new(env!("CARGO_TARGET_TMPDIR"))), free_port().to_string());
    let settings = [("wal_level", "logical"), ("listen_addresses", "127.0.0.1"), ("port", &port)];
    let postgres = Embedded::start_with(Path::new(&folder.path("postgres")), &settings).await.unwrap();
    migrate(&postgres.target()).await.unwrap();
    let sql = Session::open(&postgres.target()).await;
    sql.call("start_capture()").await;
    sql.run(&blocks("sql\n")[0].replace('…', "secret")).await;
    sql.run("select earmark.put_item('A'); select earmark.adjust(key => 'k', sku => 'A', delta => 9)").await;
    sell(&sql, "早-1").await;
    // Once retention has freed some room, rows no longer lie in the order of their positions.
    sql.run("update earmark_core.captured_events set type = type where type like '%.held'").await;

    let [connect, server] = recipes(&port);
    let words = folder.java("debezium", Profile::Default).await;
    let mut java = tokio::process::Command::new(&words[0]);
    java.args(&words[1..]).arg("Recipe");
    java.args([&folder.write("connect.properties", &connect), &folder.write("server.properties", &server)]);
    java.stderr(std::fs::File::create(folder.path("engines.log")).unwrap());
    let mut engines = java.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(engines.stdout.take().unwrap()).lines();
    let mut arrived: Vec<Value> = Vec::new();
    // The first order comes in the snapshot, and the second in the stream.
    for next in [Some("o-2"), None] {
        let expected = messages(&sql).await.len();
        while arrived.len() < 2 * expected {
            let line = tokio::time::timeout(std::time::Duration::from_secs(120), lines.next_line()).await;
            arrived.push(serde_json::from_str(&line.unwrap().unwrap().expect("the engines run")).unwrap());
        }
        if let Some(id) = next {
            sell(&sql, id).await;
        }
    }

    let expected = messages(&sql).await;
    assert_eq!(expected.iter().filter(|row| row["value"].as_str().unwrap().contains("34567890")).count(), 4);
    for (host, fields) in
        [("connect", &["topic", "key", "value", "type", "shop"][..]), ("server", &["topic", "key", "value"])]
    {
        let pick = |message: &Value| json!(fields.iter().map(|field| &message[field]).collect::<Vec<_>>());
        let got: Vec<_> = arrived.iter().filter(|message| message["host"] == host).map(pick).collect();
        assert_eq!(got, expected.iter().map(pick).collect::<Vec<_>>(), "{host}");
    }
    drop(engines);
    postgres.stop().await;
}
