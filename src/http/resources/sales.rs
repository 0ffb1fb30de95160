use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, json};

use crate::store::time::Time;

/// A sale, with each item's figures.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "sale": "drop", "state": "open", "starts_at": "2027-03-01T02:00:00Z", "ends_at": null, "ended_at": null,
    "hold_seconds": 900, "limit_per_buyer": 1, "mode": "instant", "draws_at": null, "max_waiting": null,
    "max_wait_seconds": null, "holds_per_buyer": null, "waiting": 0, "draw": null, "proof_of_work": null,
    "items": [{
        "sku": "SHOE-42", "quantity": 100, "available": 60, "held": 15, "sold": 25, "lost": 0, "handed_back": 0,
        "limit_per_buyer": null, "sell_through": 0.25, "waiting": 0,
        "locations": [{"location": "main", "quantity": 100, "available": 60, "held": 15, "sold": 25, "lost": 0}]
    }]
}))]
pub struct Sale {
    sale: String,
    state: SaleState,
    /// Null: open at once.
    starts_at: Option<Time>,
    /// Null: until it is ended.
    ends_at: Option<Time>,
    ended_at: Option<Time>,
    /// How long a hold lasts, unless the request says.
    hold_seconds: i64,
    /// Units over all items. Null: no limit.
    limit_per_buyer: Option<i64>,
    mode: SaleMode,
    items: Vec<SaleItem>,
    /// When the draw takes place.
    draws_at: Option<Time>,
    /// The longest that the queue may grow.
    max_waiting: Option<i64>,
    /// The longest that a request waits.
    max_wait_seconds: Option<i64>,
    /// The most holds that one buyer may take.
    holds_per_buyer: Option<i64>,
    /// The queue's length.
    waiting: Option<i64>,
    draw: Option<Draw>,
    /// How hard a proof of work a buyer must bring. Null: none.
    proof_of_work: Option<i64>,
}

impl Sale {
    /// Where a shop keeps its stock, and how much at each place, is its own business.
    pub fn without_locations(mut self) -> Self {
        self.items.iter_mut().for_each(|item| item.locations = None);
        self
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SaleState {
    Scheduled,
    Open,
    Paused,
    Ended,
}

/// How a sale's requests are decided: at once, in the order of a queue, or by lot.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SaleMode {
    Instant,
    Queue,
    Draw,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct SaleItem {
    sku: String,
    /// All units set aside, taken ones included.
    quantity: i64,
    /// Not yet taken.
    available: i64,
    /// In unpaid reservations.
    held: i64,
    /// Paid and not refunded.
    sold: i64,
    /// Gone to counts, or to refunds without restock.
    lost: i64,
    /// Back in ordinary stock since the end.
    handed_back: i64,
    /// The item's own limit, besides the sale's.
    limit_per_buyer: Option<i64>,
    /// `sold` divided by `quantity`.
    sell_through: Option<Number>,
    /// The length of its queue.
    waiting: Option<i64>,
    /// A buyer token is not shown them.
    #[serde(skip_serializing_if = "Option::is_none")]
    locations: Option<Vec<SaleItemLocation>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct SaleItemLocation {
    location: String,
    quantity: i64,
    available: i64,
    held: i64,
    sold: i64,
    lost: i64,
}

/// What lets anyone check a draw.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Draw {
    /// Published before the draw.
    seed_hash: String,
    /// Null until the draw.
    seed: Option<String>,
    drawn_at: Option<Time>,
    entries: Option<i64>,
}

/// One entry of a draw.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"rank": 1, "id": "order-1", "sku": "SHOE-42"}))]
pub struct DrawEntry {
    /// From 1, over all of the sale's items.
    rank: i64,
    /// The reservation.
    id: String,
    sku: String,
}
