//! One declaration gives a route and its part of `/openapi.json`:
//!
//! ```text
//! post("/v1/items/{sku}/counts", count, "count_item", "Record a stocktake")
//!     .about("What the summary leaves out, in Markdown.")
//!     .example(json!({"on_hand": 97}))
//!     .refuses(&["stale_count"])
//! ```
//!
//! aide takes the rest from the handler's signature: roles, parameters, the body, the answer and the common errors.
//! The doc comments of their fields are the descriptions.

mod document;
pub mod input;
mod operation;
mod reference;
mod route;

use std::sync::{Arc, LazyLock};

use aide::axum::ApiRouter;
use aide::openapi::OpenApi;
use axum::Router;
use axum::http::StatusCode;
use bytes::Bytes;

pub use self::route::{Route, delete, get, patch, post, put, tagged};
use super::{App, reply};

/// The routes that `declare` gives, and those that describe them.
pub fn publish(declare: impl FnOnce() -> Vec<Route>) -> Router<App> {
    aide::generate::in_context(|context| context.schema = document::answer_schemas());
    let (mut router, mut notes, mut api) = (ApiRouter::new(), Vec::new(), OpenApi::default());
    for route in declare() {
        router = router.api_route(route.notes.path, route.handler);
        notes.push(route.notes);
    }
    let router = router.finish_api_with(&mut api, document::add_shared_schemas);
    // Most processes are never asked for it.
    let document = Arc::new(LazyLock::new(move || Bytes::from(document::complete(&api, notes).to_string())));
    let serve = async move || reply::document(StatusCode::OK, "application/json", Bytes::clone(&document));
    router.route("/openapi.json", axum::routing::get(serve)).route("/docs", axum::routing::get(reference::page))
}
