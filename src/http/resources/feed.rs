use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Event;
use crate::store::time::Time;

/// A stretch of the feed.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"data": [{
    "specversion": "1.0", "id": "89e3709d749f5aa6-42", "source": "/earmark/shops/default",
    "type": "earmark.stock.adjusted", "time": "2027-02-28T09:00:00Z", "datacontenttype": "application/json",
    "sequence": "00000000000000000042", "subject": "SHOE-42",
    "data": {
        "sku": "SHOE-42", "location": "main", "kind": "adjust", "delta": 100, "on_hand": 100,
        "reason": null, "reference": "po-17"
    }
}], "next": "42"}))]
pub struct EventPage {
    pub data: Vec<Event>,
    /// The position to go on after. You are at the end when it no longer moves.
    pub next: String,
}

/// A name under which Earmark keeps a reader's position.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "name": "erp", "position": 42, "lag": 3, "oldest_unread_at": "2027-03-01T02:00:01Z", "pruned": false,
    "moved_at": "2027-03-01T02:00:00Z"
}))]
pub struct Consumer {
    name: String,
    /// How far it has acknowledged.
    pub position: i64,
    /// Events beyond that.
    lag: i64,
    oldest_unread_at: Option<Time>,
    /// Retention has passed it, and it reads nothing until it is rewound.
    pruned: bool,
    moved_at: Time,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"name": "erp"}))]
pub struct DeletedConsumer {
    name: String,
}

/// How many days a shop keeps things. Null is for ever.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "event_days": 30, "idle_follower_days": null, "key_days": null, "reservation_days": 365,
    "ran_at": "2027-03-01T02:00:00Z", "pruned_through": 0,
    "slowest_follower": {"kind": "consumer", "name": "erp", "position": 42}
}))]
pub struct Retention {
    event_days: Option<i64>,
    idle_follower_days: Option<i64>,
    key_days: Option<i64>,
    reservation_days: Option<i64>,
    /// The last finished pass.
    ran_at: Option<Time>,
    /// Events up to this position are gone.
    pruned_through: i64,
    slowest_follower: Option<Follower>,
}

/// A consumer, webhook or broker. Retention keeps the events that it has not reached.
#[derive(Deserialize, Serialize, JsonSchema)]
struct Follower {
    kind: String,
    name: String,
    position: i64,
}
