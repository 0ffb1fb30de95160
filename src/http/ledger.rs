//! Why the figures are what they are.

use axum::Router;
use axum::extract::State;
use axum::routing::{MethodRouter, get};

use super::App;
use super::auth::Reader;
use super::input::{PathName, Query};
use super::page::{List, Page};
use super::reply::{self, Reply};
use crate::store::Call;

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/items/{sku}/ledger", entries("item"))
        .route("/v1/reservations/{id}/ledger", entries("id"))
        .route("/v1/items/{sku}/at-risk", get(at_risk))
}

fn entries(argument: &'static str) -> MethodRouter<App> {
    get(async move |State(app): State<App>, Reader(actor): Reader, PathName(name): PathName, mut query: Query| {
        let page = Page::read(&mut query, 100)?;
        query.finish()?;
        let mut list =
            page.list(app.store.list(&actor, page.of(Call::read("explain").arg(argument, name))).await?, "cursor");
        for entry in list.data.iter_mut().filter_map(|entry| entry.as_object_mut()) {
            entry.shift_remove("cursor");
        }
        reply::json(&list)
    })
}

async fn at_risk(State(app): State<App>, Reader(actor): Reader, PathName(sku): PathName, query: Query) -> Reply {
    query.finish()?;
    reply::json(&List { data: app.store.list(&actor, Call::read("at_risk").arg("sku", sku)).await?, next: None })
}
