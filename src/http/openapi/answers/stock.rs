use utoipa::ToSchema;

use crate::http::values::Moment;

/// An item, with its figures over all locations.
#[derive(ToSchema)]
#[schema(examples(json!({
    "sku": "SHOE-42", "name": "Runner, size 42", "on_hand": 120, "available": 20, "in_sales": 60, "held": 15,
    "committed": 25, "shortfall": 0, "low_stock_threshold": 10, "stopped": false,
    "locations": [
        {"location": "main", "on_hand": 120, "available": 20, "in_sales": 60, "held": 15, "committed": 25, "shortfall": 0}
    ]
})))]
pub struct Item {
    sku: String,
    #[schema(required)]
    name: Option<String>,
    /// On the shelf.
    on_hand: i64,
    /// Free to reserve outside any sale.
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
    #[schema(required)]
    low_stock_threshold: Option<i64>,
    /// Whether new reservations of it are refused.
    stopped: bool,
    locations: Vec<ItemLocation>,
}

/// An item's figures at one location.
#[derive(ToSchema)]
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
#[derive(ToSchema)]
#[schema(examples(json!({
    "at": "2027-02-28T09:00:00Z", "sku": "SHOE-42", "location": "main", "kind": "adjust", "quantity": 100,
    "on_hand": 100, "available": 100, "in_sales": 0, "held": 0, "committed": 0, "shortfall": 0,
    "sale": null, "reservation": null, "actor": "key:warehouse/3", "reason": "delivery", "reference": "po-17"
})))]
pub struct LedgerEntry {
    at: Moment,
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
    #[schema(required)]
    sale: Option<String>,
    #[schema(required)]
    reservation: Option<String>,
    /// `key:NAME/ID` for an API key, `role:NAME` for a Postgres role, `earmark` for background work.
    actor: String,
    #[schema(required)]
    reason: Option<String>,
    /// The idempotency key of the call.
    #[schema(required)]
    reference: Option<String>,
}

/// An order that a shortfall leaves without units.
#[derive(ToSchema)]
#[schema(examples(json!({"id": "order-1", "state": "held", "buyer": "u-7", "location": "main", "quantity": 1})))]
pub struct OrderAtRisk {
    id: String,
    state: super::ReservationState,
    buyer: String,
    location: String,
    quantity: i64,
}

/// Whether counters, reservations, limits and the ledger agree.
#[derive(ToSchema)]
#[schema(examples(json!({"ok": true, "findings": []})))]
pub struct Audit {
    ok: bool,
    findings: Vec<Finding>,
}

#[derive(ToSchema)]
struct Finding {
    #[schema(nullable = false)]
    shop_name: Option<String>,
    kind: String,
    subject: Option<String>,
    expected: Option<i64>,
    found: Option<i64>,
    detail: String,
}

/// What a repair mended, or would mend.
#[derive(ToSchema)]
#[schema(examples(json!({"dry_run": true, "findings": [], "changes": []})))]
pub struct Repaired {
    dry_run: bool,
    findings: Vec<Finding>,
    changes: Vec<RepairedItem>,
}

#[derive(ToSchema)]
struct RepairedItem {
    sku: String,
    before: Option<Vec<ItemLocation>>,
    after: Option<Vec<ItemLocation>>,
}

/// The items that a call changed.
#[derive(ToSchema)]
#[schema(examples(json!({"items": [{
    "sku": "SHOE-42", "name": null, "on_hand": 100, "available": 100, "in_sales": 0, "held": 0, "committed": 0,
    "shortfall": 0, "low_stock_threshold": null, "stopped": false,
    "locations": [
        {"location": "main", "on_hand": 100, "available": 100, "in_sales": 0, "held": 0, "committed": 0, "shortfall": 0}
    ]
}]})))]
pub struct AdjustedItems {
    items: Vec<Item>,
}

/// Where stock can lie.
#[derive(ToSchema)]
#[schema(examples(json!({"location": "main", "priority": 100})))]
pub struct Location {
    location: String,
    /// Lower ones are drawn on first.
    priority: i64,
    /// After a `PUT`: whether it is new.
    #[schema(nullable = false)]
    created: Option<bool>,
}

/// What a stock file changed, or would change, in rows.
#[derive(ToSchema)]
#[schema(examples(json!({
    "created": 1, "updated": 0, "unchanged": 0, "encoding": "UTF-8", "columns": {"sku": "SKU", "quantity": "Stock"},
    "new_locations": [], "skipped": [], "skipped_count": 0, "notes": [], "note_count": 0
})))]
pub struct Imported {
    created: i64,
    updated: i64,
    unchanged: i64,
    /// What the text was read as. Null for a workbook.
    #[schema(required)]
    encoding: Option<String>,
    columns: ColumnsRead,
    /// The locations that it creates.
    new_locations: Vec<String>,
    /// The first 1,000 rows that count nothing.
    skipped: Vec<SkippedRow>,
    skipped_count: i64,
    /// The first 1,000 remarks on rows that were read, such as an oversold one that counts as 0.
    notes: Vec<ImportNote>,
    note_count: i64,
    /// In a dry run: the first 10,000 rows that differ.
    #[schema(nullable = false)]
    changes: Option<Vec<ChangedRow>>,
}

/// The header that was read for each field.
#[derive(ToSchema)]
struct ColumnsRead {
    sku: String,
    #[schema(nullable = false)]
    name: Option<String>,
    #[schema(nullable = false)]
    location: Option<String>,
    /// With a column for each location, all their headers.
    quantity: String,
    /// Shopify's column that overrides the quantity where it is filled.
    #[schema(nullable = false)]
    new_quantity: Option<String>,
    #[schema(nullable = false)]
    low_stock_threshold: Option<String>,
    #[schema(nullable = false)]
    exported_at: Option<String>,
}

#[derive(ToSchema)]
struct ImportNote {
    line: i64,
    detail: String,
}

#[derive(ToSchema)]
struct SkippedRow {
    line: i64,
    reason: String,
}

#[derive(ToSchema)]
struct ChangedRow {
    sku: String,
    location: String,
    #[schema(required)]
    name: Option<String>,
    /// On hand now. Null where the item has no stock there yet.
    #[schema(required)]
    from: Option<i64>,
    to: i64,
    /// Units that it would take out of sales.
    #[schema(nullable = false)]
    lost_to_sales: Option<i64>,
    /// Held or paid units that it would find missing.
    #[schema(nullable = false)]
    shortfall: Option<i64>,
}

/// What needs attention. All but `waiting` is zero where all is well.
#[derive(ToSchema)]
#[schema(examples(json!({
    "overdue_holds": 0, "expiry_lag_seconds": 0, "unsequenced_events": 3, "event_lag_seconds": 0.04,
    "locked_items": null, "short_items": 0, "unmatched_payments": 1,
    "audited_at": "2027-03-01T02:00:00Z", "audit_findings": 0, "waiting": 0, "line_lag_seconds": 0,
    "restored_at": null, "restore_cause": null
})))]
pub struct Health {
    /// Past their deadline, and not yet expired.
    overdue_holds: i64,
    /// How overdue the oldest is.
    expiry_lag_seconds: f64,
    /// Committed, and without a position yet.
    unsequenced_events: i64,
    /// How long the oldest has waited.
    event_lag_seconds: f64,
    /// Up to 20 items that open transactions have locked, and by whom.
    #[schema(required)]
    locked_items: Option<String>,
    /// Items with a shortfall.
    short_items: i64,
    /// Those not yet settled.
    unmatched_payments: i64,
    /// The last hourly audit.
    #[schema(required)]
    audited_at: Option<Moment>,
    /// What it found.
    #[schema(required)]
    audit_findings: Option<i64>,
    /// Buyers who wait in a line.
    waiting: i64,
    /// How long a line has been left with units for its waiters, or with waiters past their longest wait.
    line_lag_seconds: f64,
    /// When the database was found to have gone back. Null again once the shop is resumed.
    #[schema(required)]
    restored_at: Option<Moment>,
    /// `restore`, or `lost_write` where it lacked an answered write, as after a failover.
    #[schema(required)]
    restore_cause: Option<String>,
}
