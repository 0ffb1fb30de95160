//! Publishing to a real RabbitMQ.

use std::collections::HashSet;
use std::time::Duration;

use cloudevents::{AttributesReader, Event};
use futures_util::StreamExt;
use lapin::options::{BasicConsumeOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Channel, Connection, ExchangeKind};
use serde_json::Value;

use super::ordering::by_subject;
use super::rabbitmq_node::{Node, PASSWORD};
use super::{hold, world};
use crate::support::internals::clock;
use crate::support::{Database, Process, World, eventually};

async fn until(world: &World, condition: &str) {
    let sql = format!("select count(*) from earmark.endpoints where id = 'rabbitmq' and {condition}");
    eventually(condition, async || {
        tokio::time::sleep(Duration::from_millis(40)).await;
        (world.sql.value(&sql).await == 1).then_some(())
    })
    .await
}

/// Declares the queue, and answers how many messages it has.
async fn queue(channel: &Channel) -> u32 {
    declare(channel, "orders", [("x-queue-type", AMQPValue::LongString("quorum".into()))]).await
}

async fn declare<const N: usize>(channel: &Channel, name: &str, arguments: [(&str, AMQPValue); N]) -> u32 {
    let (options, mut table) = (QueueDeclareOptions { durable: true, ..Default::default() }, FieldTable::default());
    for (name, value) in arguments {
        table.insert(name.into(), value);
    }
    channel.queue_declare(name.into(), options, table).await.unwrap().message_count()
}

async fn bind(channel: &Channel, pattern: &str) {
    channel
        .queue_bind("orders".into(), "earmark".into(), pattern.into(), Default::default(), FieldTable::default())
        .await
        .unwrap();
}

/// The queue's events, without the repeats that at-least-once delivery allows.
async fn drain(connection: &Connection) -> Vec<Value> {
    let channel = connection.create_channel().await.unwrap();
    let count = queue(&channel).await as usize;
    let options = BasicConsumeOptions { no_ack: true, ..Default::default() };
    let consumer = channel.basic_consume("orders".into(), "".into(), options, FieldTable::default()).await.unwrap();
    let (mut seen, mut events) = (HashSet::new(), Vec::new());
    for message in consumer.take(count).map(Result::unwrap).collect::<Vec<_>>().await {
        let event: Event = serde_json::from_slice(&message.data).unwrap();
        assert_eq!(message.routing_key.as_str(), event.ty());
        assert_eq!(message.properties.message_id().as_ref().unwrap().as_str(), event.id());
        assert_eq!(*message.properties.delivery_mode(), Some(2));
        assert_eq!(
            message.properties.headers().as_ref().unwrap().inner()["shop"],
            AMQPValue::LongString("default".into())
        );
        if seen.insert(event.id().to_owned()) {
            events.push(serde_json::from_slice(&message.data).unwrap());
        }
    }
    events
}

#[tokio::test]
#[ignore = "needs rabbitmq-server"]
async fn no_event_is_lost_to_a_missing_binding_or_a_restart() {
    let mut node = Node::new();
    let connection = node.start().await;
    let channel = connection.create_channel().await.unwrap();
    let world = world(&["--rabbitmq-url", &node.url, "--rabbitmq-types", "reservation.*,stock.adjusted"]).await;
    until(&world, "last_error = 'no queue is bound for earmark.stock.adjusted'").await;

    // Messages that are routed and messages that are not, side by side.
    queue(&channel).await;
    bind(&channel, "earmark.reservation.held").await;
    hold(&world, 0..40).await;
    let mut mixed = String::new();
    for n in 0..20 {
        mixed += &format!(
            "select earmark.confirm(id => 'o-{n}'); select earmark.reserve(id => 'p-{n}', buyer => 'u', sku => 'A');"
        );
    }
    world.sql.run(&mixed).await;
    until(&world, "lag = 0 and retrying = 21").await;
    assert_eq!(queue(&channel).await, 60);
    bind(&channel, "#").await;
    until(&world, "retrying = 0").await;

    for thousand in 1..4 {
        hold(&world, thousand * 1000..(thousand + 1) * 1000).await;
    }
    until(&world, "position > 200").await;
    node.kill();
    for n in 1000..1050 {
        world.confirm(&format!("o-{n}"), None).await.expect(200);
    }
    until(&world, "state = 'failing'").await;
    let connection = node.start().await;
    let feed = world.events("").await;
    until(&world, "lag = 0 and retrying = 0 and state = 'active'").await;

    let wanted: Vec<Value> = feed.into_iter().filter(|event| event["type"] != "earmark.stock.replenished").collect();
    assert_eq!(by_subject(&drain(&connection).await), by_subject(&wanted));
    let attempts = world.sql.rows("select distinct error from earmark.delivery_attempts").await;
    assert!(!format!("{attempts:?}{}", world.process.printed()).contains(PASSWORD));

    assert_eq!(world.sql.call("forget_broker('rabbitmq')").await["outcome"], "ok");
}

#[tokio::test]
#[ignore = "needs rabbitmq-server"]
async fn a_full_queue_does_not_repeat_an_event_into_the_others_for_ever() {
    let mut node = Node::new();
    let connection = node.start().await;
    let channel = connection.create_channel().await.unwrap();
    let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
    channel.exchange_declare("earmark".into(), ExchangeKind::Topic, durable, FieldTable::default()).await.unwrap();
    queue(&channel).await;
    bind(&channel, "#").await;
    let overflow = AMQPValue::LongString("reject-publish".into());
    declare(&channel, "full", [("x-max-length", AMQPValue::LongInt(1)), ("x-overflow", overflow)]).await;
    channel
        .queue_bind("full".into(), "earmark".into(), "#".into(), Default::default(), Default::default())
        .await
        .unwrap();
    let world = world(&["--rabbitmq-url", &node.url, "--rabbitmq-types", "reservation.*"]).await;
    hold(&world, 0..1).await;
    until(&world, "lag = 0 and last_delivered_at is not null").await;
    hold(&world, 1..2).await;
    until(&world, "state = 'failing' and last_error ~ 'full'").await;

    clock::set_overflows(&world.sql, 12, false).await;
    until(&world, "resumes_at > now() + interval '45 minutes'").await;
    hold(&world, 2..20).await;
    clock::set_overflows(&world.sql, 26, true).await;
    until(&world, "disabled_reason = 'kept_failing'").await;
    assert!(queue(&channel).await <= 10);

    channel.queue_delete("full".into(), Default::default()).await.unwrap();
    assert_eq!(world.sql.call("resume_broker('rabbitmq')").await["outcome"], "ok");
    until(&world, "lag = 0 and retrying = 0 and state = 'active'").await;
    assert_eq!(by_subject(&drain(&connection).await), by_subject(&world.events("reservation").await));
}

#[tokio::test]
async fn wrong_settings_stop_the_start_and_keep_the_password() {
    let database = Database::new().await;
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("amqp://earmark:{PASSWORD}@{}", listener.local_addr().unwrap());
    for (url, types, cause) in
        [(url.replace("amqp", "ampq"), "stock.*", "EARMARK_RABBITMQ_URL"), (url, "stok.*", "stok.*")]
    {
        let mut command = Process::command(&database);
        let output =
            command.args(["worker", "--rabbitmq-url", &url, "--rabbitmq-types", types]).output().await.unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && printed.contains(cause) && !printed.contains(PASSWORD), "{printed}");
    }
}
