//! Webhooks. Brokers are in the test target `brokers`.

mod addresses;
mod broker_flags;
mod fairness;
mod leases;
mod managing;
mod ordering;
mod outages;
pub mod receiver;
mod retention;
mod signing;
mod tls;

use std::ops::Range;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use self::receiver::Receiver;
use crate::support::{Reply, World, eventually};

const ALLOW_PRIVATE: &str = "--webhook-allow-private";

/// Earmark with plenty of the item `A`, allowed to reach receivers on loopback.
async fn world(args: &[&str]) -> World {
    let world = World::with(&[&[ALLOW_PRIVATE], args].concat()).await;
    world.stock("A", 1_000_000).await;
    world
}

/// Holds a unit of `A` for each of the orders `o-N`.
async fn hold(world: &World, orders: Range<u32>) {
    let requests: Value =
        orders.map(|n| json!({"id": format!("o-{n}"), "buyer": "u", "lines": [{"sku": "A"}]})).collect();
    let outcomes =
        world.sql.rows(&format!("select distinct outcome from earmark.reserve_many(requests => '{requests}')")).await;
    assert_eq!(outcomes, [json!({"outcome": "ok"})]);
}

struct Webhook<'a> {
    world: &'a World,
    id: String,
    secret: String,
}

impl<'a> Webhook<'a> {
    async fn new(world: &'a World, receiver: &Receiver, mut settings: Value) -> Self {
        settings["url"] = receiver.url.clone().into();
        Self::of(world, &world.api.post("/v1/webhooks", settings).await.expect(201))
    }

    fn of(world: &'a World, created: &Value) -> Self {
        let [id, secret] = ["id", "secret"].map(|field| created[field].as_str().unwrap().to_owned());
        Self { world, id, secret }
    }

    fn path(&self, rest: &str) -> String {
        format!("/v1/webhooks/{}{rest}", self.id)
    }

    async fn get(&self, rest: &str) -> Value {
        self.world.api.get(&self.path(rest)).await.expect(200)
    }

    async fn patch(&self, body: Value) -> Reply {
        Reply::to(self.world.api.request(Method::PATCH, &self.path("")).json(&body)).await
    }

    async fn post(&self, rest: &str, body: Value) -> Reply {
        self.world.api.post(&self.path(rest), body).await
    }

    /// The webhook, once it has these fields.
    async fn until(&self, fields: Value) -> Value {
        eventually(&format!("the webhook has {fields}"), async || {
            tokio::time::sleep(Duration::from_millis(40)).await;
            let webhook = self.get("").await;
            fields.as_object().unwrap().iter().all(|(name, value)| webhook[name] == *value).then_some(webhook)
        })
        .await
    }

    /// Waits until all that has committed is delivered and recorded.
    async fn caught_up(&self) -> Value {
        self.world.api.get("/v1/events?limit=1").await.expect(200);
        let unnumbered = "select unsequenced_events from earmark.health where shop = 'default'";
        eventually("every event has its position", async || {
            (self.world.sql.value(unnumbered).await == 0).then_some(())
        })
        .await;
        self.until(json!({"lag": 0, "retrying": 0})).await
    }
}
