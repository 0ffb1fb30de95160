use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Event;
use crate::store::time::Time;

/// A webhook, and how it fares.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "id": "wh_5f1c0e7a9b3d2c48", "url": "https://shop.example/earmark", "description": null,
    "types": ["earmark.reservation.*"], "batch_size": null, "concurrency": 16, "enabled": true, "state": "active",
    "disabled_reason": null, "position": 42, "lag": 0, "retrying": 0, "dead": 0, "skipped": 0, "last_error": null,
    "first_failed_at": null, "resumes_at": null, "last_delivered_at": "2027-03-01T02:00:01Z",
    "created_at": "2027-02-28T09:00:00Z"
}))]
pub struct Webhook {
    id: String,
    /// With `***` for its user, password and query.
    url: String,
    /// Signs its requests. Only creating and rotating show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    description: Option<String>,
    /// Null for all.
    types: Option<Vec<String>>,
    /// Null for single events.
    batch_size: Option<i64>,
    concurrency: i64,
    enabled: bool,
    state: WebhookState,
    /// `by_request`, `gone` (it answered 410), `kept_failing` or `restored`.
    disabled_reason: Option<String>,
    /// How far it has followed the feed.
    position: i64,
    /// Events beyond that position, of any type.
    lag: i64,
    /// Events up to that position that still wait to be sent.
    retrying: i64,
    /// Events given up on.
    dead: i64,
    /// Events that were gone before it reached them. Retention removes none.
    skipped: i64,
    last_error: Option<String>,
    /// Since when nothing has got through.
    first_failed_at: Option<Time>,
    /// Until when it is held back.
    resumes_at: Option<Time>,
    last_delivered_at: Option<Time>,
    created_at: Time,
}

/// A message broker, and how this shop's events fare there.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "id": "kafka", "types": null, "state": "active", "disabled_reason": null, "position": 42, "lag": 0, "retrying": 0,
    "last_error": null, "last_delivered_at": "2027-03-01T02:00:01Z"
}))]
pub struct Broker {
    /// `rocketmq`, `kafka`, `nats` or `rabbitmq`.
    id: String,
    /// Null for all.
    types: Option<Vec<String>>,
    state: WebhookState,
    /// `kept_failing` or `restored`.
    disabled_reason: Option<String>,
    /// How far it has followed the feed.
    position: i64,
    /// Events beyond that position, of any type.
    lag: i64,
    /// Events up to that position that still wait to be sent.
    retrying: i64,
    /// The cause of the latest failure, and what to do about it.
    last_error: Option<String>,
    last_delivered_at: Option<Time>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum WebhookState {
    Active,
    Failing,
    Disabled,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"id": "wh_5f1c0e7a9b3d2c48"}))]
pub struct DeletedWebhook {
    id: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"message_id": "89e3709d749f5aa6-test-0c1d2e3f4a5b"}))]
pub struct TestMessage {
    /// Its result shows among the attempts, under this id.
    message_id: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"queued": 2, "dead": 0}))]
pub struct Resent {
    /// Events that will be sent again.
    queued: i64,
    /// Dead deliveries that are left.
    dead: i64,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"dropped": 2, "dead": 0}))]
pub struct Dropped {
    dropped: i64,
    /// Dead deliveries that are left.
    dead: i64,
}

/// One request to a webhook's URL.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "attempt": 7, "at": "2027-03-01T02:00:01Z", "message_id": "89e3709d749f5aa6-42", "position": 42, "events": 1,
    "delivered": true, "status": 204, "error": null, "duration_ms": 12
}))]
pub struct Attempt {
    attempt: i64,
    at: Time,
    /// Its `webhook-id` header.
    message_id: String,
    /// Null for a test.
    position: Option<i64>,
    /// How many it carried.
    events: i64,
    delivered: bool,
    /// Null where no answer came.
    status: Option<i64>,
    error: Option<String>,
    duration_ms: i64,
}

/// An event that a webhook has given up on.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "position": 42, "subject": "drop", "attempts": 31, "last_error": "it answered 422",
    "died_at": "2027-03-04T02:00:00Z",
    "event": {
        "specversion": "1.0", "id": "89e3709d749f5aa6-42", "source": "/earmark/shops/default",
        "type": "earmark.sale.opened", "time": "2027-03-01T02:00:00Z", "datacontenttype": "application/json",
        "sequence": "00000000000000000042", "subject": "drop", "data": {"sale": "drop", "state": "open"}
    }
}))]
pub struct DeadDelivery {
    position: i64,
    subject: String,
    attempts: i64,
    last_error: Option<String>,
    died_at: Time,
    event: Event,
}
