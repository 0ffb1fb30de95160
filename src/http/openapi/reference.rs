//! `/docs`: Swagger UI, as one page that needs no other host.

use std::sync::LazyLock;

use aide::swagger::Swagger;
use axum::http::header;
use axum::response::{Html, IntoResponse};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

static PAGE: LazyLock<String> = LazyLock::new(|| Swagger::new("openapi.json").with_title("Earmark's API").html());

/// People type keys into the page, so only its own scripts run, and they reach only this server.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let scripts = PAGE.split("</script>").filter_map(|part| Some(part.split_once("<script>")?.1));
    let hashes: Vec<_> =
        scripts.map(|script| format!("'sha256-{}'", STANDARD.encode(Sha256::digest(script)))).collect();
    format!(
        "default-src 'none'; script-src {}; style-src 'unsafe-inline'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        hashes.join(" ")
    )
});

pub async fn page() -> impl IntoResponse {
    ([(header::CONTENT_SECURITY_POLICY, POLICY.as_str())], Html(PAGE.as_str()))
}
