//! Reads of items and sales, which a crowd repeats. They are the only answers that are cached.

use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::{Operation, Response};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::cache::Cache;
use super::reply::{Json, Reply};
use super::{App, openapi};
use crate::store::{Actor, Error};

const LIFE: Duration = Duration::from_millis(200);

#[derive(Clone)]
struct Snapshot {
    body: Bytes,
    etag: HeaderValue,
}

pub struct Availability(Cache<(String, Uri, Audience), Snapshot>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Audience {
    Keys,
    Buyers,
}

impl Default for Availability {
    fn default() -> Self {
        Self(Cache::new(LIFE, 512))
    }
}

pub struct CachedRead {
    uri: Uri,
    audience: Audience,
    wants_fresh: bool,
    known_etags: Option<HeaderValue>,
}

impl<S: Sync> FromRequestParts<S> for CachedRead {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        let mut directives = parts
            .headers
            .get_all(header::CACHE_CONTROL)
            .iter()
            .flat_map(|value| value.to_str().unwrap_or_default().split(','));
        let wants_fresh = directives.any(|directive| {
            ["no-cache", "no-store", "max-age=0"].iter().any(|d| directive.trim().eq_ignore_ascii_case(d))
        });
        let known_etags = parts.headers.get(header::IF_NONE_MATCH).cloned();
        Ok(Self { uri: parts.uri.clone(), audience: Audience::Keys, wants_fresh, known_etags })
    }
}

impl OperationInput for CachedRead {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let about = "`no-cache` for a fresh read. Otherwise it may be 200 ms old.";
        openapi::input::header::<String>(context, operation, "Cache-Control", about);
        openapi::input::header::<String>(context, operation, "If-None-Match", "The `ETag` of an earlier answer.");
    }

    fn inferred_early_responses(_: &mut GenContext, _: &mut Operation) -> Vec<(Option<u16>, Response)> {
        let description = "Nothing has changed since the answer with that `ETag`.".into();
        vec![(Some(304), Response { description, ..Response::default() })]
    }
}

impl CachedRead {
    /// Buyers have entries of their own, and cannot get past the cache, by a header or by spelling the path another way.
    pub fn of_sale_for_buyer(self, sale: &str) -> Result<Self, Error> {
        let uri = format!("/v1/sales/{}", utf8_percent_encode(sale, NON_ALPHANUMERIC));
        Ok(Self {
            uri: uri.try_into().map_err(Error::internal)?,
            audience: Audience::Buyers,
            wants_fresh: false,
            ..self
        })
    }

    /// A write through this process makes the cache stale at once, so callers read their own writes.
    pub async fn answer<T: Serialize>(
        self,
        app: &App,
        actor: &Actor,
        fetch: impl Future<Output = Result<T, Error>>,
    ) -> Reply<T> {
        let fetch = async || {
            let body = serde_json::to_vec(&fetch.await?)?;
            let etag = format!("\"{}\"", hex::encode(&Sha256::digest(&body)[..12]));
            Ok(Snapshot { body: body.into(), etag: etag.try_into().map_err(Error::internal)? })
        };
        let snapshot = if self.wants_fresh {
            fetch().await?
        } else {
            let key = (actor.shop.clone(), self.uri, self.audience);
            app.availability.0.get(key, app.store.writes_seen(&actor.shop), fetch).await?
        };

        let mut known = self.known_etags.iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
        let mut json = match known.any(|etag| etag == "*" || etag.trim().trim_start_matches("W/") == snapshot.etag) {
            true => Json::written(StatusCode::NOT_MODIFIED, Bytes::new()),
            false => Json::written(StatusCode::OK, snapshot.body),
        };
        json.0.headers_mut().insert(header::ETAG, snapshot.etag);
        json.0
            .headers_mut()
            .insert(header::CACHE_CONTROL, HeaderValue::from_static("private, max-age=0, must-revalidate"));
        Ok(json)
    }
}
