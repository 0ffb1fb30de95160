use utoipa::ToSchema;

use crate::http::values::Moment;

/// A sale, with each item's figures.
#[derive(ToSchema)]
#[schema(examples(json!({
    "sale": "drop", "state": "open", "starts_at": "2027-03-01T02:00:00Z", "ends_at": null, "ended_at": null,
    "hold_seconds": 900, "limit_per_buyer": 1, "mode": "instant",
    "items": [{
        "sku": "SHOE-42", "quantity": 100, "available": 60, "held": 15, "sold": 25, "lost": 0, "handed_back": 0,
        "limit_per_buyer": null, "sell_through": 0.25,
        "locations": [{"location": "main", "quantity": 100, "available": 60, "held": 15, "sold": 25, "lost": 0}]
    }]
})))]
pub struct Sale {
    sale: String,
    state: SaleState,
    /// Null: open at once.
    #[schema(required)]
    starts_at: Option<Moment>,
    /// Null: until it is ended.
    #[schema(required)]
    ends_at: Option<Moment>,
    #[schema(required)]
    ended_at: Option<Moment>,
    /// How long a hold lasts, unless the request says.
    hold_seconds: i64,
    /// Units over all items. Null: no limit.
    #[schema(required)]
    limit_per_buyer: Option<i64>,
    mode: SaleMode,
    items: Vec<SaleItem>,
    /// When the draw takes place.
    draws_at: Option<Moment>,
    /// The longest that the line may grow.
    max_waiting: Option<i64>,
    /// The longest that a request waits.
    max_wait_seconds: Option<i64>,
    /// The most holds that one buyer may take.
    holds_per_buyer: Option<i64>,
    /// The line's length.
    waiting: Option<i64>,
    draw: Option<Draw>,
    /// How hard a proof of work a buyer must bring. Null: none.
    proof_of_work: Option<i64>,
}

#[derive(ToSchema)]
#[schema(rename_all = "snake_case")]
enum SaleState {
    Scheduled,
    Open,
    Paused,
    Ended,
}

/// How a sale's requests are decided: at once, in the order of a line, or by lot.
#[derive(ToSchema)]
#[schema(rename_all = "snake_case")]
pub enum SaleMode {
    Instant,
    Queue,
    Draw,
}

#[derive(ToSchema)]
struct SaleItem {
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
    #[schema(required)]
    limit_per_buyer: Option<i64>,
    /// `sold` divided by `quantity`.
    #[schema(required)]
    sell_through: Option<f64>,
    /// The length of its line.
    waiting: Option<i64>,
    locations: Vec<SaleItemLocation>,
}

#[derive(ToSchema)]
struct SaleItemLocation {
    location: String,
    quantity: i64,
    available: i64,
    held: i64,
    sold: i64,
    lost: i64,
}

/// What lets anyone check a draw.
#[derive(ToSchema)]
struct Draw {
    /// Published before the draw.
    seed_hash: String,
    /// Null until the draw.
    #[schema(required)]
    seed: Option<String>,
    #[schema(required)]
    drawn_at: Option<Moment>,
    #[schema(required)]
    entries: Option<i64>,
}

/// One entry of a draw.
#[derive(ToSchema)]
#[schema(examples(json!({"rank": 1, "id": "order-1", "sku": "SHOE-42"})))]
pub struct DrawEntry {
    /// From 1, over all of the sale's items.
    rank: i64,
    /// The reservation.
    id: String,
    sku: String,
}
