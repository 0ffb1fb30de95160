//! Kafka: an idempotent producer with `acks=all`, and a key for each subject.

mod config;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use rdkafka::util::Timeout;
use rdkafka::{ClientConfig, ClientContext};
use tokio::task::spawn_blocking;

pub use self::config::configure;
use super::connection::{Client, login_refused, unreachable};
use super::{MEDIA_TYPE, ordering_key};
use crate::worker::delivery::sink::{Event, Failure, Fault};

const METADATA_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Kafka {
    config: ClientConfig,
    topic: String,
}

/// A call that times out does not say why, so this keeps the latest reason that librdkafka gave.
#[derive(Default)]
struct Trouble(Arc<Mutex<Option<String>>>);

impl ClientContext for Trouble {
    fn log(&self, _: RDKafkaLogLevel, _: &str, _: &str) {}

    fn error(&self, error: KafkaError, reason: &str) {
        let words = match error.rdkafka_error_code() {
            Some(Code::AllBrokersDown) => return,
            Some(Code::Authentication) => {
                login_refused("EARMARK_KAFKA_USERNAME, EARMARK_KAFKA_PASSWORD and EARMARK_KAFKA_MECHANISM", reason)
            }
            _ => unreachable(reason),
        };
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(words);
    }
}

pub struct Connection {
    /// None only while it is dropped.
    producer: Option<FutureProducer<Trouble>>,
    /// First tries share it, and a second try has it alone.
    turns: tokio::sync::RwLock<()>,
}

impl Drop for Connection {
    /// Dropping a producer discards what it has not sent, and waits for its threads.
    fn drop(&mut self) {
        let producer = self.producer.take();
        spawn_blocking(|| drop(producer));
    }
}

/// Blocks until a broker has said that the topic is there.
fn open(config: &ClientConfig, topic: &str) -> Result<FutureProducer<Trouble>, String> {
    let trouble = Trouble::default();
    let latest = trouble.0.clone();
    let producer: FutureProducer<Trouble> =
        config.create_with_context(trouble).map_err(|error| format!("check EARMARK_KAFKA_PROPERTIES: {error}"))?;
    let metadata = producer.client().fetch_metadata(Some(topic), METADATA_TIMEOUT).map_err(|error| {
        let silence = || format!("{}, and whether it needs EARMARK_KAFKA_USERNAME", unreachable(error));
        latest.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_else(silence)
    })?;
    match metadata.topics().iter().find_map(|topic| topic.error()) {
        Some(code) => Err(failure(code.into(), topic).error),
        None => Ok(producer),
    }
}

fn failure(code: Code, topic: &str) -> Failure {
    match code {
        Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => {
            Fault::TooLarge.because(format!("raise max.message.bytes of the topic {topic}"))
        }
        Code::UnknownTopic | Code::UnknownTopicOrPartition => {
            Fault::Failed.because(format!("there is no topic {topic}: create it, or set EARMARK_KAFKA_TOPIC"))
        }
        Code::TopicAuthorizationFailed | Code::ClusterAuthorizationFailed => {
            Fault::Failed.because(format!("Earmark's user may not write to the topic {topic}: grant it Write"))
        }
        _ => Fault::Failed.because(format!("cannot publish: {code}")),
    }
}

impl Kafka {
    async fn send(&self, connection: &Connection, shop: &str, event: &Event) -> Result<(), Failure> {
        let headers = [("content-type", MEDIA_TYPE), ("id", &event.id), ("type", &event.r#type), ("shop", shop)]
            .into_iter()
            .fold(OwnedHeaders::new(), |headers, (key, value)| headers.insert(Header { key, value: Some(value) }));
        let key = ordering_key(shop, event);
        let record = FutureRecord::to(&self.topic).key(&key).payload(&event.body).headers(headers);
        let producer = connection.producer.as_ref().expect("the connection is not being dropped");
        let sent = producer.send(record, Timeout::Never).await;
        sent.map(drop).map_err(|(error, _)| failure(error.rdkafka_error_code().unwrap_or(Code::Unknown), &self.topic))
    }
}

impl Client for Kafka {
    type Connection = Connection;

    const CONCURRENCY: i32 = 1000;
    const SUSPECTS: &str =
        "that the brokers' advertised.listeners can be reached, and that enough replicas are in sync";

    async fn connect(&self) -> Result<Connection, String> {
        let (config, topic) = (self.config.clone(), self.topic.clone());
        let connection = |producer| Connection { producer: Some(producer), turns: Default::default() };
        spawn_blocking(move || open(&config, &topic).map(connection)).await.map_err(unreachable)?
    }

    async fn publish(&self, connection: &Connection, shop: &str, event: &Event) -> Result<(), Failure> {
        let shared = connection.turns.read().await;
        match self.send(connection, shop, event).await {
            // Kafka refuses a whole batch. Its events go again one by one, so that only the culprit fails.
            Err(Failure { fault: Fault::TooLarge, .. }) => {
                drop(shared);
                let _alone = connection.turns.write().await;
                self.send(connection, shop, event).await
            }
            sent => sent,
        }
    }
}
