use serde_json::Value;
use utoipa::ToSchema;

use crate::http::values::Moment;

/// A CloudEvent 1.0.
#[derive(ToSchema)]
pub struct Event {
    specversion: String,
    /// It never changes, so it tells a repeat from a new event.
    id: String,
    source: String,
    /// Such as `earmark.reservation.held`. Later releases may add types.
    r#type: String,
    time: Moment,
    datacontenttype: String,
    /// Its position in the feed, padded with zeros to 20 digits.
    sequence: String,
    /// The reservation's id, the SKU or the sale.
    subject: String,
    /// That of the request which caused it.
    #[schema(nullable = false)]
    traceparent: Option<String>,
    /// The subject as of this event. Its fields depend on `type`.
    data: Value,
}

/// A stretch of the feed.
#[derive(ToSchema)]
#[schema(examples(json!({"data": [{
    "specversion": "1.0", "id": "89e3709d749f5aa6-42", "source": "/earmark/shops/default",
    "type": "earmark.stock.adjusted", "time": "2027-02-28T09:00:00Z", "datacontenttype": "application/json",
    "sequence": "00000000000000000042", "subject": "SHOE-42",
    "data": {
        "sku": "SHOE-42", "location": "main", "kind": "adjust", "delta": 100, "on_hand": 100,
        "reason": null, "reference": "po-17"
    }
}], "next": "42"})))]
pub struct EventPage {
    data: Vec<Event>,
    /// The position to go on after. You are at the end when it no longer moves.
    next: String,
}

/// A name under which Earmark keeps a reader's position.
#[derive(ToSchema)]
#[schema(examples(json!({
    "name": "erp", "position": 42, "lag": 3, "oldest_unread_at": "2027-03-01T02:00:01Z", "pruned": false,
    "moved_at": "2027-03-01T02:00:00Z"
})))]
pub struct Consumer {
    name: String,
    /// How far it has acknowledged.
    position: i64,
    /// Events beyond that.
    lag: i64,
    #[schema(required)]
    oldest_unread_at: Option<Moment>,
    /// Retention has passed it, and it reads nothing until it is rewound.
    pruned: bool,
    moved_at: Moment,
}

#[derive(ToSchema)]
#[schema(examples(json!({"name": "erp"})))]
pub struct DeletedConsumer {
    name: String,
}

/// How many days a shop keeps things. Null is for ever.
#[derive(ToSchema)]
#[schema(examples(json!({
    "event_days": 30, "idle_follower_days": null, "key_days": null, "reservation_days": 365,
    "ran_at": "2027-03-01T02:00:00Z", "pruned_through": 0,
    "slowest_follower": {"kind": "consumer", "name": "erp", "position": 42}
})))]
pub struct Retention {
    #[schema(required)]
    event_days: Option<i64>,
    #[schema(required)]
    idle_follower_days: Option<i64>,
    #[schema(required)]
    key_days: Option<i64>,
    #[schema(required)]
    reservation_days: Option<i64>,
    /// The last finished pass.
    #[schema(required)]
    ran_at: Option<Moment>,
    /// Events up to this position are gone.
    pruned_through: i64,
    #[schema(required)]
    slowest_follower: Option<Follower>,
}

/// A consumer, webhook or broker. Retention keeps the events that it has not reached.
#[derive(ToSchema)]
struct Follower {
    kind: String,
    name: String,
    position: i64,
}
