//! Routes that describe themselves, and `/openapi.json`, which is made of them. To describe a route:
//!
//! ```text
//! pub fn router() -> Routes {
//!     openapi::tagged("Items", [post("/v1/items/{sku}/counts", count, "count_item", "Record a stocktake")
//!         .about("What the summary leaves out, in Markdown.")
//!         .needs_key()                                  // Idempotency-Key is required
//!         .query::<Moment>("at", "What it means.")      // for each parameter that the handler reads
//!         .example(json!({"on_hand": 97}))              // of the body
//!         .answers::<Item>()                            // or creates, lists, answers_with, sends
//!         .refuses(&["stale_count"])])                  // beyond the common codes; each has a row in refusals.rs
//! }
//! ```
//!
//! Roles, the body's schema, the path's names and the common errors follow from the handler's
//! extractors, each of which implements [`Input`]. A body derives `ToSchema`, and its fields' doc comments
//! are their descriptions. The derive cannot read generics, so give a `Whole<..>` an alias, and an
//! `Object<T>` or a `Document` a `#[schema(value_type = ..)]`, such as one of `lists`. Schemas share one namespace.

pub mod answers;
mod document;
mod inputs;
pub mod lists;
mod operation;
mod reference;
mod refusals;
mod scalars;
mod tidy;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::http::StatusCode;
use bytes::Bytes;
use utoipa_axum::router::OpenApiRouter;

pub use self::inputs::Input;
pub use self::operation::{Operation, delete, get, patch, post, put};
pub use self::scalars::{Entries, File};
use super::{App, reply};

pub type Routes = OpenApiRouter<App>;

pub fn tagged(tag: &str, operations: impl IntoIterator<Item = Operation>) -> Routes {
    operations.into_iter().fold(Routes::default(), |routes, operation| routes.routes(operation.finish(tag)))
}

/// The routes, and those that describe them.
pub fn publish(routes: Routes) -> Router<App> {
    let (router, api) = routes.split_for_parts();
    let document = Arc::new(LazyLock::new(move || Bytes::from(document::complete(api).to_string())));
    let serve = async move || reply::document(StatusCode::OK, "application/json", Bytes::clone(&document));
    router.route("/openapi.json", axum::routing::get(serve)).merge(reference::router())
}
