use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, json};

use crate::store::time::Time;

/// An item, with its figures over all locations.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "sku": "SHOE-42", "name": "Runner, size 42", "on_hand": 120, "available": 20, "in_sales": 60, "held": 15,
    "committed": 25, "shortfall": 0, "low_stock_threshold": 10, "stopped": false, "components": null,
    "locations": [
        {"location": "main", "on_hand": 120, "available": 20, "in_sales": 60, "held": 15, "committed": 25, "shortfall": 0}
    ]
}))]
pub struct Item {
    sku: String,
    name: Option<String>,
    /// On the shelf.
    on_hand: i64,
    /// Free to reserve outside any sale. Of a kit: how many can be made.
    available: i64,
    /// Set aside for sales, and not yet taken.
    in_sales: i64,
    /// In unpaid reservations.
    held: i64,
    /// Paid and not yet shipped.
    committed: i64,
    /// Promised, but found missing. Units that come back pay this off first.
    shortfall: i64,
    /// `stock.low` is emitted when `available + in_sales` falls to this.
    low_stock_threshold: Option<i64>,
    /// Whether new reservations of it are refused.
    stopped: bool,
    locations: Vec<ItemLocation>,
    /// Null unless it is a kit, which has no units of its own.
    components: Option<Vec<Component>>,
}

/// What one kit takes of an item.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Component {
    sku: String,
    quantity: i64,
}

/// An item's figures at one location.
#[derive(Deserialize, Serialize, JsonSchema)]
struct ItemLocation {
    location: String,
    on_hand: i64,
    available: i64,
    in_sales: i64,
    held: i64,
    committed: i64,
    shortfall: i64,
}

/// One movement of units. The six figures are its changes to the item's.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "at": "2027-02-28T09:00:00Z", "sku": "SHOE-42", "location": "main", "kind": "adjust", "quantity": 100,
    "on_hand": 100, "available": 100, "in_sales": 0, "held": 0, "committed": 0, "shortfall": 0,
    "sale": null, "reservation": null, "actor": "key:warehouse/3", "reason": "delivery", "reference": "po-17",
    "unmoved": null, "occurred_at": null
}))]
pub struct LedgerEntry {
    at: Time,
    sku: String,
    location: String,
    /// Such as `adjust`, `count`, `set_aside`, `hold`, `confirm`, `expire` or `fulfill`.
    kind: String,
    /// The units that moved.
    quantity: i64,
    on_hand: i64,
    available: i64,
    in_sales: i64,
    held: i64,
    committed: i64,
    shortfall: i64,
    /// The sale whose units moved, or in which they had been bought.
    sale: Option<String>,
    reservation: Option<String>,
    /// `key:NAME/ID` for an API key, `role:NAME` for a Postgres role, `earmark` for background work.
    actor: String,
    reason: Option<String>,
    /// The idempotency key of the call.
    reference: Option<String>,
    /// Where nothing moved: the units of a return that was not restocked, or a delta that a count had included.
    unmoved: Option<i64>,
    /// An adjustment's `as_of`.
    occurred_at: Option<Time>,
}

/// An order that a shortfall leaves without units.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"id": "order-1", "state": "held", "buyer": "u-7", "location": "main", "quantity": 1}))]
pub struct OrderAtRisk {
    id: String,
    state: super::ReservationState,
    buyer: String,
    location: String,
    quantity: i64,
}

/// Whether counters, reservations, limits and the ledger agree.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"ok": true, "findings": []}))]
pub struct Audit {
    pub ok: bool,
    pub findings: Vec<Finding>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Finding {
    #[serde(skip_serializing_if = "Option::is_none")]
    shop_name: Option<String>,
    kind: String,
    subject: Option<String>,
    expected: Option<i64>,
    found: Option<i64>,
    detail: String,
}

/// What a repair mended, or would mend.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"dry_run": true, "findings": [], "changes": []}))]
pub struct Repaired {
    dry_run: bool,
    findings: Vec<Finding>,
    changes: Vec<RepairedItem>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct RepairedItem {
    sku: String,
    before: Option<Vec<ItemLocation>>,
    after: Option<Vec<ItemLocation>>,
}

/// The items that a call changed.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"items": [{
    "sku": "SHOE-42", "name": null, "on_hand": 100, "available": 100, "in_sales": 0, "held": 0, "committed": 0,
    "shortfall": 0, "low_stock_threshold": null, "stopped": false,
    "locations": [
        {"location": "main", "on_hand": 100, "available": 100, "in_sales": 0, "held": 0, "committed": 0, "shortfall": 0}
    ]
}]}))]
pub struct AdjustedItems {
    items: Vec<Item>,
}

/// Where stock can lie.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"location": "main", "priority": 100}))]
pub struct Location {
    location: String,
    /// Lower ones are drawn on first.
    priority: i64,
    /// After a `PUT`: whether it is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    created: Option<bool>,
}

/// What needs attention. All but `waiting` is zero where all is well.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "overdue_holds": 0, "expiry_lag_seconds": 0, "unsequenced_events": 3, "event_lag_seconds": 0.04,
    "locked_items": null, "short_items": 0, "unmatched_payments": 1,
    "audited_at": "2027-03-01T02:00:00Z", "audit_findings": 0, "waiting": 0, "line_lag_seconds": 0,
    "restored_at": null, "restore_cause": null
}))]
pub struct Health {
    /// Past their deadline, and not yet expired.
    overdue_holds: i64,
    /// How overdue the oldest is.
    expiry_lag_seconds: Number,
    /// Committed, and without a position yet.
    unsequenced_events: i64,
    /// How long the oldest has waited.
    event_lag_seconds: Number,
    /// Up to 20 items that open transactions have locked, and by whom.
    locked_items: Option<String>,
    /// Items with a shortfall.
    short_items: i64,
    /// Those not yet settled.
    unmatched_payments: i64,
    /// The last hourly audit.
    audited_at: Option<Time>,
    /// What it found.
    audit_findings: Option<i64>,
    /// Buyers who wait in a queue.
    waiting: i64,
    /// How long a queue has been left with units for its waiters, or with waiters past their longest wait.
    line_lag_seconds: Number,
    /// When the database was found to have gone back. Null again once the shop is resumed.
    restored_at: Option<Time>,
    /// `restore`, or `lost_write` where it lacked an answered write, as after a failover.
    restore_cause: Option<String>,
}
