use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Number, Value, json};

use super::Component;
use crate::store::time::Time;

/// A sale, with each item's figures.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "sale": "drop", "state": "open", "starts_at": "2027-03-01T02:00:00Z", "ends_at": null, "ended_at": null,
    "hold_seconds": 900, "limit_per_buyer": 1, "mode": "instant", "draws_at": null, "max_waiting": null,
    "max_wait_seconds": null, "holds_per_buyer": null, "waiting": 0, "draw": null, "proof_of_work": null,
    "limit_per_group": null, "limits": [], "admit_per_second": null, "wait_for_refunds": false, "allocate_at": null,
    "metadata": null, "public": false, "kits": [], "kit_terms": [], "presale_at": null, "code_required": false,
    "items": [example_item()]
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
    /// Units of each group of items. Null: no such limit.
    limit_per_group: Option<i64>,
    /// The named limits that it counts against.
    limits: Vec<String>,
    /// How fast waiters become holds. Null: as fast as they can.
    admit_per_second: Option<i64>,
    /// Whether waiters stay when all is paid for.
    wait_for_refunds: bool,
    /// When it takes its units from ordinary stock. Null: when they are named.
    allocate_at: Option<Time>,
    /// Any JSON, as it was sent.
    metadata: Option<Box<RawValue>>,
    /// Whether anyone may read its page.
    public: bool,
    /// The kits that may be made of its items.
    kits: Vec<String>,
    kit_terms: Vec<SaleKit>,
    /// From then until `starts_at`, it takes requests with a code.
    presale_at: Option<Time>,
    /// Whether every request needs a code.
    code_required: bool,
}

fn example_item() -> Value {
    json!({
        "sku": "SHOE-42", "quantity": 100, "available": 60, "held": 15, "sold": 25, "lost": 0, "handed_back": 0,
        "limit_per_buyer": null, "sell_through": 0.25, "waiting": 0, "planned": 0, "group": "runner",
        "metadata": {"price": "89.00"}, "component_only": false, "withdrawn": false,
        "locations": [{"location": "main", "quantity": 100, "available": 60, "held": 15, "sold": 25, "lost": 0}]
    })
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
    /// All units set aside or planned, taken ones included.
    quantity: i64,
    /// Still in ordinary stock, until `allocate_at`.
    planned: i64,
    /// Not yet taken.
    available: i64,
    /// In unpaid reservations.
    held: i64,
    /// Paid and not refunded.
    sold: i64,
    /// Gone to counts, or to refunds without restock.
    lost: i64,
    /// Back in ordinary stock since the end, or since it was withdrawn.
    handed_back: i64,
    /// The item's own limit, besides the sale's.
    limit_per_buyer: Option<i64>,
    /// `sold` divided by `quantity`.
    sell_through: Option<Number>,
    /// The length of its queue.
    waiting: Option<i64>,
    /// Items of one group share the sale's `limit_per_group`.
    group: Option<String>,
    /// Any JSON, as it was sent.
    metadata: Option<Box<RawValue>>,
    /// Whether it is sold only in kits.
    component_only: bool,
    /// It takes no new holds.
    withdrawn: bool,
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

/// A kit that a sale lists.
#[derive(Deserialize, Serialize, JsonSchema)]
struct SaleKit {
    sku: String,
    components: Vec<Component>,
    /// How many can be made of the sale's free units.
    available: i64,
    /// The kit's own limit, besides the sale's.
    limit_per_buyer: Option<i64>,
    group: Option<String>,
    /// Any JSON, as it was sent.
    metadata: Option<Box<RawValue>>,
}

/// What anyone may know of a public sale.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "sale": "drop", "state": "open", "mode": "instant", "presale_at": null, "starts_at": "2027-03-01T02:00:00Z",
    "draws_at": null, "ends_at": null, "ended_at": null, "code_required": false, "metadata": {"title": "Runner"},
    "items": [
        {"sku": "SHOE-42", "group": "runner", "metadata": {"price": "89.00"}, "sold_percent": 73, "status": "available"}
    ]
}))]
pub struct PublicSale {
    sale: String,
    state: SaleState,
    mode: SaleMode,
    presale_at: Option<Time>,
    starts_at: Option<Time>,
    draws_at: Option<Time>,
    ends_at: Option<Time>,
    ended_at: Option<Time>,
    code_required: bool,
    metadata: Option<Box<RawValue>>,
    /// What can be asked for: its items and its kits.
    items: Vec<PublicItem>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct PublicItem {
    sku: String,
    group: Option<String>,
    metadata: Option<Box<RawValue>>,
    /// The share that is paid for, rounded down.
    sold_percent: u8,
    status: PublicStatus,
}

/// `all_held`: none is free, but some are unpaid and may come back.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PublicStatus {
    Available,
    AllHeld,
    SoldOut,
}

/// One limit over several sales.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"name": "2027-03-01", "limit_per_buyer": 3, "sales": ["morning", "noon"]}))]
pub struct Limit {
    name: String,
    /// Units over all of its sales, for a buyer and for each identity.
    limit_per_buyer: i64,
    sales: Vec<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"codes": ["7KQM-X2PD-94TH"]}))]
pub struct NewCodes {
    codes: Vec<String>,
}

/// An access code of a sale.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "code": "7KQM-X2PD-94TH", "uses": 1, "max_uses": 1, "created_at": "2027-02-28T09:00:00Z", "expires_at": null,
    "revoked_at": null
}))]
pub struct AccessCode {
    code: String,
    /// By reservations that are held, queued or confirmed.
    uses: i64,
    max_uses: i64,
    created_at: Time,
    expires_at: Option<Time>,
    revoked_at: Option<Time>,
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
