use utoipa::ToSchema;

use crate::http::values::{Metadata, Moment};

/// One buyer's cart.
#[derive(ToSchema)]
#[schema(examples(json!({
    "id": "order-1", "state": "held", "buyer": "u-7", "sale": "drop", "version": 1,
    "lines": [{"sku": "SHOE-42", "location": "main", "quantity": 1, "fulfilled": 0, "refunded": 0, "returned": 0}],
    "created_at": "2027-03-01T02:00:00.120514Z", "expires_at": "2027-03-01T02:15:00.120514Z",
    "payment": null, "metadata": null
})))]
pub struct Reservation {
    id: String,
    state: ReservationState,
    buyer: String,
    /// Null for ordinary stock.
    #[schema(required)]
    sale: Option<String>,
    /// Rises with every change.
    version: i32,
    lines: Vec<ReservationLine>,
    created_at: Moment,
    /// The hold's deadline.
    #[schema(required)]
    expires_at: Option<Moment>,
    /// As named in the confirm.
    #[schema(required)]
    payment: Option<String>,
    metadata: Metadata,
    /// While it is `queued`: its place in line, from 1. Before a draw, that is only its order of entry.
    position: Option<i64>,
    /// Why it was `rejected`: `sold_out`, `sale_ended`, `waited_too_long` or `blocked`.
    reason: Option<String>,
}

#[derive(ToSchema)]
#[schema(rename_all = "snake_case")]
pub enum ReservationState {
    Held,
    Confirmed,
    Released,
    Expired,
    Queued,
    Rejected,
}

#[derive(ToSchema)]
struct ReservationLine {
    sku: String,
    /// Where its units lie. Null only while it has none.
    #[schema(required)]
    location: Option<String>,
    quantity: i64,
    /// Shipped.
    fulfilled: i64,
    /// Taken back before shipping.
    refunded: i64,
    /// Shipped, and come back.
    returned: i64,
}

/// What one call released.
#[derive(ToSchema)]
#[schema(examples(json!({"released": 42, "more": false})))]
pub struct Released {
    released: i64,
    /// While it is true, call again, with a new key or none.
    more: bool,
}

/// A payment that did not buy a reservation: that share of it is owed until this is settled.
#[derive(ToSchema)]
#[schema(examples(json!({
    "payment": "pay-93", "reservation": "order-1", "buyer": "u-7", "code": "expired",
    "created_at": "2027-03-01T02:16:40Z", "settled_at": null, "settled_by": null, "note": null
})))]
pub struct UnmatchedPayment {
    payment: String,
    /// What it was meant for.
    reservation: String,
    /// Null only with `not_found`.
    #[schema(required)]
    buyer: Option<String>,
    /// The refusal: `expired`, `wrong_state`, `duplicate_payment`, `forbidden` where the buyer was blocked, or
    /// `not_found` where nobody knows what is owed.
    code: String,
    created_at: Moment,
    #[schema(required)]
    settled_at: Option<Moment>,
    #[schema(required)]
    settled_by: Option<String>,
    #[schema(required)]
    note: Option<String>,
}

#[derive(ToSchema)]
#[schema(rename_all = "snake_case")]
pub enum UnmatchedCode {
    Expired,
    WrongState,
    DuplicatePayment,
    Forbidden,
    NotFound,
}
