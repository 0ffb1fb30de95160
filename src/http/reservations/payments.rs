//! Payments that bought nothing.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::input::{Body, PathName, Query};
use crate::http::openapi::answers::{UnmatchedCode, UnmatchedPayment};
use crate::http::openapi::{self, Routes, get, post};
use crate::http::page::Page;
use crate::http::reply::{self, Reply};
use crate::http::values::{Name, Note};
use crate::store::Call;

pub fn router() -> Routes {
    let operations = [
        get("/v1/unmatched-payments", unmatched_payments, "list_unmatched_payments", "List unmatched payments")
            .about("A row for each payment and reservation that it did not buy. Someone is owed that share of it.")
            .query::<UnmatchedCode>("code", "Only those with this refusal. Default: all but `not_found`.")
            .query::<bool>("settled", "Only those that are settled, or only those that are not.")
            .lists::<UnmatchedPayment>(),
        post("/v1/unmatched-payments/{payment}/settle", settle, "settle_payment", "Mark a payment as dealt with")
            .about("For one reservation. The payment confirms nothing from then on.")
            .example(json!({"note": "refunded by hand"}))
            .answers::<UnmatchedPayment>(),
    ];
    openapi::tagged("Orders", operations)
}

async fn unmatched_payments(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    let call =
        Call::read("find_unmatched_payments").opt("settled", query.flag("settled")?).opt("code", query.name("code")?);
    query.finish()?;
    let mut payments = page.list(app.store.list(&actor, page.of(call)).await?, "cursor");
    for payment in payments.data.iter_mut().filter_map(|payment| payment.as_object_mut()) {
        payment.shift_remove("cursor");
    }
    reply::json(&payments)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Settle {
    /// Required where the payment is open for several.
    reservation: Option<Name>,
    note: Option<Note>,
}

async fn settle(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(payment): PathName,
    Body(body): Body<Settle>,
) -> Reply {
    let call = Call::write("settle_payment")
        .arg("payment", payment)
        .opt("reservation", body.reservation.map(|id| id.0))
        .opt("note", body.note.map(|note| note.0));
    reply::answer(app.store.call(&actor, call).await?)
}
