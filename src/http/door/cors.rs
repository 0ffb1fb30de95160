//! Cross-origin calls, for the listed origins and the routes that tokens can call.

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::gate::is_for_buyers;
use crate::store::Error;

const ALLOWED: &str = "authorization, baggage, cache-control, content-type, idempotency-key, if-none-match, \
    last-event-id, traceparent, tracestate, x-request-id";
const EXPOSED: &str = "etag, idempotent-replayed, ratelimit, ratelimit-policy, retry-after, x-request-id";
/// The longest that Chromium keeps a preflight.
const MAX_AGE_SECONDS: &str = "7200";

/// The request's origin, if that may make this call.
pub fn allowed_origin(origins: &[String], parts: &Parts, method: &Method) -> Option<HeaderValue> {
    let origin = parts.headers.get(header::ORIGIN)?;
    (origins.iter().any(|listed| origin == listed) && is_for_buyers(parts, method)).then(|| origin.clone())
}

/// The answer, where the request is a preflight.
pub fn preflight(origins: &[String], parts: &Parts) -> Option<Response> {
    let asked = parts.headers.get(header::ACCESS_CONTROL_REQUEST_METHOD).filter(|_| parts.method == Method::OPTIONS)?;
    let method = Method::from_bytes(asked.as_bytes()).ok();
    let Some(origin) = method.and_then(|method| allowed_origin(origins, parts, &method)) else {
        let detail = "a page may make only a buyer token's calls, and only from an origin in --cors-origins";
        return Some(Error::refusal("forbidden", detail).into_response());
    };
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
        (header::ACCESS_CONTROL_ALLOW_METHODS, asked.clone()),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, HeaderValue::from_static(ALLOWED)),
        (header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static(MAX_AGE_SECONDS)),
        (header::VARY, HeaderValue::from_static("origin, access-control-request-method")),
    ];
    Some((StatusCode::NO_CONTENT, headers).into_response())
}

pub fn write_to(headers: &mut HeaderMap, allowed_origin: Option<HeaderValue>) {
    headers.append(header::VARY, HeaderValue::from_static("origin"));
    if let Some(origin) = allowed_origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(EXPOSED));
    }
}
