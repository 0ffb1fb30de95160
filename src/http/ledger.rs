//! Why the figures are what they are.

use axum::Router;
use axum::extract::State;
use axum::routing::{MethodRouter, get};

use super::App;
use super::auth::Reader;
use super::input::{PathName, Query};
use super::page::Page;
use super::reply::{self, Reply};
use crate::store::{Actor, Call};

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/items/{sku}/ledger", ledger("item"))
        .route("/v1/reservations/{id}/ledger", ledger("id"))
        .route("/v1/items/{sku}/at-risk", get(at_risk))
}

/// The path gives `explain` its `argument`.
fn ledger(argument: &'static str) -> MethodRouter<App> {
    get(async move |State(app): State<App>, Reader(actor): Reader, PathName(name): PathName, mut query: Query| {
        let call = Call::read("explain").arg(argument, name).opt("newest_first", query.flag("newest_first")?);
        list(&app, &actor, call, query).await
    })
}

async fn at_risk(State(app): State<App>, Reader(actor): Reader, PathName(sku): PathName, query: Query) -> Reply {
    list(&app, &actor, Call::read("at_risk").arg("sku", sku), query).await
}

/// Pages through a function whose rows carry a cursor.
async fn list(app: &App, actor: &Actor, call: Call, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    let mut list = page.list(app.store.list(actor, page.of(call)).await?, "cursor");
    for entry in list.data.iter_mut().filter_map(|entry| entry.as_object_mut()) {
        entry.shift_remove("cursor");
    }
    reply::json(&list)
}
