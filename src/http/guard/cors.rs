//! Cross-origin calls, for the listed origins and the routes that tokens can call.

use std::time::Duration;

use axum::http::{HeaderName, Method, header};
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::fields::is_for_buyers;
use crate::http::sales;

const ALLOWED: &str = "authorization baggage cache-control content-type idempotency-key if-none-match last-event-id \
                       traceparent tracestate x-request-id";
const EXPOSED: &str = "etag idempotent-replayed ratelimit ratelimit-policy retry-after x-request-id";
/// The longest that Chromium keeps a preflight.
const MAX_AGE: Duration = Duration::from_secs(7200);

pub fn layer(origins: Vec<String>) -> CorsLayer {
    let names = |list: &'static str| list.split(' ').map(HeaderName::from_static).collect::<Vec<_>>();
    let is_allowed = AllowOrigin::predicate(move |origin, parts| {
        let asked =
            parts.headers.get(header::ACCESS_CONTROL_REQUEST_METHOD).filter(|_| parts.method == Method::OPTIONS);
        let method = asked.and_then(|method| method.to_str().ok()).unwrap_or(parts.method.as_str());
        // This layer answers every preflight, so a public page's own cannot.
        (asked.is_some() && sales::is_public(parts.uri.path()))
            || (origins.iter().any(|listed| origin == listed) && is_for_buyers(parts, method))
    });
    CorsLayer::new()
        .allow_origin(is_allowed)
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(names(ALLOWED))
        .expose_headers(names(EXPOSED))
        .max_age(MAX_AGE)
}
