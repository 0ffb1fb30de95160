//! Items, locations, and the calls that change what is on hand.

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post, put};
use serde::Deserialize;

use super::App;
use super::auth::{Reader, Stock};
use super::availability::CachedRead;
use super::input::{Body, IdempotencyKey, PathName, Query};
use super::page::{MAX_LIMIT, Page};
use super::reply::{self, Reply};
use super::values::{Document, Level, MAX_QUANTITY, Moment, Name, Note, Quantity, Whole, nullable};
use crate::store::{Call, Error};

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/items", get(list))
        .route("/v1/items/{sku}", get(read).put(put_item))
        .route("/v1/items/{sku}/adjustments", post(adjust))
        .route("/v1/items/{sku}/counts", post(count))
        .route("/v1/items/{sku}/transfers", post(transfer))
        .route("/v1/adjustments", post(adjust_many))
        .route("/v1/locations", get(list_locations))
        .route("/v1/locations/{location}", put(put_location))
}

async fn list(State(app): State<App>, Reader(actor): Reader, read: CachedRead, mut query: Query) -> Reply {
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PutItem {
    #[serde(default, deserialize_with = "nullable")]
    name: Option<Option<Name>>,
    #[serde(default, deserialize_with = "nullable")]
    low_stock_threshold: Option<Option<Level>>,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Adjust {
    delta: Whole<{ -MAX_QUANTITY }, MAX_QUANTITY>,
    reason: Option<Note>,
    location: Option<Name>,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AdjustMany {
    adjustments: Document,
    reason: Option<Note>,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Count {
    on_hand: Level,
    location: Option<Name>,
    expected_on_hand: Option<Level>,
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

#[derive(Deserialize)]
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PutLocation {
    priority: Option<Whole<-1_000_000, 1_000_000>>,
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
