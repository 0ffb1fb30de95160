//! The console's files, from the binary. They hold nothing of a shop's, so they need no key.

use axum::Router;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::routing::get;
use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::{App, reply};

/// Nothing inline, nothing from elsewhere, and no way to turn a string into markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal)*) => {
        [("/", include_str!("../console/index.html")), $((concat!("/console/", $name), include_str!(concat!("../console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &files! {
    "icon.svg" "main.js"
    "lib/api.js" "lib/clock.js" "lib/concerns.js" "lib/dom.js" "lib/format.js" "lib/links.js" "lib/live.js"
    "lib/session.js"
    "pages/attention.js" "pages/import.js" "pages/item.js" "pages/items.js" "pages/reservation.js"
    "pages/reservations.js" "pages/sale-form.js" "pages/sale.js" "pages/sales.js" "pages/sign-in.js"
    "parts/audit.js" "parts/chart.js" "parts/controls.js" "parts/dialog.js" "parts/frame.js" "parts/item-actions.js"
    "parts/item-figures.js" "parts/live-page.js" "parts/movements.js" "parts/notices.js"
    "parts/reservation-actions.js" "parts/sale-actions.js" "parts/sale-figures.js" "parts/sale-history.js"
    "parts/restore.js" "parts/shell.js" "parts/sku-input.js" "parts/table.js" "parts/welcome.js"
    "styles/base.css" "styles/controls.css" "styles/data.css" "styles/first-visit.css" "styles/layout.css"
    "styles/notices.css" "styles/tables.css"
};

pub fn router() -> Router<App> {
    FILES.iter().fold(Router::new(), |router, &(path, text)| {
        let media_type = match path.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/html; charset=utf-8",
        };
        let tag = format!("\"{}\"", hex::encode(&Sha256::digest(text)[..12]));
        let serve = async move |request: HeaderMap| {
            let known = request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
            let mut response = match known.is_some_and(|tags| tags.contains(&tag)) {
                true => reply::document(StatusCode::NOT_MODIFIED, media_type, Bytes::new()),
                false => reply::document(StatusCode::OK, media_type, Bytes::from_static(text.as_bytes())),
            };
            let headers = response.headers_mut();
            headers.extend(HeaderValue::from_str(&tag).map(|tag| (header::ETAG, tag)));
            headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
            headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
            headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
            response
        };
        router.route(path, get(serve))
    })
}
