//! Payments that bought nothing.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::input::{Body, PathName};
use crate::http::openapi::{self, Route, get, post};
use crate::http::page::{List, Paged};
use crate::http::query::Param;
use crate::http::reply::{self, Reply};
use crate::http::resources::{UnmatchedCode, UnmatchedPayment};
use crate::http::values::{Name, Note};
use crate::store::Call;

pub fn routes() -> Vec<Route> {
    let operations = [
        get("/v1/unmatched-payments", unmatched_payments, "list_unmatched_payments", "List unmatched payments")
            .about("A row for each payment and reservation that it did not buy. Someone is owed that share of it."),
        post("/v1/unmatched-payments/{payment}/settle", settle, "settle_payment", "Mark a payment as dealt with")
            .about("For one reservation. The payment confirms nothing from then on.")
            .example(json!({"note": "refunded by hand"})),
    ];
    openapi::tagged("Orders", operations)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Filter {
    /// Only those with this refusal. Default: all but `not_found`.
    #[schemars(with = "Option<UnmatchedCode>")]
    code: Option<Param<Name>>,
    /// Only those that are settled, or only those that are not.
    settled: Option<Param<bool>>,
    /// Only this payment's.
    payment: Option<Param<Name>>,
    /// Only those that were meant for this reservation.
    reservation: Option<Param<Name>>,
}

async fn unmatched_payments(
    app: App,
    Reader(actor): Reader,
    Paged(page, filter): Paged<Filter>,
) -> Reply<List<UnmatchedPayment>> {
    let call = Call::read("find_unmatched_payments")
        .opt("settled", filter.settled)
        .opt("code", filter.code)
        .opt("payment", filter.payment)
        .opt("reservation", filter.reservation);
    reply::json(page.of(&app, &actor, call, "cursor").await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settle {
    /// Required where the payment is open for several.
    reservation: Option<Name>,
    note: Option<Note>,
}

async fn settle(
    app: App,
    Admin(actor): Admin,
    PathName(payment): PathName,
    Body(body): Body<Settle>,
) -> Reply<UnmatchedPayment> {
    let call = Call::write("settle_payment")
        .arg("payment", payment)
        .opt("reservation", body.reservation)
        .opt("note", body.note);
    app.answer(&actor, call).await
}
