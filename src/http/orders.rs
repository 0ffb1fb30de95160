//! After the payment: shipments, refunds, returns, and payments that bought nothing.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::auth::{Admin, Orders, Reader};
use super::input::{Body, IdempotencyKey, PathName, Query};
use super::openapi::answers::{Reservation, UnmatchedPayment};
use super::openapi::lists::Cart;
use super::openapi::{self, Operation, Routes, get, post};
use super::page::Page;
use super::reply::{self, Reply};
use super::values::{Document, Name, Note};
use crate::store::Call;

pub fn router() -> Routes {
    let on_confirmed = |operation: Operation| {
        operation.needs_key().answers::<Reservation>().refuses(&["wrong_state", "exceeds_purchase", "unknown_location"])
    };
    let operations = [
        on_confirmed(post("/v1/reservations/{id}/fulfillments", fulfill, "fulfill", "Ship units"))
            .about("`committed` and `on_hand` fall. The reservation must be confirmed, and stays so.")
            .example(json!({"lines": [{"sku": "SHOE-42", "quantity": 1}]}))
            .refuses(&["insufficient_stock"]),
        on_confirmed(post("/v1/reservations/{id}/refunds", refund, "refund", "Take back units not yet shipped"))
            .example(json!({"restock": true, "reason": "cancelled by the buyer"})),
        on_confirmed(post("/v1/reservations/{id}/returns", take_return, "take_return", "Take back shipped units"))
            .example(json!({"lines": [{"sku": "SHOE-42"}], "reason": "too small"})),
        get("/v1/unmatched-payments", unmatched_payments, "list_unmatched_payments", "List unmatched payments")
            .about("Payments whose confirm was refused. Someone is owed money for each.")
            .query::<bool>("settled", "Only those that are settled, or only those that are not.")
            .lists::<UnmatchedPayment>(),
        post("/v1/unmatched-payments/{payment}/settle", settle, "settle_payment", "Mark a payment as dealt with")
            .example(json!({"note": "refunded by hand"}))
            .answers::<UnmatchedPayment>(),
    ];
    openapi::tagged("Orders", operations)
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Fulfill {
    /// Default: all that is left.
    #[schema(value_type = Option<Cart>)]
    lines: Option<Document>,
    /// Where it ships from. Default: where the units were reserved.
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Refund {
    /// Default: all that is left.
    #[schema(value_type = Option<Cart>)]
    lines: Option<Document>,
    /// Restocked units go to the sale while it lasts, else to ordinary stock. The others cancel shortfall, then leave
    /// `on_hand`. Default: true.
    restock: Option<bool>,
    /// Whether the buyer may buy them again. Default: false.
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Return {
    /// Default: all that is left.
    #[schema(value_type = Option<Cart>)]
    lines: Option<Document>,
    /// Where they come back to. Default: where they were reserved.
    location: Option<Name>,
    /// Whether they go into ordinary stock. Default: true.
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

#[derive(Deserialize, ToSchema)]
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
