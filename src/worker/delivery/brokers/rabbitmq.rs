//! RabbitMQ: persistent messages to a topic exchange, routed by event type, with publisher confirms.

use anyhow::{anyhow, ensure};
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions, ExchangeDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::uri::AMQPUri;
use lapin::{BasicProperties, Channel, Confirmation, Connection, ConnectionProperties, ExchangeKind};
use tokio::sync::{Mutex, Semaphore};

use super::connection::{Client, login_refused, unreachable};
use super::{MEDIA_TYPE, settings};
use crate::worker::delivery::sink::{Event, Failure, Fault};

const PERSISTENT: u8 = 2;

pub fn configure(url: &str, settings: &settings::RabbitMq) -> anyhow::Result<RabbitMq> {
    // The parser's own error quotes the URL, password and all.
    let malformed = |_| anyhow!("EARMARK_RABBITMQ_URL must be like amqp://user:password@host:5672/%2f, or amqps://…");
    let exchange = settings.rabbitmq_exchange.clone();
    ensure!((1..=255).contains(&exchange.len()), "EARMARK_RABBITMQ_EXCHANGE must be 1 to 255 bytes");
    Ok(RabbitMq { uri: url.parse().map_err(malformed)?, exchange })
}

pub struct RabbitMq {
    uri: AMQPUri,
    exchange: String,
}

pub struct Channels {
    connection: Connection,
    idle: Mutex<Vec<Channel>>,
    permits: Semaphore,
}

impl Channels {
    /// A channel carries one message at a time. lapin hands a returned message to whichever confirm
    /// comes next, so with several under way a dropped one could pass for delivered.
    async fn publish(&self, exchange: &str, event: &Event, properties: BasicProperties) -> lapin::Result<Confirmation> {
        let _permit = self.permits.acquire().await;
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
    async fn declare(&self, connection: &Connection, passive: bool) -> lapin::Result<()> {
        let channel = connection.create_channel().await?;
        let options = ExchangeDeclareOptions { passive, durable: true, ..Default::default() };
        channel
            .exchange_declare(self.exchange.as_str().into(), ExchangeKind::Topic, options, FieldTable::default())
            .await
    }
}

impl Client for RabbitMq {
    type Connection = Channels;

    const CONCURRENCY: i32 = 64;

    async fn connect(&self) -> Result<Channels, String> {
        let properties = ConnectionProperties::default().with_connection_name("earmark".into());
        let connection = Connection::connect_uri(self.uri.clone(), properties).await.map_err(|error| {
            if error.is_amqp_error() { login_refused("EARMARK_RABBITMQ_URL", error) } else { unreachable(error) }
        })?;
        // An exchange that is there is taken as it is, whatever its arguments, and needs no right to configure.
        if self.declare(&connection, true).await.is_err() {
            let refused = |error| format!("cannot declare the exchange {}: make it yourself ({error})", self.exchange);
            self.declare(&connection, false).await.map_err(refused)?;
        }
        Ok(Channels { connection, idle: Mutex::default(), permits: Semaphore::new(Self::CONCURRENCY as usize) })
    }

    fn is_open(channels: &Channels) -> bool {
        channels.connection.status().connected()
    }

    async fn publish(&self, channels: &Channels, shop: &str, event: &Event) -> Result<(), Failure> {
        let mut headers = FieldTable::default();
        headers.insert("shop".into(), AMQPValue::LongString(shop.into()));
        headers.insert("subject".into(), AMQPValue::LongString(event.subject.as_str().into()));
        let properties = BasicProperties::default()
            .with_delivery_mode(PERSISTENT)
            .with_content_type(MEDIA_TYPE.into())
            .with_message_id(event.id.as_str().into())
            .with_type(event.r#type.as_str().into())
            .with_headers(headers);
        Err(match channels.publish(&self.exchange, event, properties).await {
            Ok(Confirmation::Ack(None)) => return Ok(()),
            // The broker also acknowledges a message that it has dropped for want of a queue.
            Ok(Confirmation::Ack(Some(_))) => Fault::Rejected.because(format!(
                "no queue is bound for {}: bind one, or leave the type out of EARMARK_RABBITMQ_TYPES",
                event.r#type
            )),
            Ok(_) => Fault::Overflow.because("the broker refused it: a queue may be full"),
            Err(error) if error.to_string().contains("message size") => {
                Fault::TooLarge.because("raise RabbitMQ's max_message_size")
            }
            Err(error) => Fault::Failed.because(format!("cannot publish: {error}")),
        })
    }
}
