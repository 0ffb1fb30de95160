//! Reads of items and sales, which a crowd repeats. They are the only answers that are cached.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::IntoResponse;
use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::App;
use super::cache::Cache;
use super::reply::{self, Reply};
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

impl CachedRead {
    /// A buyer sees no locations, and cannot get past the cache, by a header or by spelling the path another way.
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
    ) -> Reply {
        let fetch = async || {
            let body = match self.audience {
                Audience::Keys => serde_json::to_vec(&fetch.await?)?,
                Audience::Buyers => serde_json::to_vec(&without_locations(serde_json::to_value(fetch.await?)?))?,
            };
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
        let mut response = if known.any(|etag| etag == "*" || etag.trim().trim_start_matches("W/") == snapshot.etag) {
            StatusCode::NOT_MODIFIED.into_response()
        } else {
            reply::document(StatusCode::OK, "application/json", snapshot.body)
        };
        response.headers_mut().insert(header::ETAG, snapshot.etag);
        response
            .headers_mut()
            .insert(header::CACHE_CONTROL, HeaderValue::from_static("private, max-age=0, must-revalidate"));
        Ok(response)
    }
}

/// Where a shop keeps its stock, and how much at each place, is its own business.
fn without_locations(mut sale: Value) -> Value {
    for item in sale["items"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        item.shift_remove("locations");
    }
    sale
}
