//! Items: reading them, and changing all but their quantities.

mod on_hand;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::http::App;
use crate::http::auth::{Reader, Stock};
use crate::http::availability::CachedRead;
use crate::http::input::{Body, PathName};
use crate::http::openapi::{self, Route, delete, get, put};
use crate::http::page::{Cursor, List, MAX_LIMIT, Page, Paged};
use crate::http::query::{NoQuery, Param, Query};
use crate::http::reply::{self, Reply};
use crate::http::resources::Item;
use crate::http::values::{Entries, Level, Moment, Name, Whole, nullable};
use crate::store::{Actor, Call, Error};

pub fn routes() -> Vec<Route> {
    let operations = [
        get("/v1/items", list, "list_items", "List items"),
        get("/v1/items/{sku}", read, "get_item", "Read an item"),
        put("/v1/items/{sku}", put_item, "put_item", "Create or change an item")
            .about("Changes only what is named, and never a quantity.")
            .example(json!({"name": "Runner, size 42", "low_stock_threshold": 10}))
            .also(201, "Created")
            .refuses(&["unknown_item"]),
        delete("/v1/items/{sku}", delete_item, "delete_item", "Delete an item")
            .about("It must have no units, no open order and no part in a live sale or a kit. Its history stays.")
            .refuses(&["wrong_state"]),
        get("/v1/shortfalls", shortfalls, "list_shortfalls", "List the items with a shortfall"),
    ];
    openapi::tagged("Items", operations).into_iter().chain(on_hand::routes()).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Filter {
    /// Only those of these items that exist. The default `limit` is then 1,000.
    #[serde(default)]
    sku: Vec<Param<Name>>,
    /// Text in the SKU or name, in any case. A page may be short though more follows.
    q: Option<Param<Name>>,
    /// Their figures at that time, summed from the ledger. Not with `q`.
    at: Option<Param<Moment>>,
}

async fn list(
    app: App,
    Reader(actor): Reader,
    read: CachedRead,
    Paged(mut page, filter): Paged<Filter>,
) -> Reply<List<Item>> {
    let skus: Vec<Name> = filter.sku.into_iter().map(|sku| sku.0).collect();
    if filter.q.is_some() && filter.at.is_some() {
        return Err(Error::invalid("give q or at, not both"));
    }
    let mut call = Call::read("find_items").opt("at", filter.at);
    match (filter.q, skus.len() as i64) {
        (Some(Param(text)), 0) => return reply::json(search(&app, &actor, text, &page).await?),
        (Some(_), _) => return Err(Error::invalid("give q or sku, not both")),
        (None, 0) => {}
        (None, ..=MAX_LIMIT) => {
            page.limit.get_or_insert(Param(Whole(MAX_LIMIT)));
            call = call.arg("skus", skus);
        }
        (None, _) => return Err(Error::invalid(format!("sku may be given at most {MAX_LIMIT} times"))),
    }
    read.answer(&app, &actor, page.of(&app, &actor, call, "sku")).await
}

#[derive(Deserialize)]
struct Found {
    items: Vec<Box<RawValue>>,
    next: Option<String>,
}

async fn search(app: &App, actor: &Actor, text: Name, page: &Page) -> Result<List<Item>, Error> {
    let call = Call::read("search_items").arg("q", text).opt("after", page.after()).arg("max_rows", page.max_rows());
    let found: Found = app.store.call(actor, call).await?.body;
    let List { data, next } = page.cut(found.items.iter().map(|item| Some(item.to_string())).collect(), "sku")?;
    // A page that is not full goes on where the search stopped.
    Ok(List { data, next: next.or(found.next.map(Cursor)) })
}

async fn shortfalls(app: App, Reader(actor): Reader, Paged(page, _): Paged) -> Reply<List<Item>> {
    reply::json(page.of(&app, &actor, Call::read("find_shortfalls"), "sku").await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct When {
    /// Its figures at that time, summed from the ledger.
    at: Option<Param<Moment>>,
}

async fn read(
    app: App,
    Reader(actor): Reader,
    PathName(sku): PathName,
    read: CachedRead,
    Query(When { at }): Query<When>,
) -> Reply<Item> {
    let call = Call::read(if at.is_some() { "item_at" } else { "get_item" }).arg("sku", sku).opt("at", at);
    read.answer(&app, &actor, async { Ok(app.store.call(&actor, call).await?.body) }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PutItem {
    #[serde(default, deserialize_with = "nullable")]
    name: Option<Option<Name>>,
    /// `stock.low` is emitted when `available + in_sales` falls to this.
    #[serde(default, deserialize_with = "nullable")]
    low_stock_threshold: Option<Option<Level>>,
    /// A stopped item answers new reservations with `sale_paused`.
    stopped: Option<bool>,
    /// Makes it a kit of these items, which it cannot be while it has units. Null or empty: no kit. Reservations keep
    /// the kit as it was made up when they were taken.
    #[serde(default, deserialize_with = "nullable")]
    components: Option<Option<Entries<PutComponent, 0, 100>>>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "SQL reads it")]
struct PutComponent {
    sku: Name,
    /// In one kit. Default: 1.
    quantity: Option<Whole<1, 10_000>>,
}

async fn put_item(app: App, Stock(actor): Stock, PathName(sku): PathName, Body(body): Body<PutItem>) -> Reply<Item> {
    let call = Call::write("put_item")
        .arg("sku", sku)
        .opt("name", body.name)
        .opt("low_stock_threshold", body.low_stock_threshold)
        .opt("stopped", body.stopped)
        .opt("components", body.components);
    app.answer(&actor, call).await
}

async fn delete_item(app: App, Stock(actor): Stock, PathName(sku): PathName, _: NoQuery) -> Reply<Item> {
    app.answer(&actor, Call::write("delete_item").arg("sku", sku)).await
}
