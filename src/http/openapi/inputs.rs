//! What each extractor says about the routes that use it.

use axum::extract::{ConnectInfo, Extension, Path, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri};
use serde_json::json;
use utoipa::openapi::Required;
use utoipa::openapi::path::{ParameterBuilder, ParameterIn};
use utoipa::{PartialSchema, ToSchema};

use super::Operation;
use crate::http::auth::{Admin, Checkout, Orders, Reader, Stock};
use crate::http::availability::CachedRead;
use crate::http::input::{Body, IdempotencyKey, PathName, Query};
use crate::http::values::Name;

/// An extractor, or all of a handler's. One that adds nothing needs only `impl Input for It {}`.
pub trait Input {
    fn describe(operation: Operation) -> Operation {
        operation
    }
}

impl<S> Input for State<S> {}
impl<T> Input for Path<T> {}
impl<T> Input for Extension<T> {}
impl<T> Input for ConnectInfo<T> {}
impl Input for HeaderMap {}
impl Input for Uri {}
impl Input for Parts {}
impl Input for Request {}
impl Input for axum::body::Body {}
impl Input for PathName {}

impl Input for Query {
    fn describe(operation: Operation) -> Operation {
        operation.refuses(&["invalid_request"])
    }
}

impl<T: ToSchema + 'static> Input for Body<T> {
    fn describe(operation: Operation) -> Operation {
        operation.takes_json::<T>()
    }
}

impl Input for IdempotencyKey {
    fn describe(operation: Operation) -> Operation {
        operation.takes_key()
    }
}

impl Input for CachedRead {
    fn describe(operation: Operation) -> Operation {
        operation
            .header::<String>("Cache-Control", "`no-cache` for a fresh read. Otherwise it may be 200 ms old.")
            .header::<String>("If-None-Match", "The `ETag` of an earlier answer.")
            .sets_header("ETag", "Send it back as `If-None-Match`.")
            .answers_empty(304, "Nothing has changed since the answer with that `ETag`.")
    }
}

macro_rules! callers {
    ($($name:ident),*) => {$(
        impl Input for $name {
            fn describe(operation: Operation) -> Operation {
                operation.roles(Self::ROLES)
            }
        }
    )*};
}
callers!(Admin, Checkout, Stock, Orders, Reader);

/// Axum lists a handler's extractors in a tuple, after a marker of its own.
macro_rules! handlers {
    () => {
        impl<Marker> Input for (Marker,) {}
    };
    ($first:ident $($rest:ident)*) => {
        impl<Marker, $first: Input, $($rest: Input),*> Input for (Marker, $first, $($rest),*) {
            fn describe(operation: Operation) -> Operation {
                <(Marker, $($rest,)*)>::describe($first::describe(operation))
            }
        }
        handlers!($($rest)*);
    };
}
handlers!(A B C D E F G H);

pub fn path_parameter(path: &str, name: &str) -> ParameterBuilder {
    let example = match name {
        "sku" => "SHOE-42",
        "sale" => "drop",
        "id" if path.starts_with("/v1/webhooks") => "wh_5f1c0e7a9b3d2c48",
        "id" => "order-1",
        "buyer" => "u-7",
        "payment" => "pay-93",
        "location" => "main",
        _ => "erp",
    };
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .schema(Some(Name::schema()))
        .example(Some(json!(example)))
}
