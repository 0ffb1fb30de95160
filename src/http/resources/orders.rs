use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::store::time::Time;

/// What one call released.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"released": 42, "more": false}))]
pub struct Released {
    released: i64,
    /// While it is true, call again, with a new key or none.
    more: bool,
}

/// A change of a reservation that moved no units.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "version": 2, "at": "2027-03-01T02:14:00Z", "kind": "extend", "actor": "key:checkout/2", "reason": null,
    "expires_at": "2027-03-01T02:30:00Z"
}))]
pub struct ReservationStep {
    /// The version that it made.
    version: i32,
    at: Time,
    /// `extend`, `release` or `restore_limit`.
    kind: String,
    actor: String,
    reason: Option<String>,
    /// Of an extension: the new deadline.
    expires_at: Option<Time>,
}

/// What one call adopted.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"dry_run": false, "adopted": 1, "unchanged": 0, "left_out": 0}))]
pub struct Adopted {
    dry_run: bool,
    adopted: i64,
    /// Those that were here already.
    unchanged: i64,
    /// Holds that had lapsed, and for which no units were free.
    left_out: i64,
}

/// A payment that did not buy a reservation: that share of it is owed until this is settled.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "payment": "pay-93", "reservation": "order-1", "buyer": "u-7", "code": "expired",
    "created_at": "2027-03-01T02:16:40Z", "settled_at": null, "settled_by": null, "note": null
}))]
pub struct UnmatchedPayment {
    payment: String,
    /// What it was meant for.
    reservation: String,
    /// Null only with `not_found`.
    buyer: Option<String>,
    /// The refusal. It is `forbidden` where the buyer was blocked, and `not_found` where nobody knows what is owed.
    code: UnmatchedCode,
    created_at: Time,
    settled_at: Option<Time>,
    settled_by: Option<String>,
    note: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UnmatchedCode {
    Expired,
    WrongState,
    DuplicatePayment,
    Forbidden,
    NotFound,
}
