//! The page of a public sale, which the whole crowd reads without a key.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, Method, header};
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use tower_http::cors::{Any, CorsLayer};

use crate::http::App;
use crate::http::cache::Cache;
use crate::http::etag::{self, KnownEtags};
use crate::http::input::PathNames;
use crate::http::openapi::{self, Route, get};
use crate::http::reply::Reply;
use crate::http::resources::PublicSale;
use crate::store::{Actor, Call, Error};

const LIFE: Duration = Duration::from_millis(500);

type ShopAndSale = (String, String);

pub fn routes() -> Vec<Route> {
    let any_origin = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods([Method::GET])
        .allow_headers(Any)
        .expose_headers([header::ETAG])
        .vary([header::ACCEPT_ENCODING]);
    let page = get("/v1/public/{shop}/sales/{sale}", read, "get_public_sale", "Read a public sale")
        .about(
            "For pages of any origin. It may be half a second old, and caches may keep it for one more. It is \
             compressed where the caller accepts gzip. A sale that is not `public` is `not_found`.",
        )
        .refuses(&["internal_error", "busy"]);
    openapi::tagged("Sales", [page.cors(any_origin)])
}

/// Whether a path is for anyone, whatever its credential and origin.
pub fn is_public(path: &str) -> bool {
    path.starts_with("/v1/public/")
}

pub struct PublicPages {
    /// All public sales are read at once, so that no other name costs a read.
    names: Cache<(), Arc<HashSet<ShopAndSale>>>,
    pages: Cache<ShopAndSale, Option<Page>>,
    generation: AtomicU64,
}

impl Default for PublicPages {
    fn default() -> Self {
        Self { names: Cache::new(LIFE, 4), pages: Cache::new(LIFE, 4096), generation: AtomicU64::new(0) }
    }
}

impl PublicPages {
    /// For a change of a sale through this process, which then shows at once.
    pub fn forget(&self) {
        self.generation.fetch_add(1, Ordering::Release);
    }

    async fn find(&self, app: &App, key: ShopAndSale) -> Result<Option<Page>, Error> {
        let generation = self.generation.load(Ordering::Acquire);
        let names = self.names.get((), generation, async || Ok(Arc::new(app.store.public_sales().await?))).await?;
        match names.get(&key) {
            Some(known) => self.pages.get(key, generation, || Page::fetch(app, known)).await,
            None => Ok(None),
        }
    }
}

#[derive(Clone)]
struct Page {
    plain: Bytes,
    gzipped: Bytes,
    /// Weak, since it stands for both.
    etag: HeaderValue,
}

impl Page {
    async fn fetch(app: &App, (shop, sale): &ShopAndSale) -> Result<Option<Self>, Error> {
        let call = Call::read("get_public_sale").arg("sale", sale.clone());
        let sale: PublicSale = match app.store.call(&Actor::command_line(shop), call).await {
            Err(Error::Refused(refusal)) if refusal.code == "not_found" => return Ok(None),
            answer => answer?.body,
        };
        let plain = serde_json::to_vec(&sale)?;
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        let gzipped = encoder.write_all(&plain).and_then(|()| encoder.finish()).map_err(Error::internal)?;
        let etag = format!("W/{}", etag::of(&plain)).try_into().map_err(Error::internal)?;
        Ok(Some(Self { plain: plain.into(), gzipped: gzipped.into(), etag }))
    }
}

fn accepts_gzip(headers: &HeaderMap) -> bool {
    let lists = headers.get_all(header::ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    lists.flat_map(|list| list.split(',')).any(|entry| {
        let (coding, weight) = entry.split_once(';').unwrap_or((entry, ""));
        coding.trim().eq_ignore_ascii_case("gzip") && weight.trim().trim_start_matches("q=").parse() != Ok(0.0)
    })
}

/// It takes any query, such as one that a page adds to get past its own cache.
async fn read(app: App, PathNames(shop, sale): PathNames, known: KnownEtags, headers: HeaderMap) -> Reply<PublicSale> {
    let page = app.public_pages.find(&app, (shop, sale)).await?;
    let page = page.ok_or_else(|| Error::refusal("not_found", "there is no such sale"))?;
    let is_gzipped = accepts_gzip(&headers);
    let mut json = known.answer(page.etag, if is_gzipped { page.gzipped } else { page.plain });
    let headers = json.0.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("public, max-age=1"));
    if is_gzipped {
        headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    Ok(json)
}
