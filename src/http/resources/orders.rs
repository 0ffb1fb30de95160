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
