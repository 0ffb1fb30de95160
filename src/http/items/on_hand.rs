//! The calls that change what is on hand: adjustments, counts and transfers.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::App;
use crate::http::auth::Stock;
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::openapi::{self, Route, post};
use crate::http::reply::Reply;
use crate::http::resources::{AdjustedItems, Item};
use crate::http::values::{Delta, Entries, Level, Moment, Name, Note, Quantity};
use crate::store::Call;

pub fn routes() -> Vec<Route> {
    let changes_stock = |operation: Route| operation.needs_key().refuses(&["unknown_location"]);
    let operations = [
        changes_stock(post("/v1/items/{sku}/adjustments", adjust, "adjust_item", "Add or take units"))
            .example(json!({"delta": 100, "reason": "delivery"}))
            .refuses(&["insufficient_stock"]),
        changes_stock(post("/v1/adjustments", adjust_many, "adjust_items", "Adjust several items, all or none"))
            .example(json!({"adjustments": [{"sku": "SHOE-42", "delta": 100}]}))
            .refuses(&["insufficient_stock", "unknown_item"]),
        changes_stock(post("/v1/items/{sku}/counts", count, "count_item", "Record a stocktake"))
            .about("Missing units come out of `available`, then out of sales, and then become `shortfall`.")
            .example(json!({"on_hand": 97}))
            .refuses(&["stale_count"]),
        changes_stock(post("/v1/items/{sku}/transfers", transfer, "transfer_item", "Move units between locations"))
            .about("Only available units move.")
            .example(json!({"quantity": 5, "from": "main", "to": "outlet"}))
            .refuses(&["insufficient_stock"]),
    ];
    openapi::tagged("Items", operations)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Adjust {
    /// Units to add, or below 0 to take. Not 0.
    delta: Delta,
    reason: Option<Note>,
    /// Default: `main`.
    location: Option<Name>,
    /// Takes more than is available, as a count does.
    force: Option<bool>,
    /// When it really happened. A count of a later time includes it, whichever is booked first.
    as_of: Option<Moment>,
}

async fn adjust(
    app: App,
    Stock(actor): Stock,
    PathName(sku): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Adjust>,
) -> Reply<Item> {
    let call = Call::write("adjust")
        .arg("key", key)
        .arg("sku", sku)
        .arg("delta", body.delta)
        .opt("reason", body.reason)
        .opt("location", body.location)
        .opt("force", body.force)
        .opt("as_of", body.as_of);
    app.answer(&actor, call).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AdjustMany {
    adjustments: Entries<Adjustment>,
    reason: Option<Note>,
    /// Takes more than is available, as a count does.
    force: Option<bool>,
    /// When it really happened. A count of a later time includes it, whichever is booked first.
    as_of: Option<Moment>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "SQL reads it")]
struct Adjustment {
    sku: Name,
    /// Units to add, or below 0 to take. Not 0.
    delta: Delta,
    /// Default: `main`.
    location: Option<Name>,
}

async fn adjust_many(
    app: App,
    Stock(actor): Stock,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<AdjustMany>,
) -> Reply<AdjustedItems> {
    let call = Call::write("adjust_many")
        .arg("key", key)
        .arg("adjustments", body.adjustments)
        .opt("reason", body.reason)
        .opt("force", body.force)
        .opt("as_of", body.as_of);
    app.answer(&actor, call).await
}

#[derive(Deserialize, JsonSchema)]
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
    app: App,
    Stock(actor): Stock,
    PathName(sku): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Count>,
) -> Reply<Item> {
    let call = Call::write("count")
        .arg("key", key)
        .arg("sku", sku)
        .arg("on_hand", body.on_hand)
        .opt("location", body.location)
        .opt("expected_on_hand", body.expected_on_hand)
        .opt("as_of", body.as_of)
        .opt("reason", body.reason);
    app.answer(&actor, call).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Transfer {
    quantity: Quantity,
    from: Name,
    to: Name,
    reason: Option<Note>,
}

async fn transfer(
    app: App,
    Stock(actor): Stock,
    PathName(sku): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Transfer>,
) -> Reply<Item> {
    let call = Call::write("transfer")
        .arg("key", key)
        .arg("sku", sku)
        .arg("quantity", body.quantity)
        .arg("from_location", body.from)
        .arg("to_location", body.to)
        .opt("reason", body.reason);
    app.answer(&actor, call).await
}
