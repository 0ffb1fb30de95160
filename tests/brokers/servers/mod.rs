//! Real brokers, each on loopback with its files in a temporary folder. The benchmark runs them too.

pub mod kafka;
#[cfg(feature = "nats")]
pub mod nats;
pub mod process;
#[cfg(feature = "rabbitmq")]
pub mod rabbitmq;
pub mod rocketmq;

use cloudevents::AttributesReader;
use serde_json::Value;

pub use self::process::{Folder, Group};
use super::free_port;

/// Every secret has this word in it.
pub const SECRET: &str = "hush";
/// It has characters that a URL must escape.
pub const PASSWORD: &str = "hush/@pass";
pub const PASSWORD_IN_URL: &str = "hush%2F%40pass";
pub const SMALL_MESSAGE_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    /// It takes no message over `SMALL_MESSAGE_BYTES`, and where there is a choice it needs a login.
    Strict,
    /// It has its makers' limits.
    Default,
    /// The same, with a JVM that runs fast where the others start fast.
    #[allow(dead_code, reason = "only the benchmark uses it")]
    Benchmark,
}

/// Earmark's environment variables. Of two with one name, the later counts.
pub type Settings = Vec<(&'static str, String)>;

pub trait Server {
    /// The id of its endpoint.
    const NAME: &str;

    fn folder(&self) -> &Folder;

    /// Starts it on the files that it has, and answers once it is ready.
    async fn start(&self, profile: Profile) -> Group;

    /// Makes each topic, or what stands for one, as docs/brokers.md says.
    async fn create(&self, topics: &[&str]);

    fn settings(&self, topic: &str) -> Settings;

    /// A topic's events by the makers' client, repeats included, each checked against what it is labelled with.
    /// Where the client cannot see the end, it reads until it has `count` different ones.
    async fn read(&self, topic: &str, count: usize) -> Vec<Value>;
}

/// The body, given that it is a CloudEvent with this id and type.
fn labelled_event(body: &[u8], id: &str, kind: &str) -> Value {
    let event: cloudevents::Event = serde_json::from_slice(body).unwrap();
    assert_eq!((event.id(), event.ty()), (id, kind));
    serde_json::from_slice(body).unwrap()
}

fn shop_of(event: &Value) -> String {
    let encoded = event["source"].as_str().unwrap().strip_prefix("/earmark/shops/").unwrap();
    percent_encoding::percent_decode_str(encoded).decode_utf8().unwrap().into()
}
