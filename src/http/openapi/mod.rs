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

use axum::http::StatusCode;
use axum::{Extension, Router};
use bytes::Bytes;
use utoipa::openapi::OpenApi;

pub use self::inputs::Input;
pub use self::operation::{Operation, delete, get, patch, post, put};
pub use self::scalars::{Entries, File};
use super::{App, reply};

#[derive(Default)]
pub struct Routes {
    router: Router<App>,
    /// Each with its tag.
    operations: Vec<(&'static str, Operation)>,
}

impl Routes {
    pub fn merge(mut self, other: Self) -> Self {
        self.operations.extend(other.operations);
        Self { router: self.router.merge(other.router), ..self }
    }

    pub fn layer<T: Clone + Send + Sync + 'static>(self, extension: Extension<T>) -> Self {
        Self { router: self.router.layer(extension), ..self }
    }
}

/// Routes that stay out of the description.
impl From<Router<App>> for Routes {
    fn from(router: Router<App>) -> Self {
        Self { router, operations: Vec::new() }
    }
}

pub fn tagged(tag: &'static str, operations: impl IntoIterator<Item = Operation>) -> Routes {
    let operations: Vec<_> = operations.into_iter().map(|operation| (tag, operation)).collect();
    Routes {
        router: operations.iter().fold(Router::new(), |router, (_, operation)| operation.route(router)),
        operations,
    }
}

/// The routes, and those that describe them. The description is made when it is first asked for.
pub fn publish(Routes { router, operations }: Routes) -> Router<App> {
    let document = Arc::new(LazyLock::new(move || {
        let mut api = OpenApi::default();
        operations.into_iter().for_each(|(tag, operation)| operation.finish(tag, &mut api));
        Bytes::from(document::complete(api).to_string())
    }));
    let serve = async move || reply::document(StatusCode::OK, "application/json", Bytes::clone(&document));
    router.route("/openapi.json", axum::routing::get(serve)).merge(reference::router())
}
