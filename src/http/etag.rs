//! Conditional reads.

use std::convert::Infallible;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::{Operation, Response};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::openapi;
use super::reply::Json;

pub fn of(body: &[u8]) -> String {
    format!("\"{}\"", hex::encode(&Sha256::digest(body)[..12]))
}

/// A request's `If-None-Match`.
pub struct KnownEtags(Option<HeaderValue>);

impl KnownEtags {
    pub fn of(parts: &Parts) -> Self {
        Self(parts.headers.get(header::IF_NONE_MATCH).cloned())
    }

    /// The body, or 304 where the caller has it.
    pub fn answer<T>(&self, etag: HeaderValue, body: Bytes) -> Json<T> {
        let own = etag.to_str().unwrap_or_default().trim_start_matches("W/");
        let mut known = self.0.iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
        let mut json = match known.any(|etag| etag == "*" || etag.trim().trim_start_matches("W/") == own) {
            true => Json::written(StatusCode::NOT_MODIFIED, Bytes::new()),
            false => Json::written(StatusCode::OK, body),
        };
        json.0.headers_mut().insert(header::ETAG, etag);
        json
    }
}

impl<S: Sync> FromRequestParts<S> for KnownEtags {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(parts))
    }
}

impl OperationInput for KnownEtags {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        openapi::input::header::<String>(context, operation, "If-None-Match", "The `ETag` of an earlier answer.");
    }

    fn inferred_early_responses(_: &mut GenContext, _: &mut Operation) -> Vec<(Option<u16>, Response)> {
        let description = "Nothing has changed since the answer with that `ETag`.".into();
        vec![(Some(304), Response { description, ..Response::default() })]
    }
}
