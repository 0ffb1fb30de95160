//! RabbitMQ: persistent messages to a topic exchange, routed by event type, with publisher confirms.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use futures_util::future::BoxFuture;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions, ExchangeDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::uri::AMQPUri;
use lapin::{BasicProperties, Channel, Confirmation, Connection, ConnectionProperties, ExchangeKind};
use tokio::sync::{Mutex, Semaphore};

use super::Broker;
use crate::worker::delivery::sink::{Event, Failure, Fault};

const PERSISTENT: u8 = 2;
const MAX_CHANNELS: usize = 64;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A failure to connect is shared this long, so that a round's publishes do not each dial in turn.
const REDIAL_AFTER: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[group(id = "rabbitmq")]
pub struct Settings {
    /// Publish every shop's events to RabbitMQ, as in amqp://user:password@host:5672/%2f
    #[arg(long, env = "EARMARK_RABBITMQ_URL", hide_env_values = true)]
    rabbitmq_url: Option<String>,
    /// The topic exchange, which is declared where it is missing
    #[arg(long, env = "EARMARK_RABBITMQ_EXCHANGE", default_value = "earmark")]
    rabbitmq_exchange: String,
    /// Publish only these event types, as in reservation.*,payment.unmatched
    #[arg(long, env = "EARMARK_RABBITMQ_TYPES", value_delimiter = ',')]
    rabbitmq_types: Option<Vec<String>>,
}

impl Settings {
    pub fn broker(&self) -> anyhow::Result<Option<Box<dyn Broker>>> {
        let Some(url) = self.rabbitmq_url.as_deref().filter(|url| !url.is_empty()) else { return Ok(None) };
        // The parser's own error quotes the URL, password and all.
        let malformed =
            |_| anyhow!("EARMARK_RABBITMQ_URL must be like amqp://user:password@host:5672/%2f, or amqps://…");
        let uri = url.parse().map_err(malformed)?;
        ensure!((1..=255).contains(&self.rabbitmq_exchange.len()), "EARMARK_RABBITMQ_EXCHANGE must be 1 to 255 bytes");
        let (exchange, types) = (self.rabbitmq_exchange.clone(), self.rabbitmq_types.clone());
        Ok(Some(Box::new(RabbitMq { uri, exchange, types, state: Mutex::new(State::New) })))
    }
}

struct RabbitMq {
    uri: AMQPUri,
    exchange: String,
    types: Option<Vec<String>>,
    state: Mutex<State>,
}

enum State {
    New,
    Connected(Arc<Link>),
    Failed(Instant, String),
}

struct Link {
    connection: Connection,
    idle: Mutex<Vec<Channel>>,
    channels: Semaphore,
}

impl Link {
    /// A channel carries one message at a time. lapin hands a returned message to whichever confirm
    /// comes next, so with several under way a dropped one could pass for delivered.
    async fn publish(&self, exchange: &str, event: &Event, properties: BasicProperties) -> lapin::Result<Confirmation> {
        let _permit = self.channels.acquire().await;
        let idle = self.idle.lock().await.pop().filter(|channel| channel.status().connected());
        let channel = match idle {
            Some(channel) => channel,
            None => {
                let channel = self.connection.create_channel().await?;
                channel.confirm_select(ConfirmSelectOptions::default()).await?;
                channel
            }
        };
        let (key, options) =
            (event.r#type.as_str().into(), BasicPublishOptions { mandatory: true, ..Default::default() });
        let confirmation =
            channel.basic_publish(exchange.into(), key, options, event.body.as_bytes(), properties).await?.await?;
        self.idle.lock().await.push(channel);
        Ok(confirmation)
    }
}

impl RabbitMq {
    async fn link(&self) -> Result<Arc<Link>, String> {
        let mut state = self.state.lock().await;
        match &*state {
            State::Connected(link) if link.connection.status().connected() => return Ok(link.clone()),
            State::Failed(at, error) if at.elapsed() < REDIAL_AFTER => return Err(error.clone()),
            _ => {}
        }
        let link = match tokio::time::timeout(CONNECT_TIMEOUT, self.connect()).await {
            Ok(connected) => connected.map(Arc::new).map_err(|error| format!("cannot connect: {error}")),
            Err(_) => Err(format!("cannot connect within {} s", CONNECT_TIMEOUT.as_secs())),
        };
        *state = link.clone().map_or_else(|error| State::Failed(Instant::now(), error), State::Connected);
        link
    }

    async fn declare(&self, connection: &Connection, passive: bool) -> lapin::Result<()> {
        let channel = connection.create_channel().await?;
        let options = ExchangeDeclareOptions { passive, durable: true, ..Default::default() };
        channel
            .exchange_declare(self.exchange.as_str().into(), ExchangeKind::Topic, options, FieldTable::default())
            .await
    }

    async fn connect(&self) -> lapin::Result<Link> {
        let properties = ConnectionProperties::default().with_connection_name("earmark".into());
        let connection = Connection::connect_uri(self.uri.clone(), properties).await?;
        // An exchange that is there is taken as it is, whatever its arguments, and needs no right to configure.
        if self.declare(&connection, true).await.is_err() {
            self.declare(&connection, false).await?;
        }
        Ok(Link { connection, idle: Mutex::default(), channels: Semaphore::new(MAX_CHANNELS) })
    }
}

impl Broker for RabbitMq {
    fn name(&self) -> &'static str {
        "rabbitmq"
    }

    fn types(&self) -> Option<&[String]> {
        self.types.as_deref()
    }

    fn publish<'a>(&'a self, shop: &'a str, event: &'a Event) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let mut headers = FieldTable::default();
            headers.insert("shop".into(), AMQPValue::LongString(shop.into()));
            headers.insert("subject".into(), AMQPValue::LongString(event.subject.as_str().into()));
            let properties = BasicProperties::default()
                .with_delivery_mode(PERSISTENT)
                .with_content_type("application/cloudevents+json".into())
                .with_message_id(event.id.as_str().into())
                .with_type(event.r#type.as_str().into())
                .with_headers(headers);
            let failed = |error| Failure { fault: Fault::Failed, error };
            match self.link().await.map_err(failed)?.publish(&self.exchange, event, properties).await {
                Ok(Confirmation::Ack(None)) => Ok(()),
                // The broker also acknowledges a message that it has dropped for want of a queue.
                Ok(Confirmation::Ack(Some(_))) => {
                    Err(Failure { fault: Fault::Rejected, error: format!("no queue is bound for {}", event.r#type) })
                }
                Ok(_) => {
                    Err(Failure { fault: Fault::Overflow, error: "the broker refused it: a queue may be full".into() })
                }
                Err(error) => Err(failed(format!("cannot publish: {error}"))),
            }
        })
    }
}
