//! After the payment: shipments, refunds, returns, and payments that bought nothing.

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use serde::Deserialize;

use super::App;
use super::auth::{Admin, Orders, Reader};
use super::input::{Body, IdempotencyKey, PathName, Query};
use super::page::Page;
use super::reply::{self, Reply};
use super::values::{Document, Name, Note};
use crate::store::Call;

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/reservations/{id}/fulfillments", post(fulfill))
        .route("/v1/reservations/{id}/refunds", post(refund))
        .route("/v1/reservations/{id}/returns", post(take_return))
        .route("/v1/unmatched-payments", get(unmatched_payments))
        .route("/v1/unmatched-payments/{payment}/settle", post(settle))
}

fn order_call(
    function: &'static str,
    key: IdempotencyKey,
    id: PathName,
    lines: Option<Document>,
    reason: Option<Note>,
) -> Call {
    Call::write(function)
        .arg("key", key.0)
        .arg("id", id.0)
        .opt("lines", lines.map(|lines| lines.0))
        .opt("reason", reason.map(|reason| reason.0))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fulfill {
    lines: Option<Document>,
    location: Option<Name>,
    reason: Option<Note>,
}

async fn fulfill(
    State(app): State<App>,
    Orders(actor): Orders,
    id: PathName,
    key: IdempotencyKey,
    Body(body): Body<Fulfill>,
) -> Reply {
    let call = order_call("fulfill", key, id, body.lines, body.reason)
        .opt("location", body.location.map(|location| location.0));
    reply::answer(app.store.call_for_reservation(&actor, call).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Refund {
    lines: Option<Document>,
    restock: Option<bool>,
    restore_limit: Option<bool>,
    reason: Option<Note>,
}

async fn refund(
    State(app): State<App>,
    Orders(actor): Orders,
    id: PathName,
    key: IdempotencyKey,
    Body(body): Body<Refund>,
) -> Reply {
    let call = order_call("refund", key, id, body.lines, body.reason)
        .opt("restock", body.restock)
        .opt("restore_limit", body.restore_limit);
    reply::answer(app.store.call_for_reservation(&actor, call).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Return {
    lines: Option<Document>,
    location: Option<Name>,
    restock: Option<bool>,
    reason: Option<Note>,
}

async fn take_return(
    State(app): State<App>,
    Orders(actor): Orders,
    id: PathName,
    key: IdempotencyKey,
    Body(body): Body<Return>,
) -> Reply {
    let call = order_call("take_return", key, id, body.lines, body.reason)
        .opt("location", body.location.map(|location| location.0))
        .opt("restock", body.restock);
    reply::answer(app.store.call_for_reservation(&actor, call).await?)
}

async fn unmatched_payments(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    let filter = match query.flag("settled")? {
        None => "true",
        Some(true) => "settled_at is not null",
        Some(false) => "settled_at is null",
    };
    query.finish()?;
    reply::json(&page.of_view(&app.store, &actor, "unmatched_payments", "payment", filter).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settle {
    note: Option<Note>,
}

async fn settle(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(payment): PathName,
    Body(body): Body<Settle>,
) -> Reply {
    let call = Call::write("settle_payment").arg("payment", payment).opt("note", body.note.map(|note| note.0));
    reply::answer(app.store.call(&actor, call).await?)
}
