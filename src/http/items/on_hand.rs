//! The calls that change what is on hand: adjustments, counts and transfers.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::http::App;
use crate::http::auth::Stock;
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::openapi::answers::{AdjustedItems, Item};
use crate::http::openapi::lists::Adjustments;
use crate::http::openapi::{self, Operation, Routes, post};
use crate::http::reply::{self, Reply};
use crate::http::values::{Delta, Document, Level, Moment, Name, Note, Quantity};
use crate::store::Call;

pub fn router() -> Routes {
    let changes_stock = |operation: Operation| operation.needs_key().refuses(&["unknown_location"]);
    let operations = [
        changes_stock(post("/v1/items/{sku}/adjustments", adjust, "adjust_item", "Add or take units"))
            .example(json!({"delta": 100, "reason": "delivery"}))
            .answers::<Item>()
            .refuses(&["insufficient_stock"]),
        changes_stock(post("/v1/adjustments", adjust_many, "adjust_items", "Adjust several items, all or none"))
            .example(json!({"adjustments": [{"sku": "SHOE-42", "delta": 100}]}))
            .answers::<AdjustedItems>()
            .refuses(&["insufficient_stock", "unknown_item"]),
        changes_stock(post("/v1/items/{sku}/counts", count, "count_item", "Record a stocktake"))
            .about("Missing units come out of `available`, then out of sales, and then become `shortfall`.")
            .example(json!({"on_hand": 97}))
            .answers::<Item>()
            .refuses(&["stale_count"]),
        changes_stock(post("/v1/items/{sku}/transfers", transfer, "transfer_item", "Move units between locations"))
            .about("Only available units move.")
            .example(json!({"quantity": 5, "from": "main", "to": "outlet"}))
            .answers::<Item>()
            .refuses(&["insufficient_stock"]),
    ];
    openapi::tagged("Items", operations)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Adjust {
    /// Units to add, or below 0 to take. Not 0.
    delta: Delta,
    reason: Option<Note>,
    /// Default: `main`.
    location: Option<Name>,
    /// Takes more than is available, as a count does.
    force: Option<bool>,
}

async fn adjust(
    State(app): State<App>,
    Stock(actor): Stock,
    PathName(sku): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Adjust>,
) -> Reply {
    let call = Call::write("adjust")
        .arg("key", key)
        .arg("sku", sku)
        .arg("delta", body.delta.0)
        .opt("reason", body.reason.map(|reason| reason.0))
        .opt("location", body.location.map(|location| location.0))
        .opt("force", body.force);
    reply::answer(app.store.call(&actor, call).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AdjustMany {
    #[schema(value_type = Adjustments)]
    adjustments: Document,
    reason: Option<Note>,
    /// Takes more than is available, as a count does.
    force: Option<bool>,
}

async fn adjust_many(
    State(app): State<App>,
    Stock(actor): Stock,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<AdjustMany>,
) -> Reply {
    let call = Call::write("adjust_many")
        .arg("key", key)
        .arg("adjustments", body.adjustments.0)
        .opt("reason", body.reason.map(|reason| reason.0))
        .opt("force", body.force);
    reply::answer(app.store.call(&actor, call).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Count {
    on_hand: Level,
    /// Default: `main`.
    location: Option<Name>,
    /// Refuses the count where Earmark has another figure.
    expected_on_hand: Option<Level>,
    /// When it was counted. What was shipped, returned or adjusted since then is applied on top.
    as_of: Option<Moment>,
    reason: Option<Note>,
}

async fn count(
    State(app): State<App>,
    Stock(actor): Stock,
    PathName(sku): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Count>,
) -> Reply {
    let call = Call::write("count")
        .arg("key", key)
        .arg("sku", sku)
        .arg("on_hand", body.on_hand.0)
        .opt("location", body.location.map(|location| location.0))
        .opt("expected_on_hand", body.expected_on_hand.map(|level| level.0))
        .opt("as_of", body.as_of.map(|moment| moment.0))
        .opt("reason", body.reason.map(|reason| reason.0));
    reply::answer(app.store.call(&actor, call).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Transfer {
    quantity: Quantity,
    from: Name,
    to: Name,
    reason: Option<Note>,
}

async fn transfer(
    State(app): State<App>,
    Stock(actor): Stock,
    PathName(sku): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Transfer>,
) -> Reply {
    let call = Call::write("transfer")
        .arg("key", key)
        .arg("sku", sku)
        .arg("quantity", body.quantity.0)
        .arg("from_location", body.from.0)
        .arg("to_location", body.to.0)
        .opt("reason", body.reason.map(|reason| reason.0));
    reply::answer(app.store.call(&actor, call).await?)
}
