//! The shop behind the buyer page: the page's files, and the two calls that a shop's backend answers.
//! Only the server of `--watch` has these routes. Anyone who reaches it is a buyer, and pays nothing.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::cli::demo::api::{Api, ITEM_NAME, SALE, SKU};

pub const PAGE: &str = "/buy/";
const COOKIE: &str = "earmark_demo_visitor";
/// Shorter than the sale, so that the page has to renew it.
const TOKEN_SECONDS: u32 = 120;
const MAX_BODY_BYTES: usize = 4096;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../../buyer_page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files! {
    "index.html" "style.css" "product.svg"
    "attempt.js" "choices.js" "clock.js" "earmark.js" "http.js" "main.js" "notices.js" "phase.js" "proof.js"
    "reservations.js" "screens.js" "shop.js" "tab.js" "view.js" "words.js"
};

pub fn router(api: Arc<Api>) -> Router {
    let mut router = Router::new()
        .route("/shop/token", post(token))
        .route("/shop/pay", post(pay))
        .route(PAGE.trim_end_matches('/'), get(async || Redirect::temporary(PAGE)));
    for &(name, text) in FILES {
        let serve = get(move || async move { file(name, text) });
        if name == "index.html" {
            router = router.route(PAGE, serve.clone());
        }
        router = router.route(&format!("{PAGE}{name}"), serve);
    }
    router.layer(DefaultBodyLimit::max(MAX_BODY_BYTES)).with_state(api)
}

fn file(name: &str, text: &'static str) -> Response {
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, text).into_response()
}

/// Stands in for a shop's sign-in: a browser is known by a random cookie.
struct Visitor(String);

impl Visitor {
    fn of(headers: &HeaderMap) -> Option<Self> {
        let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let mut cookies = lines.flat_map(|line| line.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
        cookies.find(|(name, _)| *name == COOKIE).map(|(_, secret)| Self(secret.to_owned()))
    }

    /// The console shows it, so it must not give the cookie away.
    fn name(&self) -> String {
        format!("visitor-{}", hex::encode(&Sha256::digest(&self.0)[..4]))
    }
}

struct Problem(StatusCode, Value);

impl Problem {
    fn new(status: StatusCode, code: &str, detail: &str) -> Self {
        Self(status, json!({"status": status.as_u16(), "code": code, "detail": detail}))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, [(header::CONTENT_TYPE, "application/problem+json")], self.1.to_string()).into_response()
    }
}

/// Earmark's refusals are passed on as they are.
async fn ask(api: &Api, request: RequestBuilder) -> Result<Value, Problem> {
    let unanswered = || Problem::new(StatusCode::BAD_GATEWAY, "busy", "Earmark did not answer");
    let reply = api.as_checkout(request).await.map_err(|_| unanswered())?;
    let body = serde_json::from_slice(&reply.body).map_err(|_| unanswered())?;
    if reply.status.is_success() { Ok(body) } else { Err(Problem(reply.status, body)) }
}

async fn token(State(api): State<Arc<Api>>, headers: HeaderMap) -> Result<Response, Problem> {
    let visitor = Visitor::of(&headers).unwrap_or_else(|| Visitor(hex::encode(rand::random::<[u8; 16]>())));
    let wanted = json!({"buyer": visitor.name(), "sale": SALE, "ttl_seconds": TOKEN_SECONDS});
    let issued = ask(&api, api.request(Method::POST, "buyer-tokens").body(wanted.to_string())).await?;
    let pass = json!({
        "token": issued["token"], "expires_at": issued["expires_at"], "earmark_url": "/",
        "sale": SALE, "buyer": visitor.name(), "title": "The Trail Runner drop", "names": {SKU: ITEM_NAME},
    });
    let cookie = format!("{COOKIE}={}; Path=/shop; HttpOnly; SameSite=Strict", visitor.0);
    Ok(([(header::SET_COOKIE, &*cookie), (header::CACHE_CONTROL, "no-store")], Json(pass)).into_response())
}

#[derive(Deserialize)]
struct Payment {
    reservation: String,
}

async fn pay(State(api): State<Arc<Api>>, headers: HeaderMap, body: Bytes) -> Result<Json<Value>, Problem> {
    let visitor = Visitor::of(&headers)
        .ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", "the demo's cookie is missing"))?;
    let Payment { reservation: id } = serde_json::from_slice(&body).map_err(|_| {
        Problem::new(StatusCode::BAD_REQUEST, "invalid_request", r#"the body must be {"reservation": ID}"#)
    })?;

    let not_theirs = || Problem::new(StatusCode::NOT_FOUND, "not_found", "this buyer has no such reservation");
    let path = format!("reservations/{}", utf8_percent_encode(&id, NON_ALPHANUMERIC));
    match ask(&api, api.request(Method::GET, &path)).await {
        Ok(found) if found["buyer"] == visitor.name() => {}
        Err(problem) if problem.0.is_server_error() => return Err(problem),
        _ => return Err(not_theirs()),
    }
    // A real shop takes the money here. One payment for each reservation makes a repeat harmless.
    let payment = json!({"payment": format!("payment-for-{id}")});
    ask(&api, api.request(Method::POST, &format!("{path}/confirm")).body(payment.to_string())).await?;
    Ok(Json(json!({})))
}
