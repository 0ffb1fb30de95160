//! The console's files, from the binary. They hold nothing of a shop's, so they need no key.

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use rust_embed::{Embed, EmbeddedFile};

use super::App;

/// Nothing inline, nothing from elsewhere, and no way to turn a string into markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

#[derive(Embed)]
#[folder = "src/console"]
#[exclude = "*.d.ts"]
struct Files;

pub fn router() -> Router<App> {
    Files::iter().filter_map(|name| Some((Files::get(&name)?, name))).fold(Router::new(), |router, (file, name)| {
        let path = if name == "index.html" { "/".into() } else { format!("/console/{name}") };
        router.route(&path, get(async move |request: HeaderMap| serve(file, &request)))
    })
}

fn serve(file: EmbeddedFile, request: &HeaderMap) -> Response {
    let tag = format!("\"{}\"", hex::encode(&file.metadata.sha256_hash()[..12]));
    let headers = [
        (header::CONTENT_TYPE, &*format!("{}; charset=utf-8", file.metadata.mimetype())),
        (header::ETAG, &tag),
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    match request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok()) {
        Some(tags) if tags.contains(&tag) => (StatusCode::NOT_MODIFIED, headers).into_response(),
        _ => (headers, file.data).into_response(),
    }
}
