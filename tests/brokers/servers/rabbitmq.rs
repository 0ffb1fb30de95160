//! One RabbitMQ node with its own epmd. What stands for a topic is an exchange, and a quorum queue of the same name.

use std::process::Command;

use futures_util::StreamExt;
use lapin::message::Delivery;
use lapin::options::{BasicConsumeOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Channel, Connection, ConnectionProperties, ExchangeKind};
use serde_json::Value;

use super::free_port;
use super::{
    Folder, Group, PASSWORD, PASSWORD_IN_URL, Profile, SMALL_MESSAGE_BYTES, Server, Settings, labelled_event, shop_of,
};

/// Debian's `rabbitmq-server` on the path is a wrapper for the system's own node.
const DEBIAN_SCRIPT: &str = "/usr/lib/rabbitmq/bin/rabbitmq-server";

pub struct RabbitMq {
    folder: Folder,
    port: u16,
    pub tls_port: u16,
}

/// A channel, and the connection that must outlive it.
pub struct Session(Channel, #[expect(dead_code)] Connection);

impl RabbitMq {
    pub fn new(folder: Folder) -> Self {
        Self { folder, port: free_port(), tls_port: free_port() }
    }

    pub fn url(&self) -> String {
        format!("amqp://earmark:{PASSWORD_IN_URL}@127.0.0.1:{}/%2f", self.port)
    }

    pub async fn session(&self) -> Session {
        let connection = Connection::connect(&self.url(), ConnectionProperties::default()).await.unwrap();
        Session(connection.create_channel().await.unwrap(), connection)
    }
}

impl Session {
    /// Declares a quorum queue, and answers how many messages it has.
    pub async fn queue(&self, name: &str) -> u32 {
        self.declare(name, [("x-queue-type", AMQPValue::LongString("quorum".into()))]).await
    }

    pub async fn declare<const N: usize>(&self, queue: &str, arguments: [(&str, AMQPValue); N]) -> u32 {
        let (options, mut table) = (QueueDeclareOptions { durable: true, ..Default::default() }, FieldTable::default());
        for (name, value) in arguments {
            table.insert(name.into(), value);
        }
        self.0.queue_declare(queue.into(), options, table).await.unwrap().message_count()
    }

    pub async fn bind(&self, queue: &str, exchange: &str, pattern: &str) {
        let (durable, none) = (ExchangeDeclareOptions { durable: true, ..Default::default() }, FieldTable::default);
        self.0.exchange_declare(exchange.into(), ExchangeKind::Topic, durable, none()).await.unwrap();
        self.0.queue_bind(queue.into(), exchange.into(), pattern.into(), Default::default(), none()).await.unwrap();
    }

    pub async fn delete(&self, queue: &str) {
        self.0.queue_delete(queue.into(), Default::default()).await.unwrap();
    }
}

impl Server for RabbitMq {
    const NAME: &str = "rabbitmq";

    fn folder(&self) -> &Folder {
        &self.folder
    }

    async fn start(&self, profile: Profile) -> Group {
        let (Self { port, tls_port, folder }, file) = (self, |name| self.folder.path(name));
        let mut settings = format!(
            "listeners.tcp.1 = 127.0.0.1:{port}\nlisteners.ssl.1 = 127.0.0.1:{tls_port}\n\
             ssl_options.certfile = {}\nssl_options.keyfile = {}\ndefault_user = earmark\ndefault_pass = {PASSWORD}\n",
            file("server.crt"),
            file("server.key")
        );
        if profile == Profile::Strict {
            settings += &format!("max_message_size = {SMALL_MESSAGE_BYTES}\n");
        }
        let script = if std::fs::exists(DEBIAN_SCRIPT).unwrap() { DEBIAN_SCRIPT } else { "rabbitmq-server" };
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("epmd & exec {script}")])
            .env("HOME", file(""))
            .env("ERL_EPMD_PORT", free_port().to_string())
            .env("ERL_EPMD_ADDRESS", "127.0.0.1")
            .env("RABBITMQ_NODENAME", "earmark-test@localhost")
            .env("RABBITMQ_DIST_PORT", free_port().to_string())
            .env("RABBITMQ_CONF_ENV_FILE", file("no-env.conf"))
            .env("RABBITMQ_CONFIG_FILE", folder.write("rabbitmq.conf", &settings))
            .env("RABBITMQ_ADVANCED_CONFIG_FILE", file("no-advanced.config"))
            .env("RABBITMQ_ENABLED_PLUGINS_FILE", folder.write("plugins", "[]."))
            .env("RABBITMQ_MNESIA_BASE", file("data"))
            .env("RABBITMQ_LOG_BASE", file("log"))
            .env(
                "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS",
                "+S 1 -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            );
        Group::start(&mut command, folder, "completed with").await
    }

    async fn create(&self, topics: &[&str]) {
        let session = self.session().await;
        for topic in topics {
            session.queue(topic).await;
            session.bind(topic, topic, "#").await;
        }
    }

    fn settings(&self, topic: &str) -> Settings {
        vec![("EARMARK_RABBITMQ_URL", self.url()), ("EARMARK_RABBITMQ_EXCHANGE", topic.into())]
    }

    async fn read(&self, topic: &str, _count: usize) -> Vec<Value> {
        let session = self.session().await;
        let stored = session.queue(topic).await as usize;
        let options = BasicConsumeOptions { no_ack: true, ..Default::default() };
        let consumer = session.0.basic_consume(topic.into(), "".into(), options, FieldTable::default()).await.unwrap();
        let check = |Delivery { data, routing_key, properties, .. }| {
            let event = labelled_event(&data, properties.message_id().as_ref().unwrap().as_str(), routing_key.as_str());
            assert_eq!(*properties.delivery_mode(), Some(2));
            let shop = AMQPValue::LongString(shop_of(&event).into());
            assert_eq!(properties.headers().as_ref().unwrap().inner()["shop"], shop);
            event
        };
        consumer.take(stored).map(Result::unwrap).map(check).collect().await
    }
}
