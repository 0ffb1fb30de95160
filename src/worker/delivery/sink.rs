//! What webhooks and brokers have in common: they take a message, and say how it went.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::store::delivery::Stored;
use crate::trace::{self, TraceParent};

#[derive(Clone)]
pub struct Event {
    pub position: i64,
    /// Failed tries so far.
    pub attempts: u32,
    pub id: String,
    pub r#type: String,
    pub subject: String,
    /// The whole CloudEvent.
    pub body: String,
}

impl TryFrom<Stored> for Event {
    type Error = serde_json::Error;

    fn try_from(Stored { position, attempts, body }: Stored) -> Result<Self, Self::Error> {
        #[derive(Deserialize)]
        struct Head {
            id: String,
            r#type: String,
            subject: Option<String>,
        }
        let Head { id, r#type, subject } = serde_json::from_str(&body)?;
        Ok(Self { position, attempts, id, r#type, subject: subject.unwrap_or_default(), body })
    }
}

/// One event, or a batch. Never empty.
pub struct Message<'a> {
    pub id: String,
    pub events: Vec<&'a Event>,
}

impl<'a> Message<'a> {
    /// The id depends on the events alone, so that a receiver may drop what bears an id it has seen.
    pub fn new(events: Vec<&'a Event>) -> Self {
        let id = match events[..] {
            [event] => event.id.clone(),
            _ => {
                let hash =
                    events.iter().fold(Sha256::new(), |hash, event| hash.chain_update(&event.id).chain_update(" "));
                format!("batch-{}", hex::encode(&hash.finalize()[..16]))
            }
        };
        Self { id, events }
    }

    /// A lone event's own or that in its `metadata`, else one that follows from the id.
    pub fn trace_parent(&self) -> TraceParent {
        let from_event = || {
            let [event] = self.events[..] else { return None };
            let event: Value = event.body.contains(trace::HEADER).then(|| serde_json::from_str(&event.body).ok())??;
            [&event, &event["data"]["metadata"]]
                .iter()
                .find_map(|at| TraceParent::parse(at[trace::HEADER].as_str()?.as_bytes()))
        };
        from_event().unwrap_or_else(|| TraceParent::named(&self.id))
    }
}

pub trait Sink: Sync {
    /// The caller bounds the time that this takes.
    fn send(&self, message: &Message<'_>) -> impl Future<Output = Outcome> + Send;

    /// What to check where it does not answer.
    fn suspects(&self) -> Option<&'static str> {
        None
    }
}

pub struct Outcome {
    /// The HTTP status, where there is one.
    pub status: Option<u16>,
    pub failure: Option<Failure>,
}

pub struct Failure {
    pub fault: Fault,
    /// It is stored and logged, so it must hold no secret.
    pub error: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The endpoint works, and will not have this message.
    Rejected,
    /// The same, because of its size.
    TooLarge,
    /// The endpoint may be down.
    Failed,
    /// The endpoint asks to be left alone for a while.
    Busy(Duration),
    /// One of a broker's queues is full, and the others may have kept the message.
    Overflow,
    /// The endpoint asks to be left alone for good.
    Gone,
}

impl Fault {
    pub fn because(self, error: impl Into<String>) -> Failure {
        Failure { fault: self, error: error.into() }
    }
}

impl Outcome {
    pub fn failed(error: impl Into<String>) -> Self {
        Self { status: None, failure: Some(Fault::Failed.because(error)) }
    }
}
