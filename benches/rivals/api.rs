//! The request and the answers of `POST /v1/reservations`, in Earmark's shapes.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct Request {
    pub id: String,
    pub buyer: String,
    pub sale: Option<String>,
    pub lines: Vec<Line>,
    #[serde(default = "default_hold_seconds")]
    pub hold_seconds: i32,
}

fn default_hold_seconds() -> i32 {
    900
}

#[derive(Deserialize)]
pub struct Line {
    pub sku: String,
    pub quantity: i32,
}

#[derive(Clone, Copy)]
pub struct Times {
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
}

impl Times {
    pub fn from_now(hold_seconds: i32) -> Self {
        let created_at = Utc::now();
        Self { created_at, expires_at: created_at + TimeDelta::seconds(hold_seconds.into()) }
    }
}

pub enum Outcome {
    Held(Times),
    Replayed(Times),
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
    let held = |times| (StatusCode::CREATED, reservation(&request, times, None));
    match rival.reserve(&request).await {
        Ok(Outcome::Held(times)) => held(times).into_response(),
        Ok(Outcome::Replayed(times)) => ([("idempotent-replayed", "true")], held(times)).into_response(),
        Ok(Outcome::SoldOut) => {
            let short = request.lines.iter().map(|line| ShortLine {
                sku: &line.sku,
                requested: line.quantity,
                available: 0,
                held: 0,
            });
            let detail = "There is not enough stock.";
            problem(StatusCode::CONFLICT, "sold_out", detail, short.collect())
        }
        Ok(Outcome::LimitReached) => conflict("limit_reached", "The buyer has an order."),
        Ok(Outcome::IdempotencyConflict) => {
            let (status, detail) = (StatusCode::UNPROCESSABLE_ENTITY, "The id is in use.");
            problem(status, "idempotency_conflict", detail, Vec::new())
        }
        Err(error) => failure(&error),
    }
}

#[derive(Serialize)]
struct Reservation<'a> {
    id: &'a str,
    state: &'a str,
    buyer: &'a str,
    sale: Option<&'a str>,
    version: u32,
    lines: Vec<ReservedLine<'a>>,
    created_at: DateTime<Utc>,
    expires_at: DateTime<Utc>,
    payment: Option<&'a str>,
    metadata: (),
}

#[derive(Serialize)]
struct ReservedLine<'a> {
    sku: &'a str,
    location: &'a str,
    quantity: i32,
    fulfilled: i32,
    refunded: i32,
    returned: i32,
}

/// The order as held, or as confirmed where it has a payment.
pub fn reservation(order: &Request, times: Times, payment: Option<&str>) -> Response {
    let lines = order.lines.iter().map(|line| ReservedLine {
        sku: &line.sku,
        location: "main",
        quantity: line.quantity,
        fulfilled: 0,
        refunded: 0,
        returned: 0,
    });
    let (state, version) = payment.map_or(("held", 1), |_| ("confirmed", 2));
    Json(Reservation {
        id: &order.id,
        state,
        buyer: &order.buyer,
        sale: order.sale.as_deref(),
        version,
        lines: lines.collect(),
        created_at: times.created_at,
        expires_at: times.expires_at,
        payment,
        metadata: (),
    })
    .into_response()
}

#[derive(Serialize)]
struct Problem<'a> {
    title: Option<&'a str>,
    status: u16,
    code: &'a str,
    detail: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lines: Vec<ShortLine<'a>>,
}

#[derive(Serialize)]
struct ShortLine<'a> {
    sku: &'a str,
    requested: i32,
    available: i32,
    held: i32,
}

pub fn conflict(code: &str, detail: &str) -> Response {
    problem(StatusCode::CONFLICT, code, detail, Vec::new())
}

pub fn failure(error: &anyhow::Error) -> Response {
    let status = StatusCode::INTERNAL_SERVER_ERROR;
    problem(status, "internal", &format!("{error:#}"), Vec::new())
}

fn problem(status: StatusCode, code: &str, detail: &str, lines: Vec<ShortLine>) -> Response {
    let body = Json(Problem { title: status.canonical_reason(), status: status.as_u16(), code, detail, lines });
    let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
    (status, content_type, body).into_response()
}
