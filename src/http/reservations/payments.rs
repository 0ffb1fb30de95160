//! Payments that bought nothing.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::input::{Body, PathName, Query};
use crate::http::openapi::answers::UnmatchedPayment;
use crate::http::openapi::{self, Routes, get, post};
use crate::http::page::Page;
use crate::http::reply::{self, Reply};
use crate::http::values::Note;
use crate::store::Call;

pub fn router() -> Routes {
    let operations = [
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

async fn unmatched_payments(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    let filter = match query.flag("settled")? {
        None => "true",
        Some(true) => "settled_at is not null",
        Some(false) => "settled_at is null",
    };
    query.finish()?;
    let payments = page.of_view(&app.store, &actor, "unmatched_payments", "payment", filter).await?;
    // Someone will refund what is listed here.
    app.store.await_standby(&actor.shop).await?;
    reply::json(&payments)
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
