//! After the payment: shipments, refunds and returns.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::http::App;
use crate::http::auth::Orders;
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::openapi::answers::Reservation;
use crate::http::openapi::lists::Cart;
use crate::http::openapi::{self, Operation, Routes, post};
use crate::http::reply::{self, Reply};
use crate::http::values::{Document, Name, Note};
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
