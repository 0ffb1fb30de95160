//! `POST /v1/reservations` on plain axum. It takes Earmark's request, and answers as little as will do.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
pub struct Request {
    pub id: String,
    pub buyer: String,
    pub sale: Option<String>,
    pub lines: Vec<Line>,
    #[serde(default = "default_hold_seconds", skip_serializing)]
    pub hold_seconds: i32,
}

fn default_hold_seconds() -> i32 {
    900
}

#[derive(Deserialize, Serialize)]
pub struct Line {
    pub sku: String,
    pub quantity: i32,
}

pub enum Outcome {
    /// Now, or by an earlier copy of the request.
    Held,
    SoldOut,
    LimitReached,
    IdempotencyConflict,
}

pub trait Reserve: Send + Sync + 'static {
    fn reserve(&self, request: &Request) -> impl Future<Output = Result<Outcome>> + Send;
}

pub fn router<R: Reserve>(rival: R) -> Router {
    Router::new().route("/v1/reservations", post(reserve::<R>)).with_state(Arc::new(rival))
}

async fn reserve<R: Reserve>(State(rival): State<Arc<R>>, Json(mut request): Json<Request>) -> Response {
    request.lines.sort_unstable_by(|a, b| a.sku.cmp(&b.sku));
    match rival.reserve(&request).await {
        Ok(Outcome::Held) => (StatusCode::CREATED, Json(request)).into_response(),
        Ok(Outcome::SoldOut) => refusal("sold_out"),
        Ok(Outcome::LimitReached) => refusal("limit_reached"),
        Ok(Outcome::IdempotencyConflict) => refusal("idempotency_conflict"),
        Err(error) => failure(&error),
    }
}

#[derive(Serialize)]
struct Refusal {
    code: &'static str,
}

pub fn refusal(code: &'static str) -> Response {
    (StatusCode::CONFLICT, Json(Refusal { code })).into_response()
}

pub fn failure(error: &anyhow::Error) -> Response {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")).into_response()
}
