//! `/docs`: a page that shows `/openapi.json` to people.

use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::http::App;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: [(&str, &str, &str); 6] = [
    ("/docs", "text/html; charset=utf-8", include_str!("index.html")),
    ("/docs/reference.css", "text/css; charset=utf-8", include_str!("reference.css")),
    ("/docs/reference.js", SCRIPT, include_str!("reference.js")),
    ("/docs/operation.js", SCRIPT, include_str!("operation.js")),
    ("/docs/schema.js", SCRIPT, include_str!("schema.js")),
    ("/docs/text.js", SCRIPT, include_str!("text.js")),
];

pub fn router() -> Router<App> {
    FILES.into_iter().fold(Router::new(), |router, (path, media_type, text)| {
        let headers = [
            (header::CONTENT_TYPE, media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
