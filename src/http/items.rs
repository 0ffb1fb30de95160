//! Items, locations, and the calls that change what is on hand.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::auth::{Reader, Stock};
use super::availability::CachedRead;
use super::input::{Body, IdempotencyKey, PathName, Query};
use super::openapi::answers::{AdjustedItems, Item, Location};
use super::openapi::lists::Adjustments;
use super::openapi::{self, Operation, Routes, get, post, put};
use super::page::{MAX_LIMIT, Page};
use super::reply::{self, Reply};
use super::values::{Delta, Document, Level, Moment, Name, Note, Quantity, Whole, nullable};
use crate::store::{Call, Error};

pub fn router() -> Routes {
    let changes_stock = |operation: Operation| operation.needs_key().refuses(&["unknown_location"]);
    let operations = [
        get("/v1/items", list, "list_items", "List items")
            .repeated::<Name>("sku", "Only those of these items that exist. The default `limit` is then 1,000.")
            .query::<Name>("q", "Text in the SKU or name, in any case. A page may be short though more follows.")
            .lists::<Item>(),
        get("/v1/items/{sku}", read, "get_item", "Read an item")
            .query::<Moment>("at", "Its figures at that time, summed from the ledger.")
            .answers::<Item>(),
        put("/v1/items/{sku}", put_item, "put_item", "Create or change an item")
            .about("Changes only what is named, and never a quantity.")
            .example(json!({"name": "Runner, size 42", "low_stock_threshold": 10}))
            .answers::<Item>()
            .creates::<Item>(),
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
        get("/v1/locations", list_locations, "list_locations", "List locations").lists::<Location>(),
        put("/v1/locations/{location}", put_location, "put_location", "Create or change a location")
            .about("`main` always exists.")
            .example(json!({"priority": 50}))
            .answers::<Location>()
            .creates::<Location>(),
    ];
    openapi::tagged("Items", operations)
}

async fn list(State(app): State<App>, Reader(actor): Reader, read: CachedRead, mut query: Query) -> Reply {
    if let Some(text) = query.name("q")? {
        return super::search::items(&app, &actor, text, query).await;
    }
    let skus = Some(query.names("sku")?).filter(|skus| !skus.is_empty());
    if skus.as_ref().is_some_and(|skus| skus.len() as i64 > MAX_LIMIT) {
        return Err(Error::invalid(format!("sku may be given at most {MAX_LIMIT} times")));
    }
    let page = Page::read(&mut query, if skus.is_some() { MAX_LIMIT } else { 100 })?;
    query.finish()?;
    let call = page.of(Call::read("find_items").opt("skus", skus));
    read.answer(&app, &actor, async { Ok(page.list(app.store.list(&actor, call).await?, "sku")) }).await
}

async fn read(
    State(app): State<App>,
    Reader(actor): Reader,
    PathName(sku): PathName,
    read: CachedRead,
    mut query: Query,
) -> Reply {
    let call = match query.time("at")? {
        Some(at) => Call::read("item_at").arg("at", at),
        None => Call::read("get_item"),
    };
    query.finish()?;
    read.answer(&app, &actor, async { Ok(app.store.call(&actor, call.arg("sku", sku)).await?.body) }).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PutItem {
    #[serde(default, deserialize_with = "nullable")]
    name: Option<Option<Name>>,
    /// `stock.low` is emitted when `available + in_sales` falls to this.
    #[serde(default, deserialize_with = "nullable")]
    low_stock_threshold: Option<Option<Level>>,
    /// A stopped item answers new reservations with `sale_paused`.
    stopped: Option<bool>,
}

async fn put_item(
    State(app): State<App>,
    Stock(actor): Stock,
    PathName(sku): PathName,
    Body(body): Body<PutItem>,
) -> Reply {
    let call = Call::write("put_item")
        .arg("sku", sku)
        .opt("name", body.name.map(|name| name.map(|name| name.0)))
        .opt("low_stock_threshold", body.low_stock_threshold.map(|level| level.map(|level| level.0)))
        .opt("stopped", body.stopped);
    reply::answer(app.store.call(&actor, call).await?)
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

async fn list_locations(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    reply::json(&page.of_view(&app.store, &actor, "locations", "location", "true").await?)
}

type Priority = Whole<-1_000_000, 1_000_000>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PutLocation {
    /// Lower ones are drawn on first. Default: 100.
    priority: Option<Priority>,
}

async fn put_location(
    State(app): State<App>,
    Stock(actor): Stock,
    PathName(location): PathName,
    Body(body): Body<PutLocation>,
) -> Reply {
    let call =
        Call::write("put_location").arg("location", location).opt("priority", body.priority.map(|priority| priority.0));
    reply::answer(app.store.call(&actor, call).await?)
}
