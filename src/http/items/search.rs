//! Items that are found by something other than their SKU.

use axum::extract::State;
use serde::Deserialize;
use serde_json::Value;

use crate::http::App;
use crate::http::auth::Reader;
use crate::http::input::Query;
use crate::http::openapi::answers::Item;
use crate::http::openapi::{self, Routes, get};
use crate::http::page::{self, List, Page};
use crate::http::reply::{self, Reply};
use crate::store::{Actor, Call, Error};

pub fn router() -> Routes {
    let shortfalls = get("/v1/shortfalls", shortfalls, "list_shortfalls", "List the items with a shortfall");
    openapi::tagged("Items", [shortfalls.lists::<Item>()])
}

#[derive(Deserialize)]
struct Found {
    items: Vec<Value>,
    next: Option<String>,
}

/// `GET /v1/items?q=`
pub async fn items(app: &App, actor: &Actor, text: String, mut query: Query) -> Reply {
    if !query.all("sku").is_empty() {
        return Err(Error::invalid("give q or sku, not both"));
    }
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    let answer = app.store.call(actor, page.of(Call::read("search_items").arg("q", text))).await?;
    let found: Found = serde_json::from_value(answer.body)?;
    // A page that is not full goes on where the search stopped.
    let List { data, next } = page.list(found.items, "sku");
    reply::json(&List { data, next: next.or(found.next.as_deref().map(page::cursor)) })
}

async fn shortfalls(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    reply::json(&page.list(app.store.list(&actor, page.of(Call::read("find_shortfalls"))).await?, "sku"))
}
