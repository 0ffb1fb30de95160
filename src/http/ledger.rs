//! Why the figures are what they are.

use axum::Router;
use axum::extract::State;
use axum::routing::{MethodRouter, get};

use super::App;
use super::auth::Reader;
use super::input::{PathName, Query};
use super::page::Page;
use super::reply;
use crate::store::Call;

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/items/{sku}/ledger", list("explain", "item"))
        .route("/v1/reservations/{id}/ledger", list("explain", "id"))
        .route("/v1/items/{sku}/at-risk", list("at_risk", "sku"))
}

/// Pages through a function whose rows carry a cursor. The path gives it `argument`.
fn list(function: &'static str, argument: &'static str) -> MethodRouter<App> {
    get(async move |State(app): State<App>, Reader(actor): Reader, PathName(name): PathName, mut query: Query| {
        let page = Page::read(&mut query, 100)?;
        query.finish()?;
        let mut list =
            page.list(app.store.list(&actor, page.of(Call::read(function).arg(argument, name))).await?, "cursor");
        for entry in list.data.iter_mut().filter_map(|entry| entry.as_object_mut()) {
            entry.shift_remove("cursor");
        }
        reply::json(&list)
    })
}
