//! Reads of items and sales, which a crowd repeats. They are cached, as are the sales' public pages.

use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::{Operation, Response};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Uri, header};
use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::cache::Cache;
use super::etag::{self, KnownEtags};
use super::reply::Reply;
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
    known_etags: KnownEtags,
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
        let known_etags = KnownEtags::of(parts);
        Ok(Self { uri: parts.uri.clone(), audience: Audience::Keys, wants_fresh, known_etags })
    }
}

impl OperationInput for CachedRead {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let about = "`no-cache` for a fresh read. Otherwise it may be 200 ms old.";
        openapi::input::header::<String>(context, operation, "Cache-Control", about);
        KnownEtags::operation_input(context, operation);
    }

    fn inferred_early_responses(context: &mut GenContext, operation: &mut Operation) -> Vec<(Option<u16>, Response)> {
        KnownEtags::inferred_early_responses(context, operation)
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
            Ok(Snapshot { etag: etag::of(&body).try_into().map_err(Error::internal)?, body: body.into() })
        };
        let snapshot = if self.wants_fresh {
            fetch().await?
        } else {
            let key = (actor.shop.clone(), self.uri, self.audience);
            app.availability.0.get(key, app.store.writes_seen(&actor.shop), fetch).await?
        };

        let mut json = self.known_etags.answer(snapshot.etag, snapshot.body);
        json.0
            .headers_mut()
            .insert(header::CACHE_CONTROL, HeaderValue::from_static("private, max-age=0, must-revalidate"));
        Ok(json)
    }
}
