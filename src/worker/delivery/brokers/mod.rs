//! Message brokers. Each is a file that implements `Broker`, and is named in `Settings` below.
//! Positions, leases, order, retries and the breaker are the same as for webhooks.

#[cfg(feature = "rabbitmq")]
mod rabbitmq;

use futures_util::future::BoxFuture;

use super::sink::{Event, Failure, Message, Outcome, Sink};

pub trait Broker: Send + Sync {
    /// The id of its endpoint in every shop.
    fn name(&self) -> &'static str;

    /// The event types that it gets. None for all.
    fn types(&self) -> Option<&[String]>;

    /// Succeeds once the broker has made the event durable. Many calls run at once, never two for one
    /// subject, and each may be dropped at any point. An error must hold no secret.
    fn publish<'a>(&'a self, shop: &'a str, event: &'a Event) -> BoxFuture<'a, Result<(), Failure>>;
}

#[derive(clap::Args)]
#[group(id = "brokers")]
pub struct Settings {
    #[cfg(feature = "rabbitmq")]
    #[command(flatten)]
    rabbitmq: rabbitmq::Settings,
}

impl Settings {
    pub fn configured(&self) -> anyhow::Result<Vec<Box<dyn Broker>>> {
        #[cfg(not(feature = "rabbitmq"))]
        anyhow::ensure!(
            std::env::var_os("EARMARK_RABBITMQ_URL").is_none_or(|url| url.is_empty()),
            "EARMARK_RABBITMQ_URL is set, but this build has no RabbitMQ: build it with --features rabbitmq"
        );
        let brokers: Vec<Option<Box<dyn Broker>>> = vec![
            #[cfg(feature = "rabbitmq")]
            self.rabbitmq.broker()?,
        ];
        Ok(brokers.into_iter().flatten().collect())
    }
}

/// A broker, as one shop's sink.
pub struct Publisher<'a> {
    pub broker: &'a dyn Broker,
    pub shop: &'a str,
}

impl Sink for Publisher<'_> {
    async fn send(&self, message: &Message<'_>) -> Outcome {
        // A broker's endpoint has no batch size, so each message is one event.
        Outcome { status: None, failure: self.broker.publish(self.shop, message.events[0]).await.err() }
    }
}
