//! Message brokers. Each is a file that implements `Client`, and is named in `Settings`.
//! Positions, leases, order, retries and the breaker are the same as for webhooks.

#![cfg_attr(
    not(all(feature = "kafka", feature = "nats", feature = "rabbitmq", feature = "rocketmq")),
    allow(dead_code, reason = "every build has the flags of all brokers, and what their clients share")
)]

mod abridge;
mod connection;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "nats")]
mod nats;
#[cfg(feature = "rabbitmq")]
mod rabbitmq;
#[cfg(feature = "rocketmq")]
mod rocketmq;
mod settings;

use futures_util::future::BoxFuture;

pub use self::settings::Settings;
use super::sink::{Event, Failure, Fault, Message, Outcome, Sink};

const MEDIA_TYPE: &str = "application/cloudevents+json";

pub trait Broker: Send + Sync {
    /// The id of its endpoint in every shop.
    fn name(&self) -> &'static str;

    /// The event types that it gets. None for all.
    fn types(&self) -> Option<&[String]>;

    /// How many of one shop's publishes may be under way.
    fn concurrency(&self) -> i32;

    /// What to check where a publish gets no answer.
    fn suspects(&self) -> &'static str;

    /// Succeeds once the broker has acknowledged the event. Many calls run at once, never two for one subject, and
    /// each may be dropped at any point. What a dropped call has sent may still land, even after later events of its
    /// subject, but only as a repeat: those wait until a call for this event has succeeded.
    fn publish<'a>(&'a self, shop: &'a str, event: &'a Event) -> BoxFuture<'a, Result<(), Failure>>;
}

/// Events with the same key go to the same partition or queue.
fn ordering_key(shop: &str, event: &Event) -> String {
    format!("{shop}/{}", event.subject)
}

/// A broker, as one shop's sink.
pub struct Publisher<'a> {
    pub broker: &'a dyn Broker,
    pub shop: &'a str,
}

impl Publisher<'_> {
    async fn publish(&self, event: &Event) -> Result<(), Failure> {
        let is_too_large = |failure: &Failure| failure.fault == Fault::TooLarge;
        let mut result = self.broker.publish(self.shop, event).await;
        if result.as_ref().is_err_and(is_too_large)
            && let Some(abridged) = abridge::without_items(event)
        {
            result = self.broker.publish(self.shop, &abridged).await.inspect(|()| {
                let (shop, endpoint, position) = (self.shop, self.broker.name(), event.position);
                tracing::warn!(shop, endpoint, position, "published a sale's event without its items, to fit");
            });
        }
        result.map_err(|mut failure| {
            if is_too_large(&failure) {
                let (position, bytes, advice) = (event.position, event.body.len(), failure.error);
                failure.error = format!("event {position} is too large, at {bytes} bytes: {advice}");
            }
            failure
        })
    }
}

impl Sink for Publisher<'_> {
    async fn send(&self, message: &Message<'_>) -> Outcome {
        // A broker's endpoint has no batch size, so each message is one event.
        Outcome { status: None, failure: self.publish(message.events[0]).await.err() }
    }

    fn suspects(&self) -> Option<&'static str> {
        Some(self.broker.suspects())
    }
}
