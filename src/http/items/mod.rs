//! Items: reading them, and changing all but their quantities.

mod on_hand;
mod search;

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::auth::{Reader, Stock};
use super::availability::CachedRead;
use super::input::{Body, PathName, Query};
use super::openapi::answers::Item;
use super::openapi::{self, Routes, get, put};
use super::page::{MAX_LIMIT, Page};
use super::reply::{self, Reply};
use super::values::{Level, Moment, Name, nullable};
use crate::store::{Call, Error};

pub fn router() -> Routes {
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
    ];
    openapi::tagged("Items", operations).merge(on_hand::router()).merge(search::router())
}

async fn list(State(app): State<App>, Reader(actor): Reader, read: CachedRead, mut query: Query) -> Reply {
    if let Some(text) = query.name("q")? {
        return search::items(&app, &actor, text, query).await;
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
