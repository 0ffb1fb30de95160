//! After the payment: shipments, refunds and returns, which join batches of their kind, and exchanges.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::App;
use crate::http::auth::Orders;
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::openapi::{self, Route, post};
use crate::http::reply::{self, Reply};
use crate::http::resources::Reservation;
use crate::http::values::{CartLine, Entries, Name, Note, Nothing};
use crate::store::batches::{Settlement, Settlements};
use crate::store::{Actor, Call};

pub fn routes() -> Vec<Route> {
    let on_confirmed = |operation: Route| {
        let answer = super::example_with("confirmed", json!({"version": 3, "payment": "pay-93"}));
        operation.needs_key().answer_example(200, answer).refuses(&[
            "wrong_state",
            "exceeds_purchase",
            "unknown_location",
        ])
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
        on_confirmed(post("/v1/reservations/{id}/exchanges", exchange, "exchange", "Swap units not yet shipped"))
            .about("All or none. The limits count the result. After a sale's end, the new units are ordinary stock.")
            .example(json!({"from": [{"sku": "SHOE-42"}], "to": [{"sku": "SHOE-43"}]}))
            .refuses(super::STOCK_RULES)
            .refuses(super::CODE_RULES),
        post("/v1/reservations/{id}/restore-limit", restore_limit, "restore_limit", "Let the buyer buy again")
            .about("Frees the limit for all of the order that has been refunded or returned.")
            .example(json!({}))
            .answer_example(200, super::example_with("confirmed", json!({"version": 4, "payment": "pay-93"})))
            .refuses(&["wrong_state"]),
    ];
    openapi::tagged("Orders", operations)
}

fn settlement(key: IdempotencyKey, id: PathName, lines: Option<Entries<CartLine>>, reason: Option<Note>) -> Settlement {
    let (lines, reason) = (lines.map(|lines| lines.0), reason.map(|reason| reason.0));
    Settlement { key: key.0, id: id.0, lines, reason, ..Settlement::default() }
}

async fn settle(app: &App, actor: Arc<Actor>, kind: &'static str, request: Settlement) -> Reply<Reservation> {
    app.settlements.submit(Settlements { actor, kind }, request).await.map(reply::written)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fulfill {
    /// Default: all that is left.
    lines: Option<Entries<CartLine>>,
    /// Where it ships from. Default: where the units were reserved.
    location: Option<Name>,
    reason: Option<Note>,
}

async fn fulfill(
    app: App,
    Orders(actor): Orders,
    id: PathName,
    key: IdempotencyKey,
    Body(body): Body<Fulfill>,
) -> Reply<Reservation> {
    let location = body.location.map(|location| location.0);
    settle(&app, actor, "fulfill", Settlement { location, ..settlement(key, id, body.lines, body.reason) }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Refund {
    /// Default: all that is left.
    lines: Option<Entries<CartLine>>,
    /// Restocked units go to the sale while it lasts, else to ordinary stock. The others cancel shortfall, then leave
    /// `on_hand`. Default: true.
    restock: Option<bool>,
    /// Whether the buyer may buy them again. Default: false.
    restore_limit: Option<bool>,
    reason: Option<Note>,
}

async fn refund(
    app: App,
    Orders(actor): Orders,
    id: PathName,
    key: IdempotencyKey,
    Body(body): Body<Refund>,
) -> Reply<Reservation> {
    let Refund { lines, restock, restore_limit, reason } = body;
    settle(&app, actor, "refund", Settlement { restock, restore_limit, ..settlement(key, id, lines, reason) }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Return {
    /// Default: all that is left.
    lines: Option<Entries<CartLine>>,
    /// Where they come back to. Default: where they were reserved.
    location: Option<Name>,
    /// Whether they go into ordinary stock. Default: true.
    restock: Option<bool>,
    /// Whether the buyer may buy them again. Default: false.
    restore_limit: Option<bool>,
    reason: Option<Note>,
}

async fn take_return(
    app: App,
    Orders(actor): Orders,
    id: PathName,
    key: IdempotencyKey,
    Body(body): Body<Return>,
) -> Reply<Reservation> {
    let Return { lines, location, restock, restore_limit, reason } = body;
    let location = location.map(|location| location.0);
    let request = Settlement { location, restock, restore_limit, ..settlement(key, id, lines, reason) };
    settle(&app, actor, "return", request).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Exchange {
    /// The units that the order gives up.
    from: Entries<CartLine>,
    /// Those that it gets.
    to: Entries<CartLine>,
    reason: Option<Note>,
}

async fn exchange(
    app: App,
    Orders(actor): Orders,
    PathName(id): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Exchange>,
) -> Reply<Reservation> {
    let call = Call::write("exchange")
        .arg("key", key)
        .arg("id", id)
        .arg("from_lines", body.from)
        .arg("to_lines", body.to)
        .opt("reason", body.reason);
    app.answer(&actor, call).await
}

async fn restore_limit(
    app: App,
    Orders(actor): Orders,
    PathName(id): PathName,
    _: Body<Nothing>,
) -> Reply<Reservation> {
    app.answer(&actor, Call::write("restore_limit").arg("id", id)).await
}
